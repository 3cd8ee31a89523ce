"""`perfit.shifts`: each reader's shift as a common part and a personal one."""

from typing import Literal

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed, number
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


def _plane(result: ShiftsResult) -> Figure:
    return shift_plane(result.tables["shifts"], result.settings)


def _spectrum(result: ShiftsResult) -> Figure:
    rows = result.tables["spectrum"]
    ranks = [0, *(row["rank"] for row in rows)]
    curves = []
    for column, (name, colour) in _CURVES.items():
        repeats_personal = column == "history" and result.settings["centred"]
        if column in rows[0] and not repeats_personal:  # a saved result may lack a column
            shares = [0, *(row[column] for row in rows)]
            curves.append(charts.line(name, colour, ranks, shares, dots=True))
    return charts.figure(
        "A few directions hold what is personal",
        curves,
        280,
        xaxis={"title": "directions kept (the rank)"},
        yaxis={"title": "share of variance explained", "tickformat": ".0%", "range": [0, 1.02]},
        shapes=[charts.rule("y", 0.9, charts.FAINT)],
    )


def _say(result: ShiftsResult) -> Markup:
    metrics, readers = result.metrics, result.settings["crowd"]
    if result.settings["centred"]:
        return html(
            "Of what differs between these {} readers, 90% lies in <b>{}</b> of the state's 768 "
            "directions. Random text needs {}, and so few readers can never need over {}.",
            readers,
            metrics["rank_90"],
            metrics["control_rank_90"],
            readers - 1,
        )
    return html(
        "History moves the hidden states of all {} readers by <b>{}</b> the same way (the arrow), "
        "and each by only <b>{}</b> in a personal way. Random text of that length moves them by "
        "{}.",
        readers,
        fixed(metrics["collective"], 1),
        fixed(metrics["personal"], 1),
        fixed(metrics["control_collective"], 1),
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
        title = "Each sorts headlines their own way, yet shifts the model alike"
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
        '<div class="pp-parts{}"><span></span>{}{}</div><p class="pp-small">A bar for each of the '
        "first {} of the state's 768 numbers, and how far the reader's history moves it.</p>",
        " pp-own" if centred else "",
        join(html("<span>{}</span>", head) for head in heads),
        lines,
        len(collective),
    )
    return titled(title, body)


VIEW = View(
    PAPER.experiment("shifts"),
    (Html(_decomposition, 3), Plot(_plane, 2)),
    _say,
    more=(Plot(_spectrum),),
)
