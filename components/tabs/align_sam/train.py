"""`align-sam.train`: the training curves, and a slice through each trained network's loss."""

from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import number, percent
from backend.engines.align_sam.outputs import TrainResult
from backend.engines.align_sam.spec import ALIGN, DOUBLE, SAM, SGD
from components.draw import charts
from components.draw.markup import html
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
    return _curves(result, "Test accuracy", "accuracy", {"tickformat": ".0%"})


def memorised(result: TrainResult) -> Figure:
    """Plot the share of wrong labels that each network has memorised."""
    title = "Wrong labels memorised"
    if not result.settings["noise"]:
        return charts.awaited(title, HEIGHT, "None: “Label noise” is 0.")
    return _curves(result, title, "memorised", charts.SHARE)


def agreement(result: TrainResult) -> Figure:
    """Plot the cosine between a main and an auxiliary batch's gradients."""
    title = "Gradient alignment of two batches"
    return _curves(result, title, "agreement", {"title": "cosine of their gradients"})


def loss_slices(result: TrainResult) -> Figure:
    """Plot the loss along each trained network's sharpest direction."""
    title = "The loss along its sharpest direction"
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
        line["name"] += f": sharpness {number(sharpness[line['name']])}"
    xaxis = {"title": "distance from the trained weights"}
    return charts.figure(title, lines, HEIGHT, xaxis=xaxis, yaxis={"title": "training loss"})


def say(result: TrainResult) -> Markup:
    """State each network's test accuracy."""
    noise, share = result.settings["noise"], result.settings["share"]
    return html(
        "With {}{}, SGD gets {} of the test right, SAM {}, SAM at twice the radius {}, and "
        "Align-SAM <b>{}</b>.",
        f"{percent(noise)} label noise" if noise else "no label noise added",
        f" and {percent(share)} of the rows" if share < 1 else "",
        percent(result.metrics["sgd_accuracy"], 1),
        percent(result.metrics["sam_accuracy"], 1),
        percent(result.metrics["double_accuracy"], 1),
        percent(result.metrics["align_accuracy"], 1),
    )
