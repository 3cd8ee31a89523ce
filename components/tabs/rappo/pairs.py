"""`rappo.pairs`: one batch and its fate, every pair when training is over, and who gains."""

import functools
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, fixed, percent
from backend.engines.rappo.outputs import PairsResult, RappoPairRow
from backend.engines.rappo.spec import PAPER
from components.draw import charts
from components.draw.markup import figures, html, titled
from components.draw.view import Html, Plot, View
from components.tabs.rappo import comparison

MOSTLY_DROPPED = 0.5  # a pair that was dropped from this share of its batches gets a ring


_tooltip = functools.cache(charts.label)  # the pairs are built in, and wrapping them is slow


def _dots(rows: list[RappoPairRow], name: str, **marker: Any) -> dict[str, Any]:
    texts = [f"{row['prompt']} ✓{row['chosen']} ✗{row['rejected']}" for row in rows]
    margins, losses = [row["reference"] for row in rows], [row["loss"] for row in rows]
    hover = {"text": [_tooltip(text, 44, 4) for text in texts], "hoverinfo": "text"}
    return charts.dots(name, margins, losses, **marker) | hover


def _loss_by_margin(result: PairsResult) -> Figure:
    """Every training pair's final loss against the reference model's margin, beside the gate."""
    rows, gate = result.tables["pairs"], result.settings["gate"]
    clean = [row for row in rows if not row["flipped"]]
    flipped = [row for row in rows if row["flipped"]]
    dropped = [row for row in rows if row["dropped"] >= MOSTLY_DROPPED]
    ring = {"symbol": "circle-open", "size": 12, "color": charts.PAPER, "line": {"width": 2}}
    sides = [
        {"x": gate, "y": 1, "yref": "paper", "text": text, "xanchor": side, "showarrow": False}
        for text, side in (("may be dropped ", "right"), (" always kept", "left"))
    ]
    return charts.figure(
        "Every pair, when training is over",
        [
            _dots(clean, "Label as it was", size=5, color=charts.REFERENCE, opacity=0.6),
            _dots(flipped, "Label flipped", symbol="x", size=6, color=charts.BAD),
            _dots(dropped, "Mostly dropped", **ring),
        ],
        380,
        xaxis={"title": "reference margin (above 0, it agrees)", "zeroline": False},
        yaxis={"title": f"{comparison.loss_name(result)} loss", "rangemode": "tozero"},
        shapes=[charts.rule("x", gate)],
        annotations=sides,
    )


def _most_dropped(result: PairsResult) -> Markup:
    return comparison.most_dropped(result.tables["pairs"])


def _accuracy_by_alignment(result: PairsResult) -> Markup:
    rows = [
        [
            row["method"],
            percent(row["aligned"]),
            percent(row["unaligned"]),
            percent(row["dropped_flipped"]),
            fixed(row["dropped"], 0),
        ]
        for row in result.tables["methods"]
    ]
    heads = [
        "Accuracy on aligned pairs",
        "On unaligned pairs",
        "Drops that were flipped",
        "Drops",
    ]
    return titled("Accuracy and drops, by method", figures(heads, rows))


def _say(result: PairsResult) -> Markup:
    metrics, batch = result.metrics, result.tables["batch"]
    scores = html(
        " Its held-out accuracy is <b>{}</b>, and plain {}'s <b>{}</b>.",
        percent(metrics["rappo"], 1),
        comparison.loss_name(result),
        percent(metrics["dpo"], 1),
    )
    if metrics["dropped_flipped"] is None:
        return html("RAPPO drops nothing in this run.") + scores
    dropped = sum(row["fate"] == "dropped" for row in batch)
    shown = html(
        "RAPPO drops {} of this batch's {}.", dropped or "none", counted(len(batch), "pair")
    )
    if not metrics["flipped"]:
        return shown + " No label was flipped, so it drops pairs that are merely hard." + scores
    found = html(
        " Over the run, flipped pairs (✗) are {} of all pairs and <b>{}</b> of its drops.",
        percent(metrics["flipped"]),
        percent(metrics["dropped_flipped"]),
    )
    return shown + found + scores


VIEW = View(
    PAPER.experiment("pairs"),
    (Html(comparison.batch, 5), Plot(_loss_by_margin, 3)),
    _say,
    more=(Plot(comparison.accuracy, 2), Html(_most_dropped, 3), Html(_accuracy_by_alignment, 2)),
)
