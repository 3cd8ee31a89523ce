"""`rappo.pairs`: one batch and its fate, every pair when training is over, and who gains."""

from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.engines.rappo.outputs import PairsResult, RappoPairRow
from backend.engines.rappo.spec import PAPER
from components.draw import charts
from components.draw.markup import figures, html, titled
from components.draw.view import Html, Plot, View
from components.tabs.rappo import comparison

MOSTLY_DROPPED = 0.5  # a pair that was dropped from this share of its batches gets a ring


def _dots(rows: list[RappoPairRow], name: str, **marker: Any) -> dict[str, Any]:
    texts = [f"{row['prompt']} ✓{row['chosen']} ✗{row['rejected']}" for row in rows]
    margins, losses = [row["reference"] for row in rows], [row["loss"] for row in rows]
    hover = {"text": [charts.label(text, 44, 4) for text in texts], "hoverinfo": "text"}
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
        xaxis={"title": "margin: how far the untrained model agrees", "zeroline": False},
        yaxis={"title": "loss", "rangemode": "tozero"},
        shapes=[charts.rule("x", gate)],
        annotations=sides,
    )


def _most_dropped(result: PairsResult) -> Markup:
    return comparison.most_dropped(result.tables["pairs"])


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def _accuracy_by_alignment(result: PairsResult) -> Markup:
    rows = [
        [
            row["method"],
            _percent(row["aligned"]),
            _percent(row["unaligned"]),
            _percent(row["dropped_flipped"]),
            f"{row['dropped']:,}",
        ]
        for row in result.tables["methods"]
    ]
    heads = [
        "Right where the reference agreed",
        "Where it did not",
        "Drops that were flipped",
        "Drops",
    ]
    return titled("Who gains", figures(heads, rows))


def _say(result: PairsResult) -> Markup:
    metrics = result.metrics
    scores = html(
        "RAPPO gets <b>{:.1%}</b> of the held-out pairs right, and DPO <b>{:.1%}</b>.",
        metrics["rappo"],
        metrics["dpo"],
    )
    if metrics["dropped_flipped"] is None:
        return scores + " Nothing was dropped."
    if not metrics["flipped"]:
        return scores + " No label was flipped, so it drops pairs that are merely hard."
    return scores + html(
        " {:.0%} of the labels were flipped, but <b>{:.0%}</b> of those that it dropped.",
        metrics["flipped"],
        metrics["dropped_flipped"],
    )


VIEW = View(
    PAPER.experiment("pairs"),
    (Html(comparison.batch, 5), Plot(_loss_by_margin, 3)),
    _say,
    more=(Plot(comparison.accuracy, 2), Html(_most_dropped, 3), Html(_accuracy_by_alignment, 2)),
)
