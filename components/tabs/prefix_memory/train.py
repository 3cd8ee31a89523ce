"""`prefix-memory.train`: a memory, a prefix and LoRA as they train, and what each has learned."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import number, percent
from backend.core.models import hub
from backend.engines.prefix_memory.outputs import TrainResult
from backend.engines.prefix_memory.spec import PAPER
from components.draw import answers, charts
from components.draw.markup import html
from components.draw.view import Html, Plot, View
from components.tabs.prefix_memory.colours import COLOURS


def _accuracy(result: TrainResult) -> Figure:
    return charts.figure(
        "Held-out accuracy",
        charts.method_lines(
            result.tables["curve"],
            COLOURS,
            lambda row: (row["step"], row["accuracy"]),
            dots=True,
        ),
        290,
        xaxis={"title": "step (the dashed line is chance)", "range": [0, result.settings["steps"]]},
        yaxis=charts.SHARE,
        shapes=[charts.rule("y", result.metrics["chance"])],
    )


def _losses(result: TrainResult) -> Figure:
    return charts.figure(
        "Loss on the training batch",
        charts.method_lines(
            result.tables["losses"], COLOURS, lambda row: (row["step"], row["loss"])
        ),
        290,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis={"title": "cross-entropy", "rangemode": "tozero"},
    )


def _accuracy_after_filler(result: TrainResult) -> Figure:
    title = "Accuracy after filler"
    if not (rows := result.tables["filler"]):
        if result.settings["stretch"]:
            return charts.awaited(title, 280)
        return charts.awaited(title, 280, "“Test after filler too” is off.")
    lines = charts.method_lines(
        rows, COLOURS, lambda row: (row["filler"], row["accuracy"]), dots=True
    )
    return charts.figure(title, lines, 280, xaxis={"title": "tokens of filler"}, yaxis=charts.SHARE)


def _spectra(result: TrainResult) -> Figure:
    title = "Spectrum: the directions that each uses"
    if not (rows := result.tables["spectra"]):
        return charts.awaited(title, 280)
    return charts.figure(
        title,
        charts.method_lines(rows, COLOURS, lambda row: (row["rank"], row["share"])),
        280,
        xaxis={"title": "principal component of the last layer's shift"},
        yaxis={
            "title": "share of its variance",
            "type": "log",
            "dtick": 1,
            "exponentformat": "power",
        },
    )


def _score(accuracy: float, weights: int) -> Markup:
    return html(" gets <b>{}</b> with {}", percent(accuracy), number(weights))


def _say(result: TrainResult) -> Markup:
    metrics = result.metrics
    model = result.settings.get("model", hub.DISTILGPT2.name)  # older results name no model
    hinted, name = model != hub.DISTILGPT2.name, hub.tunable_options().get(model, "the model")
    untrained = html(
        "Untrained, {} gets {} right.",
        f"{name} with the list of labels" if hinted else name,
        percent(metrics["untrained"]),
    )
    if "lora" not in metrics:
        return untrained
    trained = html(
        " PrefixMemory{} trained weights, prefix tuning{}, and LoRA{}.",
        _score(metrics["memory"], metrics["memory_weights"]),
        _score(metrics["prefix"], metrics["prefix_weights"]),
        _score(metrics["lora"], metrics["lora_weights"]),
    )
    if hinted or result.settings["start"] == "random":
        return untrained + trained
    return (
        untrained
        + trained
        + " Only the prefix starts from the list of labels; on SmolLM2 all three read it."
    )


VIEW = View(
    PAPER.experiment("train"),
    (Plot(_accuracy), Plot(_losses)),
    _say,
    more=(Plot(_accuracy_after_filler), Plot(_spectra), Html(answers.answers)),
    verb="Train",
)
