"""`perfit.shifts`: each reader's shift as a common part and a personal one."""

from typing import Literal

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray
from plotly.graph_objects import Figure

from backend.core.contract.numerals import number, percent
from backend.engines.perfit.outputs import ShiftsResult
from backend.engines.perfit.spec import PAPER
from components.draw import charts
from components.draw.markup import html, join, titled
from components.draw.view import Html, Plot, View
from components.tabs.perfit.shift_plane import shift_plane

READERS_DRAWN = 5
_CURVES: dict[Literal["history", "personal", "control_personal"], tuple[str, str]] = {
    "history": ("Whole shifts", charts.BASELINE),
    "personal": ("Personal shifts", charts.PAPER),
    "control_personal": ("The same for random text", charts.REFERENCE),
}


def _spectrum(result: ShiftsResult, height: int) -> Figure:
    rows = result.tables["spectrum"]
    ranks = [0, *(row["rank"] for row in rows)]
    curves = []
    for column, (name, colour) in _CURVES.items():
        repeats_personal = column == "history" and result.settings["centred"]
        if column in rows[0] and not repeats_personal:  # a saved result may lack a column
            shares = [0, *(row[column] for row in rows)]
            curves.append(charts.line(name, colour, ranks, shares, dots=True))
    marks = []
    if result.settings["centred"]:
        marks = [
            charts.rule("x", result.metrics["rank_90"], charts.PAPER),
            charts.rule("x", result.metrics["control_rank_90"], charts.REFERENCE),
        ]
    return charts.figure(
        "How many directions hold the shifts",
        curves,
        height,
        xaxis={"title": "directions kept (the rank)"},
        yaxis={"title": "share held (dashed: 90%)", **charts.SHARE},
        shapes=[charts.rule("y", 0.9), *marks],
    )


def _chart(result: ShiftsResult) -> Figure:
    """The chart that the sentence is about: the ranks once the collective shift is subtracted."""
    if result.settings["centred"]:
        return _spectrum(result, 370)
    return shift_plane(result.tables["shifts"], result.settings)


def _other_chart(result: ShiftsResult) -> Figure:
    if result.settings["centred"]:
        return shift_plane(result.tables["shifts"], result.settings)
    return _spectrum(result, 280)


def _say(result: ShiftsResult) -> Markup:
    metrics, readers = result.metrics, result.settings["crowd"]
    if result.settings["centred"]:
        return html(
            "The state has 768 directions, but <b>{}</b> hold 90% of what sets these {} readers "
            "apart. For random text it takes {}. Any {} shifts would fit into {}.",
            metrics["rank_90"],
            readers,
            metrics["control_rank_90"],
            readers,
            readers - 1,
        )
    collective = metrics["collective"]
    return html(
        "All {} readers move the model almost alike: their collective shift (the arrow) is <b>{} "
        "times as long</b> as the personal rest. Random text in place of a history moves it {} as "
        "far, and {} of the way along the arrow.",
        readers,
        number(collective / metrics["personal"], 2),
        percent(metrics["control_collective"] / collective),
        percent(metrics["control_collective"] * metrics["control_cosine"] / collective),
    )


def _bars(vector: NDArray[np.float64], limit: float, colour: str) -> Markup:
    """A strip with a bar for each coordinate of a vector, cut off beyond ±`limit`."""
    heights = (20 * vector / limit).clip(-20, 20)
    return html(
        '<svg viewBox="0 -20 {} 40" preserveAspectRatio="none" aria-hidden="true">'
        '<path d="{}" stroke="{}" stroke-width=".7"/></svg>',
        len(vector),
        "".join(f"M{i + 0.5} 0v{-height:.1f}" for i, height in enumerate(heights)),
        colour,
    )


def _decomposition(result: ShiftsResult) -> Markup:
    """The first readers' shifts as the collective shift plus their own, or their own enlarged."""
    shifts = np.array([row["shift"] for row in result.tables["numbers"]])
    collective = shifts.mean(0)
    personal = shifts - collective
    limit = float(np.abs(shifts).max()) or 1
    centred = result.settings["centred"]
    if centred:
        zoom = max(round(limit / (np.percentile(np.abs(personal), 99) or limit)), 1)
        title = "The personal shifts differ"
        heads = [f"Personal shift, enlarged {number(zoom)} times" if zoom > 1 else "Personal shift"]
        strips = [_bars(part, limit / zoom, charts.PAPER) for part in personal[:READERS_DRAWN]]
    else:
        title = "Readers of different tastes shift the model alike"
        heads = ["Whole shift", "", "Collective", "", "Personal"]
        strips = [
            html(
                "{}<b>=</b>{}<b>+</b>{}",
                _bars(shift, limit, charts.REFERENCE),
                _bars(collective, limit, charts.BASELINE),
                _bars(part, limit, charts.PAPER),
            )
            for shift, part in zip(shifts[:READERS_DRAWN], personal, strict=False)
        ]
    lines = join(
        html("<p><b>{}</b><small>{}</small></p>{}", row["user"], join(row["quirks"], "<br>"), strip)
        for row, strip in zip(result.tables["shifts"], strips, strict=False)
    )
    body = html(
        '<div class="pp-parts{}"><span></span>{}{}</div><p class="pp-small">Each reader sorts '
        "headlines by topic, as on the left. A bar shows how far their history moves one of the "
        "state's first {} numbers.</p>",
        " pp-own" if centred else "",
        join(html("<span>{}</span>", head) for head in heads),
        lines,
        len(collective),
    )
    return titled(title, body)


VIEW = View(
    PAPER.experiment("shifts"),
    (Html(_decomposition, 3), Plot(_chart, 2)),
    _say,
    more=(Plot(_other_chart),),
)
