"""The pictures of `mip.train`: each variant's errors during training, and what it has learned."""

import re
from collections.abc import Callable

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import number
from backend.engines.mip.outputs import MipCurveRow, TrainResult
from backend.engines.mip.spec import NAMES
from components.draw import answers, charts
from components.draw.markup import html
from components.tabs.mip.colours import COLOURS

_WITH_EXPONENT = re.compile(r"(?<!\S)-?\d(\.\d+)?e[+-]\d+(?=,|$)")


def _curves(
    result: TrainResult, title: str, axis: str, value: Callable[[MipCurveRow], float]
) -> Figure:
    return charts.figure(
        title,
        charts.method_lines(result.tables["curve"], COLOURS, lambda row: (row["step"], value(row))),
        300,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis={"title": axis, "rangemode": "tozero"},
    )


def validation_error(result: TrainResult) -> Figure:
    """Draw each variant's distance from the expert's actions, on held-out observations."""
    return _curves(
        result, "Validation error", "distance from the right action", lambda row: row["error"]
    )


def off_manifold_error(result: TrainResult) -> Figure:
    """Draw each variant's distance from the manifold of the expert's actions."""
    return _curves(
        result,
        "Off-manifold error",
        "distance from the right kind of action",
        lambda row: row["off"],
    )


def _toy_fit(result: TrainResult) -> Figure:
    lines = [
        charts.line(
            row["method"], COLOURS.get(row["method"], charts.REFERENCE), row["c"], row["first"]
        )
        for row in result.tables["fit"][:4]  # the truth, MIP, regression and flow
    ]
    points = result.tables["points"]
    c, first = [point["c"] for point in points], [point["first"] for point in points]
    return charts.figure(
        "The toy: one of the action's eight numbers",
        [*lines, charts.dots("Trained on", c, first, color=charts.REFERENCE)],
        300,
        xaxis={"title": "the observation c (each tenth has its own subspace)", "dtick": 0.1},
    )


def what_is_learned(result: TrainResult) -> Figure:
    """Draw the scores in Push-T, or the toy's fitted curves, or the latest off-manifold errors."""
    if scores := result.tables["pushes"]:
        title = "Playing Push-T, from ten starts"
        return charts.method_bars(title, scores, COLOURS, lambda row: row["score"], "best coverage")
    if result.tables["fit"]:
        return _toy_fit(result)
    latest = result.tables["curve"][-len(NAMES) :]
    title = "Off-manifold error, at the latest step"
    return charts.method_bars(
        title, latest, COLOURS, lambda row: row["off"], "mean distance", form=""
    )


def _without_exponents(stored: str) -> str:
    return _WITH_EXPONENT.sub(lambda found: number(float(found[0]), 4), stored)


def actions(result: TrainResult) -> Markup:
    """Draw each policy's action. The table stores its numbers in a form that programs can read."""
    rows = [row.copy() for row in result.tables.get("answers", [])]
    for row in rows:
        row["prompt"], row["answer"] = map(_without_exponents, (row["prompt"], row["answer"]))
    return answers.answer_table(rows, result.tables.get("files", []))


def say(result: TrainResult) -> Markup:
    """State both errors of MIP and regression, and the off-manifold error of flow."""
    metrics = result.metrics
    return html(
        "MIP's validation error is <b>{}</b>, and regression's {}. Their off-manifold errors, the "
        "distance from the demonstrator's kind of action, are <b>{}</b> and {}, and flow's is {}.",
        number(metrics["mip_error"]),
        number(metrics["regression_error"]),
        number(metrics["mip_off"]),
        number(metrics["regression_off"]),
        number(metrics["flow_off"]),
    )
