"""The one chart theme. Its colours, after Okabe and Ito, suit colour-blind readers.

Backgrounds are transparent and `style.css` colours the text, so a figure suits both modes.
"""

import html
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from plotly.graph_objects import Figure

from backend.core.contract.numerals import number
from backend.core.contract.rows import RowWithMethod

Row = TypeVar("Row", bound=RowWithMethod)

PAPER = "#2b8cd6"  # the paper's method, always
BASELINE = "#e69f00"
REFERENCE = "#8b929c"
GOOD = "#009e73"
BAD = "#d55e00"
PURPLE = "#a06be0"  # the opposite of GOOD, on diverging scales
FAINT = "rgba(139,146,156,0.25)"
CLEAR = "rgba(0,0,0,0)"
ROLES = {"paper": PAPER, "baseline": BASELINE, "reference": REFERENCE}
SHARE: dict[str, Any] = {"tickformat": ".0%", "range": [0, 1.02]}  # an axis from 0% to 100%

_AXIS = {
    "gridcolor": "rgba(139,146,156,0.18)",
    "zerolinecolor": "rgba(139,146,156,0.5)",
    "automargin": True,
    "fixedrange": True,  # so that a finger on a chart scrolls the page
    "title": {"standoff": 6, "font": {"size": 12}},
}
_TEMPLATE = {
    "layout": {
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "font": {"family": "IBM Plex Sans, system-ui, sans-serif", "size": 12},
        "colorway": [PAPER, BASELINE, GOOD, PURPLE, BAD, REFERENCE],
        "title": {"x": 0, "xref": "container", "y": 1, "yanchor": "top", "pad": {"t": 6}},
        "legend": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "dragmode": False,
    }
}


def figure(title: str, traces: Sequence[dict[str, Any]], height: int, **layout: Any) -> Figure:
    """A figure in the theme. Keep the title under 42 characters, which is what a phone holds."""
    common = {
        "template": _TEMPLATE,
        "title": {"text": title, "font": {"size": 14, "weight": 600}},
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 32, "b": 8},
        "showlegend": any("name" in trace for trace in traces),
    }
    named = [{"showlegend": "name" in trace} | trace for trace in traces]
    return Figure(named, common | layout)


def label(text: str, width: int = 24, lines: int = 1) -> str:
    """Any text as a label: shortened, wrapped, and with no tag that Plotly would obey."""
    if lines == 1:
        parts = [text if len(text) <= width else text[: width - 1] + "…"]
    else:
        parts = textwrap.wrap(text, width, max_lines=lines, placeholder="…")
    return "<br>".join(html.escape(part, quote=False) for part in parts)


def rows_axis(labels: Sequence[str]) -> dict[str, Any]:
    """A y axis with a row at 0, 1, 2, … from the top. As categories, equal labels would merge."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": list(labels),
        "range": [len(labels) - 0.5, -0.5],
        "showgrid": False,
        "zeroline": False,
        "ticklabelstandoff": 6,
    }


def line(
    name: str,
    colour: str,
    x: Sequence[Any],
    y: Sequence[Any],
    dash: str = "solid",
    dots: bool = False,
) -> dict[str, Any]:
    """A named line, as a trace."""
    style = {"line": {"color": colour, "dash": dash}, "mode": "lines+markers" if dots else "lines"}
    return {"type": "scatter", "name": name, "x": x, "y": y, "cliponaxis": False} | style


def dots(name: str, x: Sequence[Any], y: Sequence[Any], **marker: Any) -> dict[str, Any]:
    """Named points, as a trace."""
    return {"type": "scatter", "mode": "markers", "name": name, "x": x, "y": y, "marker": marker}


def columns(name: str, colour: str, x: Sequence[Any], y: Sequence[Any]) -> dict[str, Any]:
    """Named upright bars, as a trace."""
    style = {"marker": {"color": colour}, "hoverinfo": "y+name"}
    return {"type": "bar", "name": name, "x": x, "y": y} | style


def values_above_bars(form: str) -> dict[str, Any]:
    """What a trace of upright bars needs to write each value above its bar, in d3's `form`."""
    return {"texttemplate": f"%{{y:{form}}}", "textposition": "outside", "cliponaxis": False}


def steps_axis(total: int, title: str = "step") -> dict[str, Any]:
    """An x axis that holds a whole run from its start, so that curves grow along it."""
    return {"title": title, "range": [0, total]}


def method_lines(
    table: Sequence[Row],
    colours: Mapping[str, str],
    point: Callable[[Row], tuple[float | None, float | None]],
    dots: bool = False,
) -> list[dict[str, Any]]:
    """A line for each method in `colours` that has rows. `point` gives a row's x and y."""
    traces = []
    for name, colour in colours.items():
        if points := [point(row) for row in table if row["method"] == name]:
            x, y = map(list, zip(*points, strict=True))
            traces.append(line(name, colour, x, y, dots=dots))
    return traces


def method_bars(
    title: str,
    rows: Sequence[Row],
    colours: Mapping[str, str],
    value: Callable[[Row], float],
    axis: str,
    form: str = ".0%",
    labels: Sequence[str] = (),
) -> Figure:
    """A bar of length `value` for each row, labelled with its method unless there are `labels`.

    `form` is Plotly's format for values of a known scale. Leave it empty for values of any size.
    """
    values, names = list(map(value, rows)), [row["method"] for row in rows]
    trace: dict[str, Any] = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": list(range(len(rows))),
        "marker": {"color": [colours.get(name, REFERENCE) for name in names]},
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "x",
    }
    trace |= {"texttemplate": f"%{{x:{form}}}"} if form else {"text": list(map(number, values))}
    across = {"title": axis, "tickformat": form, "range": [0, 1.2 * max(values, default=0) or 1]}
    height = max(200, 90 + 32 * len(rows))
    return figure(
        title, [trace], height, xaxis=across, yaxis=rows_axis(labels or list(map(label, names)))
    )


def paired_dots(
    title: str, names: Sequence[str], ends: Mapping[str, Sequence[float]], axis: str, height: int
) -> Figure:
    """A row for each name, in which a line joins two shares. `ends` has both, by their legends."""
    places = list(range(len(names)))
    (first, left), (second, right) = ends.items()
    bar = {
        "type": "scatter",
        "mode": "lines",
        "hoverinfo": "skip",
        "line": {"color": FAINT, "width": 5},
    }
    traces = [
        *(bar | {"x": x, "y": [y, y]} for y, *x in zip(places, left, right, strict=True)),
        dots(first, left, places, color=PURPLE, size=10),
        dots(second, right, places, color=GOOD, size=12, symbol="diamond-open", line={"width": 2}),
    ]
    across = {"title": axis, "tickformat": ".0%", "zeroline": False}
    return figure(
        title, traces, height, xaxis=across, yaxis=rows_axis([label(name, 16, 2) for name in names])
    )


def awaited(title: str, height: int, why: str = "Later in the run.") -> Figure:
    """Draw a placeholder for a chart that has no data, or none yet."""
    note = {"text": why, "showarrow": False, "xref": "paper", "yref": "paper"}
    hidden = {"visible": False}
    return figure(title, [], height, xaxis=hidden, yaxis=hidden, annotations=[note])


def rule(axis: str, at: float, colour: str = REFERENCE) -> dict[str, Any]:
    """A dashed line across the chart, at a value of the `x` or the `y` axis."""
    other = "y" if axis == "x" else "x"
    return {
        "type": "line",
        **{f"{axis}0": at, f"{axis}1": at, f"{other}0": 0, f"{other}1": 1, f"{other}ref": "paper"},
        "line": {"color": colour, "width": 1.5, "dash": "dash"},
        "layer": "below",
    }
