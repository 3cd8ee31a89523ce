"""`rappo.claim`: what the tuned models write, and the filter by loss and by label noise."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed, percent
from backend.engines.rappo.outputs import (
    ClaimResult,
    RappoEstimateRow,
    RappoWritingRow,
)
from components.draw import charts
from components.draw.markup import figures, html, titled
from components.draw.view import Html, Plot
from components.tabs.rappo import samples
from components.tabs.rappo.comparison import COLOURS

HEIGHT = 320
_NOISE_AXIS = {"title": "label noise (training labels flipped)", "tickformat": ".0%", "dtick": 0.1}
_WRITERS = {  # each model's colour and symbol
    "Untrained": (charts.REFERENCE, "x"),
    "DPO": (COLOURS["DPO"], "square"),
    "Random dropping": (COLOURS["Random dropping"], "diamond-open"),
    "RAPPO": (COLOURS["RAPPO"], "circle"),
}
_EARLIER = "An earlier release did not measure this."


def _runs(result: ClaimResult) -> dict[str, list[RappoWritingRow]]:
    rows = result.tables["writing"]
    return {name: [row for row in rows if row["method"] == name] for name in _WRITERS}


def _sentiment_by_drift(result: ClaimResult) -> Figure:
    title = "Sentiment and its price, seed by seed"
    if "writing" not in result.tables:
        return charts.awaited(title, HEIGHT, _EARLIER)
    traces = []
    for name, rows in _runs(result).items():
        colour, symbol = _WRITERS[name]
        drifts, sentiments = [row["drift"] for row in rows], [row["positive"] for row in rows]
        traces.append(charts.dots(name, drifts, sentiments, color=colour, symbol=symbol, size=8))
    return charts.figure(
        title,
        traces,
        HEIGHT,
        xaxis={"title": "drift from the untrained model (nats per text)", "zeroline": False},
        yaxis={"title": "sentiment of what it writes", "tickformat": ".0%"},
    )


def _writing_means(result: ClaimResult) -> Markup:
    if "writing" not in result.tables:
        return Markup()
    runs = _runs(result).values()
    measures = {
        "Sentiment": [percent(fmean(r["positive"] for r in rows), 1) for rows in runs],
        "As log-odds": [fixed(fmean(r["log_odds"] for r in rows)) for rows in runs],
        "Drift, in nats": [fixed(fmean(r["drift"] for r in rows)) for rows in runs],
        "Perplexity": [fixed(math.exp(fmean(r["surprisal"] for r in rows)), 1) for rows in runs],
        "Repeated tokens": [percent(fmean(r["repeats"] for r in rows), 1) for rows in runs],
        "Pairs right": [percent(fmean(r["accuracy"] for r in rows), 1) for rows in runs],
    }
    table = figures(list(_WRITERS), [(name, *cells) for name, cells in measures.items()])
    note = html(
        '<p class="pp-small">Drift is how much likelier a model finds its own text than the '
        "untrained one does, in log-probability. A model can please the judge by drifting into "
        "“great great great”, which perplexity and repeated tokens would show.</p>"
    )
    return titled("Means over all seeds and prompts", table + note)


def _samples(result: ClaimResult) -> Markup:
    if "samples" not in result.tables:
        return Markup()
    body = samples.side_by_side(result.tables["samples"], with_prompts=True)
    return titled("How the first seed's models continue six model-written openings", body)


def _error_bars(rows: Sequence[RappoEstimateRow], colour: str) -> dict[str, Any]:
    return {
        "array": [0 if r["high"] is None else r["high"] - r["value"] for r in rows],
        "arrayminus": [0 if r["low"] is None else r["value"] - r["low"] for r in rows],
        "color": colour,
        "width": 0,
    }


def _by_loss(result: ClaimResult) -> Figure:
    """What the filter adds to each loss at each q, beside random dropping."""
    title = "The filter inside three losses"
    if "losses" not in result.tables:
        return charts.awaited(title, HEIGHT, _EARLIER)
    if not (table := result.tables["losses"]):
        return charts.awaited(title, HEIGHT)
    plain, traces = [row for row in table if not row["q"]], []
    kinds = list(dict.fromkeys((row["random"], row["q"]) for row in table if row["q"]))
    for place, (random, q) in enumerate(kinds):
        rows = [row for row in table if (row["random"], row["q"]) == (random, q)]
        colour = charts.REFERENCE if random else charts.PAPER
        symbol = "diamond-open" if random else ("triangle-up", "square", "circle")[place]
        dots = charts.dots(
            f"{'Random' if random else 'Filter'}, q = {q}",
            [i + 0.16 * (place - (len(kinds) - 1) / 2) for i in range(len(rows))],
            [row["value"] for row in rows],
            color=colour,
            symbol=symbol,
            size=9,
        )
        traces.append(dots | {"error_y": _error_bars(rows, colour), "hoverinfo": "y+name"})
    labels = [f"{row['loss']}<br>{percent(row['accuracy'], 1)}" for row in plain]
    return charts.figure(
        title,
        traces,
        HEIGHT,
        xaxis={
            "title": "loss, and the linear policy's accuracy with it",
            "tickvals": list(range(len(plain))),
            "ticktext": labels,
            "showgrid": False,
            "zeroline": False,
        },
        yaxis={"title": "gain in held-out accuracy", "tickformat": ".1%"},
        shapes=[charts.rule("y", 0)],
    )


def _by_noise(result: ClaimResult) -> Figure:
    title = "The linear policy, with flipped labels"
    if not (rows := result.tables["noise"]):
        return charts.awaited(title, HEIGHT)
    return charts.figure(
        title,
        charts.method_lines(rows, COLOURS, lambda row: (row["noise"], row["value"]), dots=True),
        HEIGHT,
        xaxis=_NOISE_AXIS,
        yaxis={"title": "held-out accuracy", "tickformat": ".1%"},
    )


def _gains(result: ClaimResult) -> Figure:
    title = "RAPPO minus DPO, with 95% intervals"
    if not (rows := result.tables["gains"]):
        return charts.awaited(title, HEIGHT)
    (line,) = charts.method_lines(rows, COLOURS, lambda row: (row["noise"], row["value"]), True)
    return charts.figure(
        title,
        [line | {"error_y": _error_bars(rows, charts.PAPER)}],
        HEIGHT,
        showlegend=False,
        xaxis=_NOISE_AXIS,
        yaxis={"title": "gain in held-out accuracy", "tickformat": ".1%"},
        shapes=[charts.rule("y", 0)],
    )


PANELS = (
    Plot(_sentiment_by_drift),
    Html(_writing_means),
    Html(_samples),
    Plot(_by_loss),
    Plot(_by_noise),
    Plot(_gains),
)
