"""Draws `diffusion-blend.plane`: the blend's points and paths over the exact target's contours."""

import math
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed
from backend.engines.diffusion_blend.outputs import DiffusionPathRow, PlaneResult
from components.draw import charts
from components.draw.markup import html

_DEPTH = 4.5  # the faintest contour lies this far below the peak, in nats


def _compass(result: PlaneResult, reach: float) -> list[dict[str, Any]]:
    """Each reward's name, at the edge towards which it grows."""
    labels = []
    for row in result.tables["rewards"]:
        length = math.hypot(row["x"], row["y"])
        x, y = row["x"] / length, row["y"] / length
        arrow = "→↗↑↖←↙↓↘"[round(math.atan2(y, x) / math.pi * 4) % 8]
        place = {"x": 1.08 * reach * x, "y": 1.08 * reach * y, "showarrow": False}
        labels.append(place | {"text": f"{arrow} {row['reward']}"})
    return labels


def draw(result: PlaneResult) -> Figure:
    """Draw the exact target's contours, some denoising paths and the blend's samples."""
    axis = [row["y"] for row in result.tables["density"]]
    density = [row["log_density"] for row in result.tables["density"]]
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
    steps: list[DiffusionPathRow | None] = []
    for row in sorted(result.tables["paths"], key=lambda row: (row["point"], row["step"])):
        steps += [None, row] if row["step"] == 0 else [row]  # a gap lifts the pen between paths
    paths = {
        "type": "scatter",
        "mode": "lines",
        "x": [step["x"] if step else None for step in steps],
        "y": [step["y"] if step else None for step in steps],
        "line": {"color": charts.REFERENCE, "width": 1},
        "name": "Denoising paths",
        "hoverinfo": "skip",
    }
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": [row["x"] for row in result.tables["points"]],
        "y": [row["y"] for row in result.tables["points"]],
        "marker": {"color": charts.PAPER, "size": 4.5},
        "name": "Blend",
        "hoverinfo": "skip",
    }
    hidden = {"visible": False, "constrain": "domain"}
    return charts.figure(
        "A 2-D example with an exact answer",
        [target, paths, dots],
        375,
        annotations=_compass(result, reach),
        xaxis=hidden | {"range": [-1.05 * reach, 1.3 * reach]},
        yaxis=hidden | {"range": [-1.05 * reach, 1.05 * reach], "scaleanchor": "x"},
    )


def say(result: PlaneResult) -> Markup:
    """Say how far the samples land from the exact answer."""
    blend, base = result.metrics["distance"], result.metrics["base_distance"]
    return html(
        "In this “flat world” each dot is one sample. Dots land <b>{}</b> from their place in the "
        "exact target, {} {} with no tuning.",
        fixed(blend),
        "which is worse than the" if blend > base + 0.01 else "against",
        fixed(base),
    )
