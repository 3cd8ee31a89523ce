"""`align-sam.train`: the training curves, and a slice through each trained network's loss."""

from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.engines.align_sam.outputs import TrainResult
from backend.engines.align_sam.spec import ALIGN, DOUBLE, SAM, SGD
from components.draw import charts
from components.draw.markup import html
from components.draw.view import or_nan
from components.tabs.align_sam.colours import COLOURS

HEIGHT = 290


def _curves(
    result: TrainResult,
    title: str,
    column: Literal["accuracy", "memorised", "agreement"],
    yaxis: dict[str, object],
) -> Figure:
    lines = charts.method_lines(
        result.tables["curve"], COLOURS, lambda row: (row["step"], row[column])
    )
    xaxis = charts.steps_axis(result.settings["updates"])
    return charts.figure(title, lines, HEIGHT, xaxis=xaxis, yaxis=yaxis)


def accuracy(result: TrainResult) -> Figure:
    """Plot each network's accuracy on the clean test rows as it trains."""
    return _curves(result, "Accuracy on the clean test", "accuracy", {"tickformat": ".0%"})


def memorised(result: TrainResult) -> Figure:
    """Plot the share of wrong labels that each network has memorised."""
    return _curves(result, "Wrong labels learned by heart", "memorised", charts.SHARE)


def agreement(result: TrainResult) -> Figure:
    """Plot the cosine between a main and an auxiliary batch's gradients."""
    title = "How well two batches agree"
    return _curves(result, title, "agreement", {"title": "cosine of their gradients"})


def loss_slices(result: TrainResult) -> Figure:
    """Plot the loss along each trained network's sharpest direction."""
    title = "The loss, the steepest way out"
    if not (rows := result.tables["slices"]):
        return charts.awaited(title, HEIGHT)
    sharpness = {
        SGD: result.metrics["sgd_sharpness"],
        SAM: result.metrics["sam_sharpness"],
        DOUBLE: result.metrics["double_sharpness"],
        ALIGN: result.metrics["align_sharpness"],
    }
    lines = charts.method_lines(rows, COLOURS, lambda row: (row["distance"], row["loss"]))
    for line in lines:
        line["name"] += f": sharpness {or_nan(sharpness[line['name']]):.1f}"
    xaxis = {"title": "distance from the trained weights"}
    return charts.figure(title, lines, HEIGHT, xaxis=xaxis, yaxis={"title": "training loss"})


def say(result: TrainResult) -> Markup:
    """State each network's test accuracy."""
    return html(
        "With {:.0%} of the training labels wrong, SGD gets {:.1%} of the test right, SAM {:.1%}, "
        "SAM at twice the radius {:.1%}, and Align-SAM <b>{:.1%}</b>.",
        result.settings["noise"],
        result.metrics["sgd_accuracy"],
        result.metrics["sam_accuracy"],
        result.metrics["double_accuracy"],
        result.metrics["align_accuracy"],
    )
