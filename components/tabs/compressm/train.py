"""The pictures of `compressm.train`: the singular values and the accuracies during training."""

import itertools

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import percent
from backend.engines.compressm.findings import AFTER, FULL, SHRUNK, SMALL
from backend.engines.compressm.outputs import TrainResult
from backend.engines.compressm.spec import PAPER
from components.draw import answers, charts
from components.draw.markup import html
from components.draw.view import Html, Plot, View
from components.tabs.compressm.axes import log_axis

COLOURS = {
    SHRUNK: charts.PAPER,
    SMALL: charts.BASELINE,
    AFTER: charts.PURPLE,
    FULL: charts.REFERENCE,
}


def _accuracy(result: TrainResult) -> Figure:
    curve = result.tables["curve"]
    traces = charts.method_lines(curve, COLOURS, lambda row: (row["step"], row["accuracy"]))
    for trace in traces:
        if trace["name"] == AFTER:  # it has only one point, at the end
            trace |= {"mode": "markers", "marker": {"size": 11}}
    xaxis = charts.steps_axis(result.settings["steps"])
    return charts.figure("Test accuracy", traces, 310, xaxis=xaxis, yaxis=charts.SHARE)


def _singular_values(result: TrainResult) -> Figure:
    """Draw a line for the i-th largest σ, which ends when a reduction drops that state."""
    rows = result.tables["spectra"]
    x: list[int | None] = []
    y: list[float | None] = []
    for i in range(len(rows[0]["sigma"])):
        with_state = [row for row in rows if i < len(row["sigma"])]
        x += [*(row["step"] for row in with_state), None]  # None breaks the line
        y += [*(row["sigma"][i] for row in with_state), None]
    lines = {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "line": {"color": charts.PAPER, "width": 1},
        "hoverinfo": "skip",
    }
    reductions = [
        after
        for before, after in itertools.pairwise(rows)
        if len(before["sigma"]) != len(after["sigma"])
    ]
    label = {"y": 1, "yref": "paper", "showarrow": False, "xanchor": "left"}
    positive = [value for value in y if value] or [1]
    return charts.figure(
        "Each σ, and the states left by reductions",
        [lines],
        310,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis=log_axis("Hankel singular value σ", 3 * max(positive), positive),
        shapes=[charts.rule("x", row["step"]) for row in reductions],
        annotations=[
            label | {"x": row["step"], "text": str(len(row["sigma"]))} for row in reductions
        ],
    )


def _say(result: TrainResult) -> Markup:
    metrics = result.metrics
    sentence = html(
        "Reduced from {} states to <b>{}</b>, the model gets <b>{}</b> right.",
        result.settings["states"],
        metrics["states"],
        percent(metrics["compressm"]),
    )
    if "after" in metrics:
        sentence += html(
            " That size from the start gets {}, cut afterwards {}, and the full size {}.",
            percent(metrics["small"]),
            percent(metrics["after"]),
            percent(metrics["full"]),
        )
    return sentence


VIEW = View(
    PAPER.experiment("train"),
    (Plot(_singular_values), Plot(_accuracy)),
    _say,
    more=(Html(answers.digit), Html(answers.answers)),
    verb="Train",
)
