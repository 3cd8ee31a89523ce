"""`polyshap.theorem`: two fits that agree while every coalition has its complement."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import number
from backend.engines.polyshap.outputs import TheoremResult
from components.draw import charts
from components.draw.markup import html, join, titled

HEIGHT, FLOOR, ROUNDING = 260, 1e-17, 1e-10
_PLAYERS = {"title": "player", "dtick": 1, "showgrid": False, "zeroline": False}


def errors(result: TheoremResult) -> Figure:
    """Plot both fits' errors, one mark inside the other while they agree."""
    rows = result.tables["values"]
    order_1 = [row["order_1"] - row["exact"] for row in rows]
    order_2 = [row["order_2"] - row["exact"] for row in rows]
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "x": [row["player"] + 1 for row in rows],
            "y": values,
            "marker": {"color": colour, "size": size, "symbol": symbol, "line": {"width": edge}},
            "name": name,
            "hoverinfo": "y+name",
        }
        for values, name, colour, symbol, size, edge in (
            (order_1, "order 1 (KernelSHAP)", charts.BASELINE, "circle-open", 16, 2.5),
            (order_2, "order 2", charts.PAPER, "circle", 8, 0),
        )
    ]
    axes = {"xaxis": _PLAYERS, "yaxis": {"title": "estimate − exact value"}}
    return charts.figure("Each fit's error", traces, HEIGHT, **axes)


def gaps(result: TheoremResult) -> Figure:
    """Plot the two fits' difference, on a scale that reaches down to rounding error."""
    rows = result.tables["values"]
    agree = result.metrics["gap"] < ROUNDING
    bars = {
        "type": "bar",
        "x": [row["player"] + 1 for row in rows],
        "y": [max(abs(row["order_1"] - row["order_2"]), FLOOR) for row in rows],
        "marker": {"color": charts.GOOD if agree else charts.BAD},
        "hovertext": [number(abs(row["order_1"] - row["order_2"]), 2) for row in rows],
        "hoverinfo": "text",
    }
    scale = {"type": "log", "range": [-18, 0.5], "dtick": 4, "exponentformat": "power"}
    note = {"text": "rounding error", "xref": "paper", "x": 1, "y": -12, "showarrow": False}
    return charts.figure(
        "How far apart the two fits are",
        [bars],
        HEIGHT,
        xaxis=_PLAYERS,
        yaxis=scale | {"title": "difference"},
        shapes=[charts.rule("y", 1e-13)],
        annotations=[note] if agree else [],
    )


def subsets(result: TheoremResult) -> Markup:
    """Draw each pair as two columns, filled where a player is present."""
    pairs = result.tables["pairs"]
    paths = {charts.REFERENCE: "", charts.BAD: ""}
    for i, pair in enumerate(pairs):
        for side, members in enumerate((pair["first"], pair["second"])):
            cells = (y for y, present in enumerate(members) if present == "1")
            paths[charts.BAD if pair["broken"] and side else charts.REFERENCE] += "".join(
                f"M{3 * i + side} {y}h1v.85h-1z" for y in cells
            )
    picture = html(
        '<svg viewBox="0 0 {} {}" width="100%" height="70" preserveAspectRatio="none" role="img" '
        'aria-label="The sampled coalitions">{}</svg>',
        3 * len(pairs) - 1,
        len(pairs[0]["first"]),
        join(html('<path fill="{}" d="{}"/>', colour, path) for colour, path in paths.items()),
    )
    hint = "A column is a coalition, a row is a player. An orange column breaks its pair."
    return titled(html("The coalitions that both fits use<small>{}</small>", hint), picture)


def say(result: TheoremResult) -> Markup:
    """Say whether the two fits agree."""
    metrics = result.metrics
    gap, broken, pairs = metrics["gap"], metrics["broken"], metrics["pairs"]
    state = f"{broken} of {pairs} pairs broken" if broken else f"all {pairs} pairs whole"
    if gap < ROUNDING:
        return html(
            "With {}, the two fits <b>agree to {}</b>: rounding error.", state, number(gap, 1)
        )
    return html(
        "With {}, the two fits <b>part by up to {}</b>. Order 1 has {} times the squared "
        "error of order 2.",
        state,
        number(gap, 2),
        number(metrics["order_1_error"] / metrics["order_2_error"], 2),
    )
