"""Shrinking while training, and what a smaller layer saves in time."""

import itertools

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.compressm.spec import AFTER, FULL, PAPER, SHRUNK, SMALL
from components.draw import answers, charts
from components.draw.charts import column
from components.draw.markup import html
from components.draw.view import Html, Plot, View
from components.tabs.compressm.opening import LOG, decades

COLOURS = {
    SHRUNK: charts.PAPER,
    SMALL: charts.BASELINE,
    AFTER: charts.PURPLE,
    FULL: charts.REFERENCE,
}


def _accuracy(result: Result) -> Figure:
    lines = charts.lines(result.tables["curve"], COLOURS, "step", "accuracy")
    dotted = [
        line | {"mode": "markers", "marker": {"size": 11}} if line["name"] == AFTER else line
        for line in lines
    ]
    up = charts.SHARE
    return charts.figure(
        "Accuracy on the test",
        dotted,
        310,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis=up,
    )


def _tracks(result: Result) -> Figure:
    rows = result.tables["spectra"]
    x, y = list[int | None](), list[float | None]()
    for i in range(len(rows[0]["sigma"])):
        alive = [row for row in rows if i < len(row["sigma"])]
        x += [*column(alive, "step"), None]
        y += [*(row["sigma"][i] for row in alive), None]
    every = [value for value in y if value] or [1]
    tracks = {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "line": {"color": charts.PAPER, "width": 1},
    }
    cuts = [
        (b["step"], len(b["sigma"]))
        for a, b in itertools.pairwise(rows)
        if len(a["sigma"]) != len(b["sigma"])
    ]
    return charts.figure(
        "Each state's σ, and the size after each cut",
        [tracks | {"hoverinfo": "skip"}],
        310,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis=LOG | {"title": "Hankel singular value σ", "range": decades(3 * max(every), every)},
        shapes=[charts.rule("x", step) for step, _ in cuts],
        annotations=[
            {
                "x": step,
                "y": 1,
                "yref": "paper",
                "text": str(size),
                "showarrow": False,
                "xanchor": "left",
            }
            for step, size in cuts
        ],
    )


def _say_trained(result: Result) -> Markup:
    words = "Cut from {0} states to <b>{states}</b>, the model gets <b>{compressm:.0%}</b> right."
    if "after" in result.metrics:
        words += (
            " That size from the start gets {small:.0%}, cut afterwards {after:.0%}, and the full"
            " size {full:.0%}."
        )
    return html(words, result.settings["states"], **result.metrics)


def _times(result: Result) -> Figure:
    rows = result.tables["times"]
    colours = dict(
        zip(dict.fromkeys(column(rows, "method")), (charts.BASELINE, charts.PAPER), strict=True)
    )
    return charts.figure(
        "Time for one training step",
        charts.lines(rows, colours, "states", "milliseconds", True),
        280,
        xaxis={"title": "states", "type": "log", "tickvals": sorted(set(column(rows, "states")))},
        yaxis={"title": "milliseconds", "rangemode": "tozero"},
    )


def _say_timed(result: Result) -> Markup:
    first, second, *_ = rows = result.tables["times"]
    *_, slow, quick = rows
    return html(
        "From {} states down to {}, training gets <b>{:.1f}×</b> as fast step by step, and "
        "<b>{:.1f}×</b> as a convolution.",
        *(slow["states"], first["states"]),
        *(a["milliseconds"] / b["milliseconds"] for a, b in ((slow, first), (quick, second))),
    )


VIEW = View(
    PAPER.experiment("train"),
    (Plot(_tracks), Plot(_accuracy)),
    _say_trained,
    more=(Html(answers.digit), Html(answers.answers)),
    verb="Train",
)
TIMING = View(PAPER.experiment("timing"), (Plot(_times),), _say_timed, verb="Time it")
