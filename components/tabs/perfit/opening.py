"""The opening view: each reader's shift as a common part and a personal one."""

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.perfit.spec import PAPER
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import html, join, tint, titled
from components.draw.view import Html, Plot, View

READERS = 5


def plane(result: Result) -> Figure:
    """Each user's shift as a dot, around the tip of the collective arrow."""
    title = "How history moves the hidden state"
    if not (rows := result.tables.get("shifts")):
        return charts.awaited(title, 300)
    x, y = column(rows, "along"), column(rows, "across")
    tip, near = sum(x) / len(x), result.settings.get("centred", False)
    spokes = {
        "type": "scatter",
        "mode": "lines",
        "x": [end for one in x for end in (tip, one, None)],
        "y": [end for one in y for end in (0, one, None)],
        "line": {"color": tint(charts.PAPER, 0.7), "width": 1},
        "hoverinfo": "skip",
    }
    users = charts.dots("A user's history", x, y, color=charts.PAPER, size=10)
    users["text"] = [
        charts.label(row["user"] + (f": mostly {row['habit']}" if "habit" in row else ""), 40)
        for row in rows
    ]
    control = (column(rows, "control_along"), column(rows, "control_across"))
    noise = charts.dots("Random text", *control, color=charts.REFERENCE, symbol="x", size=7)
    arrow = {"x": tip, "y": 0, "ax": 0, "ay": 0, "axref": "x", "ayref": "y", "text": ""}
    arrow |= {"arrowhead": 2, "arrowwidth": 3, "arrowcolor": charts.BASELINE}
    named = {"x": tip / 4, "y": 0, "text": "collective shift", "showarrow": False, "yshift": 14}
    return charts.figure(
        "Around the arrow's tip" if near else title,
        [spokes, users | {"hoverinfo": "text"}, *[noise] * (not near)],
        370 if "centred" in result.settings else 300,
        xaxis={"title": "along the mean shift"} | ({} if near else {"rangemode": "tozero"}),
        yaxis={"title": "across it, where users differ most", "scaleanchor": "x"},
        annotations=[] if near else [arrow, named],
    )


def _spectrum(result: Result) -> Figure:
    rows = result.tables["spectrum"]
    ranks = [0, *column(rows, "rank")]
    curves = [
        charts.line(name, colour, ranks, [0, *column(rows, key)], dots=True)
        for key, name, colour in (
            ("history", "Whole shifts", charts.BASELINE),
            ("personal", "The readers' own parts", charts.PAPER),
            ("control_personal", "The same for random text", charts.REFERENCE),
        )
        if key in rows[0] and not (key == "history" and result.settings["centred"])
    ]
    return charts.figure(
        "A few directions hold what is personal",
        curves,
        280,
        xaxis={"title": "directions kept (the rank)"},
        yaxis={"title": "share of the shifts explained", "tickformat": ".0%", "range": [0, 1.02]},
        shapes=[charts.rule("y", 0.9, charts.FAINT)],
    )


def _say(result: Result) -> Markup:
    found, crowd = result.metrics, result.settings["crowd"]
    if result.settings["centred"]:
        return html(
            "Of what differs between these {} readers, 90% lies in <b>{}</b> of the state's 768 "
            "directions. Random text needs {}, and so few readers can never need over {}.",
            *(crowd, found["rank_90"], found["control_rank_90"], crowd - 1),
        )
    return html(
        "History moves all {} readers a distance of <b>{:.1f}</b> the same way, and each only "
        "<b>{:.1f}</b> their own way. Random text of that length moves them {:.1f}.",
        *(crowd, found["collective"], found["personal"], found["control_collective"]),
    )


def _strip(numbers: NDArray[np.float64], reach: float, colour: str) -> Markup:
    """A bar for each number, cut off beyond `reach`."""
    heights = (20 * numbers / reach).clip(-20, 20)
    return html(
        '<svg viewBox="0 -20 {} 40" preserveAspectRatio="none" aria-hidden="true"><path d="{}" '
        'stroke="{}" stroke-width=".7"/></svg>',
        *(len(numbers), "".join(f"M{i + 0.5} 0v{-h:.1f}" for i, h in enumerate(heights)), colour),
    )


def _parts(result: Result) -> Markup:
    shifts = np.array(column(result.tables["numbers"], "shift"))
    common, centred = shifts.mean(0), result.settings["centred"]
    reach, own = float(np.abs(shifts).max()) or 1, shifts - common
    zoom = max(round(reach / (np.percentile(np.abs(own), 99) or reach)), 1) if centred else 1
    rows = (
        html(
            "<p><b>{}</b><small>{}</small></p>{}",
            *(row["user"], join(row["quirks"], Markup("<br>"))),
            _strip(rest, reach / zoom, charts.PAPER)
            if centred
            else html(
                "{}<b>=</b>{}<b>+</b>{}",
                _strip(shift, reach, charts.REFERENCE),
                *(_strip(common, reach, charts.BASELINE), _strip(rest, reach, charts.PAPER)),
            ),
        )
        for row, shift, rest in zip(result.tables["shifts"][:READERS], shifts, own, strict=False)
    )
    heads = (
        [f"Their own part, enlarged {zoom} times"]
        if centred
        else ["Their shift", "", "Common to all", "", "Their own"]
    )
    body = html(
        '<div class="pp-parts{}"><span></span>{}{}</div><p class="pp-small">A bar for each of the '
        "first {} of the state's 768 numbers, and how far the reader's history moves it.</p>",
        *(" pp-own" * centred, join(html("<span>{}</span>", head) for head in heads)),
        *(join(rows), len(common)),
    )
    title = (
        "What is left differs"
        if centred
        else "Each sorts headlines their own way, yet shifts the model alike"
    )
    return titled(title, body)


VIEW = View(
    PAPER.experiment("shifts"), (Html(_parts, 3), Plot(plane, 2)), _say, more=(Plot(_spectrum),)
)
