"""`perfit.claim`: the weights and what they buy, the shifts' rank, and each user's gain."""

from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed, number
from backend.engines.perfit import findings
from backend.engines.perfit.findings import COLLECTIVE, LORA, PERFIT
from backend.engines.perfit.outputs import ClaimResult
from components.draw import charts, claims
from components.draw.view import Plot
from components.tabs.perfit.scores import accuracy_by_weights, colour_of
from components.tabs.perfit.shift_plane import shift_plane

_CONTEXTS = {
    findings.OWN_HISTORY: (charts.PAPER, "solid"),
    findings.OTHERS_ITEMS: (charts.REFERENCE, "dot"),
    findings.RANDOM_TEXT: (charts.BASELINE, "solid"),
}


def _awaited(result: ClaimResult, title: str) -> Figure:
    if "held_out" in result.tables:
        return charts.awaited(title, 300)
    return charts.awaited(title, 120, "An earlier release did not measure this.")


def _weights(result: ClaimResult) -> Figure:
    title = "Weights kept for each user"
    rows = sorted(result.tables.get("against_lora", []), key=lambda row: row["weights"])
    if not rows:
        return _awaited(result, title)
    return charts.method_bars(
        title,
        rows,
        {row["method"]: colour_of(row["method"]) for row in rows},
        lambda row: row["weights"],
        "weights",
        form="",
        labels=[charts.label(row["method"], 20, 2) for row in rows],
    )


def _against_lora(result: ClaimResult) -> Figure:
    title = "Each against a LoRA for each user"
    rows = sorted(result.tables.get("against_lora", []), key=lambda row: row["weights"])
    if not (rows := [row for row in rows if row["method"] != LORA]):
        return _awaited(result, title)
    margin = findings.AS_GOOD_AS_LORA.margin
    return charts.figure(
        title,
        [
            claims.dot(row["effect"], row["low"], row["high"], y, colour_of(row["method"]))
            | {"texttemplate": fixed(row["effect"], 3, signed=True)}
            for y, row in enumerate(rows)
        ],
        max(200, 122 + 32 * len(rows)),
        xaxis={"title": f"accuracy minus the LoRA's (95%)<br>red: a loss of {number(margin)}"},
        yaxis=charts.rows_axis([charts.label(row["method"], 20, 2) for row in rows]),
        shapes=[charts.rule("x", 0), charts.rule("x", -margin, charts.BAD)],
    )


def _held_out(result: ClaimResult) -> Figure:
    title = "How far a few directions reach"
    if not (rows := result.tables.get("held_out")):
        return _awaited(result, title)
    lines = []
    for context, (colour, dash) in _CONTEXTS.items():
        points = [(0, 0.0), *((r["rank"], r["share"]) for r in rows if r["context"] == context)]
        ranks, shares = zip(*points, strict=True)
        lines.append(charts.line(context, colour, ranks, shares, dash, dots=True))
    return charts.figure(
        title,
        lines,
        300,
        xaxis={"title": "directions fitted to the other users"},
        yaxis={"title": "share of a personal shift", "tickformat": ".0%", "rangemode": "tozero"},
    )


def _plane(result: ClaimResult) -> Figure:
    return shift_plane(result.tables.get("shifts", []), result.settings)


def _users(result: ClaimResult) -> Figure:
    if not result.claim:
        return charts.awaited("User by user", 330)
    rows = sorted(result.tables["users"], key=lambda row: row[PERFIT] - row[COLLECTIVE])
    x = list(range(len(rows)))
    collective, perfit = [row[COLLECTIVE] for row in rows], [row[PERFIT] for row in rows]
    stems = {
        "type": "scatter",
        "mode": "lines",
        "x": [end for i in x for end in (i, i, None)],
        "y": [end for row in rows for end in (row[COLLECTIVE], row[PERFIT], None)],
        "line": {"color": charts.REFERENCE, "width": 1},
    }
    return charts.figure(
        "User by user",
        [
            stems,
            charts.dots(COLLECTIVE, x, collective, color=charts.BASELINE, size=11),
            charts.dots(PERFIT, x, perfit, color=charts.PAPER, size=7),
        ],
        330,
        xaxis={"title": "users, by what they gain", "showticklabels": False, "zeroline": False},
        yaxis={"title": "held-out accuracy", "tickformat": ".0%"},
    )


EVIDENCE = (
    Plot(_weights),
    Plot(_against_lora),
    Plot(_held_out),
    Plot(_plane),
    Plot(accuracy_by_weights),
    Plot(_users),
)
