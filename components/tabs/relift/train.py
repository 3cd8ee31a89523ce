"""`relift.train`: each method's accuracy against its iterations and its demonstrations.

The charts of the tiers and the buffer are in `training_charts.py`.
"""

from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, fixed, percent
from backend.engines.relift.outputs import TrainResult
from components.draw import charts
from components.draw.markup import html
from components.tabs.relift.training_charts import COLOURS


def _accuracy(
    result: TrainResult, against: Literal["iteration", "demonstrations"], title: str, axis: str
) -> Figure:
    lines = []
    for name, colour in COLOURS.items():
        if name != "Untrained":  # which is where every line starts
            rows = [row for row in result.tables["curve"] if row["method"] in (name, "Untrained")]
            x, y = [row[against] for row in rows], [row["accuracy"] for row in rows]
            lines.append(charts.line(name, colour, x, y, dots=True))
    yaxis = {"title": "held-out accuracy", "tickformat": ".0%"}
    return charts.figure(title, lines, 300, xaxis={"title": axis}, yaxis=yaxis)


def by_iteration(result: TrainResult) -> Figure:
    """Plot each method's held-out accuracy against the iteration."""
    return _accuracy(result, "iteration", "Accuracy as they train", "iteration")


def by_demonstrations(result: TrainResult) -> Figure:
    """Plot each method's held-out accuracy against the demonstrations that it has used."""
    title = "Accuracy by demonstrations used"
    return _accuracy(result, "demonstrations", title, "demonstrations used")


def say(result: TrainResult) -> Markup:
    """Compare ReLIFT's accuracy and demonstrations with those of RL and SFT."""
    if "sft_accuracy" not in result.metrics:
        return html("The five methods are training on the same questions.")
    return html(
        "ReLIFT gets <b>{}</b> right with <b>{}</b>. RL gets {} with none, and SFT {} with {}.",
        percent(result.metrics["relift_accuracy"]),
        counted(result.metrics["relift_demonstrations"], "demonstration"),
        percent(result.metrics["rl_accuracy"]),
        percent(result.metrics["sft_accuracy"]),
        fixed(result.metrics["sft_demonstrations"], 0),
    )
