"""A memory, a prefix and LoRA as they train, and what each has learned."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.prefix_memory.spec import PAPER, UNTRAINED
from components.draw import answers, charts
from components.draw.markup import html
from components.draw.view import Html, Plot, View, number
from components.tabs.prefix_memory.opening import COLOURS


def _accuracy(result: Result) -> Figure:
    return charts.figure(
        "Accuracy on other texts",
        charts.lines(
            result.tables["curve"],
            COLOURS | {UNTRAINED: charts.REFERENCE},
            "step",
            "accuracy",
            True,
        ),
        290,
        xaxis={"title": "step (the dashed line is chance)", "range": [0, result.settings["steps"]]},
        yaxis=charts.SHARE,
        shapes=[charts.rule("y", number(result, "chance"))],
    )


def _losses(result: Result) -> Figure:
    return charts.figure(
        "Loss on the training batch",
        charts.lines(result.tables["losses"], COLOURS, "step", "loss"),
        290,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis={"title": "cross-entropy", "rangemode": "tozero"},
    )


def _stretched(result: Result) -> Figure:
    title = "Accuracy after filler"
    if not (rows := result.tables["filler"]):
        later = result.settings["stretch"]
        return charts.awaited(title, 280) if later else charts.awaited(title, 280, "Switched off.")
    lines = charts.lines(rows, COLOURS, "filler", "accuracy", True)
    return charts.figure(title, lines, 280, xaxis={"title": "tokens of filler"}, yaxis=charts.SHARE)


def _spectra(result: Result) -> Figure:
    title = "How many directions each one uses"
    if not (rows := result.tables["spectra"]):
        return charts.awaited(title, 280)
    return charts.figure(
        title,
        charts.lines(rows, COLOURS, "rank", "share"),
        280,
        xaxis={"title": "direction of the last layer's shift"},
        yaxis={"title": "share of its variance", "type": "log", "dtick": 1},
    )


def _say_trained(result: Result) -> Markup:
    start = html("Untrained, distilgpt2 gets {:.0%} right.", number(result, "untrained"))
    if "lora" not in result.metrics:
        return start
    sizes = (
        html(" gets <b>{:.0%}</b> with {:,}", result.metrics[key], result.metrics[f"{key}_weights"])
        for key in ("memory", "prefix", "lora")
    )
    return start + html(" PrefixMemory{} trained weights, prefix tuning{}, and LoRA{}.", *sizes)


VIEW = View(
    PAPER.experiment("train"),
    (Plot(_accuracy), Plot(_losses)),
    _say_trained,
    more=(Plot(_stretched), Plot(_spectra), Html(answers.answers)),
    verb="Train",
)
