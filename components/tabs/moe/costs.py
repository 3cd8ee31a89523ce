"""`moe.costs`: an expert's measured times, and a button that puts them in the model of time."""

import json

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import number
from backend.engines.moe.outputs import CostsResult
from components.draw import charts
from components.draw.markup import html


def timings(result: CostsResult) -> Figure:
    """The measured times, with the line that is fitted through them."""
    rows, metrics = result.tables["timings"], result.metrics
    loads = [row["load"] for row in rows]
    measured = charts.dots("Measured (median)", loads, [row["median_us"] for row in rows], size=9)
    ends = [0, loads[-1]]
    fitted = {
        "type": "scatter",
        "mode": "lines",
        "x": ends,
        "y": [metrics["fixed_us"] + load * metrics["token_us"] for load in ends],
        "name": "Fitted line",
    }
    return charts.figure(
        "One expert's time against its load",
        [measured, fitted],
        260,
        xaxis={"title": "tokens"},
        yaxis={"title": "time (µs)", "rangemode": "tozero"},
    )


def say(result: CostsResult) -> Markup:
    """The costs, and once all are known a button that puts them in the model."""
    metrics = result.metrics
    sentence = html(
        "An expert takes <b>{} µs</b> to start and <b>{} µs</b> for each token.",
        number(metrics["fixed_us"], 6),
        number(metrics["token_us"], 6),
    )
    if metrics["dense_us"] is None:
        return sentence
    return html(
        "{} Attention and the rest take <b>{} µs</b> a token in each layer. "
        '<button class="pp-action" data-set="{}" data-reveal="view-moe-latency">'
        "Use these costs in the main view</button>",
        sentence,
        number(metrics["dense_us"], 6),
        json.dumps(metrics),
    )
