"""`prompt-bandits.budgets`: each variant's mean result and recall, against the budget."""

from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.engines.prompt_bandits.outputs import BudgetsResult
from components.draw import charts
from components.draw.markup import html

COLOURS = {
    "Rejects, means": charts.PAPER,
    "Uniform": charts.BASELINE,
    "Halving, means": charts.GOOD,
    "Halving, linear": charts.PURPLE,
    "Halving, MLP": charts.REFERENCE,
}


def _measure(result: BudgetsResult) -> Literal["hypervolume", "reward"]:
    return "hypervolume" if result.settings["goal"] == "pareto" else "reward"


def curve(result: BudgetsResult) -> Figure:
    """Plot each variant's mean result by budget, with its 95% interval."""
    rows, measure = result.tables["curve"], _measure(result)
    lines = charts.method_lines(rows, COLOURS, lambda row: (row["budget"], row[measure]), dots=True)
    for line in lines:
        points = [row for row in rows if row["method"] == line["name"]]
        half_widths = [0 if row["high"] is None else row["high"] - row[measure] for row in points]
        line["error_y"] = {"array": half_widths, "width": 0, "thickness": 1.5}
    pareto = {"title": "share of the true hypervolume", "tickformat": ".0%"}
    return charts.figure(
        "What a larger budget buys",
        lines,
        320,
        xaxis={"title": "pulls per prompt"},
        yaxis=pareto if measure == "hypervolume" else {"title": "true score of the choice"},
    )


def recall(result: BudgetsResult) -> Figure:
    """Plot how much of the true answer each variant finds, by budget."""
    lines = charts.method_lines(
        result.tables["curve"], COLOURS, lambda row: (row["budget"], row["recall"]), dots=True
    )
    return charts.figure(
        "How much of the right answer is found",
        lines,
        320,
        xaxis={"title": "pulls per prompt"},
        yaxis={"title": "recall", "tickformat": ".0%"},
    )


def say(result: BudgetsResult) -> Markup:
    """Compare the best variant with uniform sampling, at ten pulls per prompt."""
    measure = _measure(result)
    values = {row["method"]: row[measure] for row in result.tables["curve"] if row["budget"] == 10}
    uniform = values.pop("Uniform")
    best = max(values, key=lambda name: values[name])
    style = ".1%" if measure == "hypervolume" else ".3f"
    return html(
        "Over {} searches at 10 pulls per prompt, the best bandit ({}) gets <b>{}</b>, and uniform "
        "sampling <b>{}</b>.",
        result.metrics["repeats"],
        best.lower(),
        format(values[best], style),
        format(uniform, style),
    )
