"""The pictures of `mip.train`: each variant's errors during training, and what it has learned."""

from collections.abc import Callable

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.engines.mip.outputs import MipCurveRow, TrainResult
from backend.engines.mip.spec import NAMES
from components.draw import charts
from components.draw.markup import html
from components.tabs.mip.colours import COLOURS


def _curves(result: TrainResult, title: str, value: Callable[[MipCurveRow], float]) -> Figure:
    return charts.figure(
        title,
        charts.method_lines(result.tables["curve"], COLOURS, lambda row: (row["step"], value(row))),
        300,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis={"title": "mean distance", "rangemode": "tozero"},
    )


def validation_error(result: TrainResult) -> Figure:
    """Draw each variant's distance from the expert's actions, on held-out observations."""
    return _curves(result, "From the right action", lambda row: row["error"])


def off_manifold_error(result: TrainResult) -> Figure:
    """Draw each variant's distance from the manifold of the expert's actions."""
    return _curves(result, "From the right kind of action", lambda row: row["off"])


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
    title = "Straying, at the latest step"
    return charts.method_bars(
        title, latest, COLOURS, lambda row: row["off"], "mean distance", ".3~g"
    )


def say(result: TrainResult) -> Markup:
    """State both errors of MIP and regression, and the off-manifold error of flow."""
    metrics = result.metrics
    return html(
        "On held-out observations MIP errs by <b>{:.3g}</b> and regression by {:.3g}. From the "
        "demonstrator's kind of action they stray by <b>{:.3g}</b> and {:.3g}, and flow by {:.3g}.",
        metrics["mip_error"],
        metrics["regression_error"],
        metrics["mip_off"],
        metrics["regression_off"],
        metrics["flow_off"],
    )
