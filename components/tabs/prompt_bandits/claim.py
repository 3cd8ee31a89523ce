"""`prompt-bandits.claim`: the gain by table and budget, the picks, and each variant's means.

A result that an earlier release saved has none of these tables but `scores`.
"""

from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed
from backend.engines.prompt_bandits.findings import BY_GOAL
from backend.engines.prompt_bandits.outputs import ClaimResult
from backend.engines.prompt_bandits.spec import CLAIM_BUDGETS, CLAIM_THRESHOLD
from components.draw import charts, claims
from components.draw.markup import tint
from components.draw.view import Html, Plot
from components.tabs.prompt_bandits.pieces import SearchQualityLine, quality_table

PICKS_LISTED = 6
_SEARCHES: dict[Literal["bandit", "uniform"], tuple[str, str]] = {
    "bandit": ("Bandit", charts.PAPER),
    "uniform": ("Best form of uniform sampling", charts.BASELINE),
}


def _awaited(result: ClaimResult, title: str) -> Figure:
    if "picks" in result.tables:
        return charts.awaited(title, 300)
    return charts.awaited(title, 120, "An earlier release did not measure this.")


def _gains(result: ClaimResult, goal: str, title: str, measure: str) -> Figure:
    rows = [row for row in result.tables.get("effects", []) if row["goal"] == goal]
    if not rows:
        return _awaited(result, title)
    margin = BY_GOAL[goal].margin
    band = {"type": "rect", "x0": -margin, "x1": margin, "y0": 0, "y1": 1, "yref": "paper"}
    band |= {"fillcolor": tint(charts.REFERENCE, 0.15), "line": {"width": 0}, "layer": "below"}
    return charts.figure(
        title,
        [
            claims.dot(row["effect"], row["low"], row["high"], y, charts.PAPER)
            | {"texttemplate": fixed(row["effect"], 3, signed=True)}
            for y, row in enumerate(rows)
        ],
        300,
        xaxis={"title": f"gain in {measure}, with its<br>95% interval; the band is the margin"},
        yaxis=charts.rows_axis([f"{row['model']}<br>{row['budget']} pulls" for row in rows]),
        shapes=[band, charts.rule("x", 0)],
    )


def _pareto_gains(result: ClaimResult) -> Figure:
    return _gains(result, "pareto", "The lead on trade-offs (finding 1)", "hypervolume")


def _feasible_gains(result: ClaimResult) -> Figure:
    return _gains(result, "feasible", "The lead under a constraint (finding 2)", "reward")


def _plane(result: ClaimResult) -> Figure:
    """Every prompt at its true scores, with a circle whose area is how often a search picks it."""
    title = "Where the picks go, under a constraint"
    if not (rows := result.tables.get("picks")):
        return _awaited(result, title)
    x, y = [row["second"] for row in rows], [row["first"] for row in rows]
    hover = {"text": [charts.label(row["prompt"], 40, 2) for row in rows], "hoverinfo": "text"}
    traces = [charts.dots("A prompt", x, y, color=charts.REFERENCE, size=5) | hover]
    for column, (name, colour) in _SEARCHES.items():
        sizes = [56 * row[column] ** 0.5 for row in rows]
        outline = {"color": colour, "width": [2 if size > 2 else 0 for size in sizes]}
        circles = charts.dots(name, x, y, color=tint(colour, 0.2), size=sizes, line=outline)
        # A legend would take its circle from the first prompt, which may never be picked.
        traces.append(circles | hover | {"cliponaxis": False, "showlegend": False})
        traces.append(charts.dots(name, [None], [None], color=colour, size=11))
    best = next(row for row in rows if row["right"])
    label = {"x": best["second"], "y": best["first"], "text": "best feasible", "ax": 30, "ay": -45}
    feasible = {"type": "rect", "x0": CLAIM_THRESHOLD, "x1": 1, "y0": 0, "y1": 1, "yref": "paper"}
    feasible |= {"fillcolor": tint(charts.GOOD, 0.1), "line": {"width": 0}, "layer": "below"}
    return charts.figure(
        title,
        traces,
        340,
        xaxis={"title": "brevity (shaded: feasible)", "range": [0, 1]},
        yaxis={"title": "ROUGE-L"},
        shapes=[feasible, charts.rule("x", CLAIM_THRESHOLD, charts.GOOD)],
        annotations=[label | {"arrowcolor": charts.REFERENCE}],
    )


def _picks(result: ClaimResult) -> Figure:
    title = f"The commonest picks, at {CLAIM_BUDGETS[0]} pulls each"
    if not (rows := result.tables.get("picks")):
        return _awaited(result, title)
    rows = sorted(rows, key=lambda row: -row["bandit"] - row["uniform"])[:PICKS_LISTED]
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": [row[column] for row in rows],
            "y": list(range(len(rows))),
            "marker": {"color": colour},
            "hoverinfo": "x",
        }
        for column, (name, colour) in _SEARCHES.items()
    ]
    labels = []
    for row in rows:
        verdict = "feasible" if row["second"] > CLAIM_THRESHOLD else "too long"
        verdict = "best feasible" if row["right"] else verdict
        labels.append(f"{charts.label(row['prompt'], 26)}<br><b>{verdict}</b>")
    xaxis = {"title": "share of searches", "tickformat": ".0%"}
    return charts.figure(title, bars, 340, xaxis=xaxis, yaxis=charts.rows_axis(labels))


def _quality(result: ClaimResult, pareto: bool) -> Markup:
    """Tabulate each variant's means over the searches."""
    lines = [
        SearchQualityLine(
            row["method"],
            row["hypervolume"] if pareto else row["reward"],
            row["precision"],
            row["recall"],
            row["size"],
            row["pulls"],
        )
        for row in (result.tables["scores"] if pareto else result.tables.get("constrained", []))
    ]
    goal = "The Pareto set" if pareto else "The best feasible prompt"
    title = f"{goal}, at {CLAIM_BUDGETS[-1]} pulls per prompt"
    return quality_table(lines, pareto, title) if lines else Markup()


def _qualities(result: ClaimResult) -> Markup:
    return _quality(result, pareto=True) + _quality(result, pareto=False)


EVIDENCE = (
    Plot(_pareto_gains),
    Plot(_feasible_gains),
    Plot(_plane),
    Plot(_picks),
    Html(_qualities),
)
