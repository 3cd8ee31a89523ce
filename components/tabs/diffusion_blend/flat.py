"""The flat world: the blend's points and paths over the exact target's contours."""

import math
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import html
from components.draw.view import number

_DEPTH = 4.5  # the faintest contour lies this far below the peak, in nats


def _compass(result: Result, reach: float) -> list[dict[str, Any]]:
    """Each reward's name, at the edge towards which it grows."""
    labels = []
    for row in result.tables["rewards"]:
        x, y = (row[a] / math.hypot(row["x"], row["y"]) for a in "xy")
        arrow = "→↗↑↖←↙↓↘"[round(math.atan2(y, x) / math.pi * 4) % 8]
        place = {"x": 1.08 * reach * x, "y": 1.08 * reach * y, "showarrow": False}
        labels.append(place | {"text": f"{arrow} {row['reward']}"})
    return labels


def draw(result: Result) -> Figure:
    """Contours, paths and points."""
    axis, density = (column(result.tables["density"], name) for name in ("y", "log_density"))
    peak, reach = max(map(max, density)), axis[-1]
    target = {
        "type": "contour",
        "x": axis,
        "y": axis,
        "z": [[round(max(value - peak, -2 * _DEPTH), 1) for value in row] for row in density],
        "contours": {"start": -_DEPTH, "end": -0.4, "size": 1, "coloring": "none"},
        "line": {"color": charts.BASELINE, "width": 1.2},
        "name": "Exact target",
        "hoverinfo": "skip",
    }
    steps = sorted(result.tables["paths"], key=lambda row: (row["point"], row["step"]))
    paths = {
        "type": "scatter",
        "mode": "lines",
        **{a: [v for r in steps for v in [None] * (r["step"] == 0) + [r[a]]] for a in "xy"},
        "line": {"color": charts.REFERENCE, "width": 1},
        "name": "Paths",
        "hoverinfo": "skip",
    }
    dots = {
        "type": "scatter",
        "mode": "markers",
        **{a: column(result.tables["points"], a) for a in "xy"},
        "marker": {"color": charts.PAPER, "size": 4.5},
        "name": "Blend",
        "hoverinfo": "skip",
    }
    hidden = {"visible": False, "constrain": "domain"}
    return charts.figure(
        "A flat world, where the answer is known",
        [target, paths, dots],
        375,
        annotations=_compass(result, reach),
        xaxis=hidden | {"range": [-1.05 * reach, 1.3 * reach]},
        yaxis=hidden | {"range": [-1.05 * reach, 1.05 * reach], "scaleanchor": "x"},
    )


def say(result: Result) -> Markup:
    """The distance from the exact answer."""
    ours, base = number(result, "distance"), number(result, "base_distance")
    return html(
        "Each dot is one “picture”. Dots land <b>{:.2f}</b> from their exact place, {} {:.2f} with "
        "no tuning.",
        *(ours, "which is worse than the" if ours > base + 0.01 else "against", base),
    )
