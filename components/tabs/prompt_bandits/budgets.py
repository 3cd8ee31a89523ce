"""`prompt-bandits.budgets`: each variant's mean result and recall, against the budget."""

from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted
from backend.engines.prompt_bandits.outputs import BudgetsResult
from components.draw import charts
from components.draw.markup import html
from components.tabs.prompt_bandits.pieces import written

COLOURS = {
    "Rejects, means": charts.PAPER,
    "Uniform": charts.BASELINE,
    "Halving, means": charts.GOOD,
    "Halving, linear": charts.PURPLE,
    "Halving, MLP": charts.REFERENCE,
}
_IN_WORDS = {
    "Rejects, means": "successive rejects with means",
    "Halving, means": "halving with means",
    "Halving, linear": "halving with the linear estimator",
    "Halving, MLP": "halving with the MLP",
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
        yaxis=pareto if measure == "hypervolume" else {"title": "reward of the chosen prompt"},
    )


def recall(result: BudgetsResult) -> Figure:
    """Plot how much of the true answer each variant finds, by budget."""
    lines = charts.method_lines(
        result.tables["curve"], COLOURS, lambda row: (row["budget"], row["recall"]), dots=True
    )
    return charts.figure(
        "Recall: the right prompts that are found",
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
    pareto = measure == "hypervolume"
    return html(
        "Over {} at 10 pulls per prompt, the best bandit ({}) gets {} of <b>{}</b>, and uniform "
        "sampling <b>{}</b>.",
        counted(result.metrics["repeats"], "search", "searches"),
        _IN_WORDS[best],
        "a hypervolume" if pareto else "a reward",
        written(values[best], pareto),
        written(uniform, pareto),
    )
