"""Users' shifts in a plane, which `perfit.shifts` and `perfit.train` both draw."""

from collections.abc import Mapping, Sequence
from typing import Any

from plotly.graph_objects import Figure

from backend.engines.perfit.outputs import PerfitShiftRow
from components.draw import charts
from components.draw.markup import tint


def _hover_text(row: PerfitShiftRow) -> str:
    text = f"{row['user']}: mostly {row['habit']}" if "habit" in row else row["user"]
    return charts.label(text, 40)


def shift_plane(rows: Sequence[PerfitShiftRow], settings: Mapping[str, Any]) -> Figure:
    """Each user's shift as a dot, around the tip of the collective shift's arrow."""
    title = "How history moves the hidden state"
    if not rows:
        return charts.awaited(title, 300)
    x, y = [row["along"] for row in rows], [row["across"] for row in rows]
    tip = sum(x) / len(x)
    if settings.get("centred"):
        x, tip = [along - tip for along in x], 0
    spokes = {
        "type": "scatter",
        "mode": "lines",
        "x": [end for along in x for end in (tip, along, None)],
        "y": [end for across in y for end in (0, across, None)],
        "line": {"color": tint(charts.PAPER, 0.7), "width": 1},
        "hoverinfo": "skip",
    }
    users = charts.dots("A user's history", x, y, color=charts.PAPER, size=10)
    users |= {"text": [_hover_text(row) for row in rows], "hoverinfo": "text"}
    height = 370 if settings.get("centred") is False else 300
    xaxis = {"title": "along the collective shift"}
    yaxis = {"title": "across it, where users differ most", "scaleanchor": "x"}
    if settings.get("centred"):
        title = "The personal shifts"
        return charts.figure(title, [spokes, users], height, xaxis=xaxis, yaxis=yaxis)

    control = charts.dots(
        "Random text",
        [row["control_along"] for row in rows],
        [row["control_across"] for row in rows],
        color=charts.REFERENCE,
        symbol="x",
        size=7,
    )
    arrow = {"x": tip, "y": 0, "ax": 0, "ay": 0, "axref": "x", "ayref": "y", "text": ""}
    arrow |= {"arrowhead": 2, "arrowwidth": 3, "arrowcolor": charts.BASELINE}
    caption = {"x": tip / 4, "y": 0, "text": "collective shift", "showarrow": False, "yshift": 14}
    return charts.figure(
        title,
        [spokes, users, control],
        height,
        xaxis=xaxis | {"rangemode": "tozero"},
        yaxis=yaxis,
        annotations=[arrow, caption],
    )
