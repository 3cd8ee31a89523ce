"""The opening view: one batch and its fate, every pair at the end, and who gains."""

import math
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Record, Result
from backend.engines.rappo.spec import PAPER
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import figures, html, join, legend, titled
from components.draw.view import Html, Plot, View, number

COLOURS = {
    "RAPPO": charts.PAPER,
    "DPO": charts.BASELINE,
    "Random dropping": charts.REFERENCE,
    "No gate": charts.PURPLE,
}


MOSTLY, SHOWN = 0.5, 6


def _dots(rows: list[Record], name: str, marker: dict[str, Any]) -> dict[str, Any]:
    texts = [charts.label(f"{r['prompt']} ✓{r['chosen']} ✗{r['rejected']}", 44, 4) for r in rows]
    dots = charts.dots(name, column(rows, "reference"), column(rows, "loss"), **marker)
    return dots | {"text": texts, "hoverinfo": "text"}


def _plane(result: Result) -> Figure:
    rows, gate = result.tables["pairs"], result.settings["gate"]
    ring = {"symbol": "circle-open", "size": 12, "color": charts.PAPER, "line": {"width": 2}}
    sides = [
        {"x": gate, "y": 1, "yref": "paper", "text": text, "xanchor": side, "showarrow": False}
        for text, side in (("may be dropped ", "right"), (" always kept", "left"))
    ]
    return charts.figure(
        "Every pair, when training is over",
        [
            _dots(
                [r for r in rows if not r["flipped"]],
                "Label as it was",
                {"size": 5, "color": charts.REFERENCE, "opacity": 0.6},
            ),
            _dots(
                [r for r in rows if r["flipped"]],
                "Label flipped",
                {"symbol": "x", "size": 6, "color": charts.BAD},
            ),
            _dots([r for r in rows if r["dropped"] >= MOSTLY], "Mostly dropped", ring),
        ],
        380,
        xaxis={
            "title": "margin: how far the untrained model agrees",
            "zeroline": False,
        },
        yaxis={"title": "loss", "rangemode": "tozero"},
        shapes=[charts.rule("x", gate)],
        annotations=sides,
    )


def accuracy(result: Result) -> Figure:
    """Each method's, from chance upwards."""
    rows = result.tables["methods"]
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": list(range(len(rows))),
        "x": [row["accuracy"] - 0.5 for row in rows],
        "base": 0.5,
        "width": 0.55,
        "text": [f"{row['accuracy']:.1%}" for row in rows],
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": [COLOURS[row["method"]] for row in rows]},
        "hoverinfo": "text",
    }
    low = min([0.5, *column(rows, "accuracy")])
    return charts.figure(
        "Accuracy on held-out pairs",
        [bars],
        240,
        xaxis={
            "title": "pairs moved the right way (chance: 50%)",
            "range": [low, 1],
            "tickformat": ".0%",
        },
        yaxis=charts.rows_axis([charts.label(name, 10, 2) for name in COLOURS]),
    )


def _say(result: Result) -> Markup:
    scores = html(
        "RAPPO gets <b>{:.1%}</b> of the held-out pairs right, and DPO <b>{:.1%}</b>.",
        *(number(result, name) for name in ("rappo", "dpo")),
    )
    if result.metrics["dropped_flipped"] is None:
        return scores + " Nothing was dropped."
    if not result.metrics["flipped"]:
        return scores + " No label was flipped, so it drops pairs that are merely hard."
    return scores + html(
        " {:.0%} of the labels were flipped, but <b>{:.0%}</b> of those that it dropped.",
        *(number(result, name) for name in ("flipped", "dropped_flipped")),
    )


def most_dropped(result: Result) -> Markup:
    """Over the whole run."""
    rows = result.tables.get("dropped") or result.tables.get("pairs", [])
    rows = sorted((row for row in rows if row["dropped"]), key=lambda row: -row["dropped"])
    flipped = html('<span class="pp-chip pp-flipped">flipped</span>')
    body = join(
        html(
            "<tr><td>{prompt}</td><td>{chosen}</td><td>{rejected}</td><td>{0}</td></tr>",
            flipped * row["flipped"],
            **row,
        )
        for row in rows[:SHOWN]
    )
    table = html(
        '<div class="pp-scroll" tabindex="0"><table class="pp-list pp-answers"><thead><tr><th>'
        "Opening</th><th>Labelled better</th>"
        "<th>Labelled worse</th><td></td></tr></thead><tbody>{}</tbody></table></div>",
        body,
    )
    return titled(
        "Pairs that RAPPO dropped most", table if rows else html('<p class="pp-small">None.</p>')
    )


def _details(result: Result) -> Markup:
    names = ("aligned", "unaligned", "dropped_flipped")
    rows = [
        [
            row["method"],
            *("–" if row[n] is None else f"{row[n]:.0%}" for n in names),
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


_FATES = {
    "dropped": ("dropped", charts.PAPER),
    "kept": ("", charts.BASELINE),
    "safe": ("safe", charts.REFERENCE),
}


def _pair(row: Record, widest: float) -> Markup:
    word, colour = _FATES[row["fate"]]
    return html(
        '<div class="pp-{fate}" title="{prompt}… Better: {chosen} Worse: {rejected} Loss '
        "{loss:.2f}, margin "
        '{reference:+.1f}."><b>{0}</b><span>{chosen}</span><span>{rejected}</span><p><i '
        'style="width:{1:.0%};background:{2}"></i>{3}</p></div>',
        *("✗" * row["flipped"], 0.55 * row["loss"] / widest, colour, word),
        **row,
    )


def batch(result: Result) -> Markup:
    """One batch, the hardest pair first."""
    rows = sorted(result.tables["batch"], key=lambda row: -row["loss"])
    widest = max(2 * math.log(2), rows[0]["loss"])
    body = html(
        '<div class="pp-batch" tabindex="0"><div class="pp-small"><b></b><span>Labelled more '
        "cheerful</span><span>Labelled less</span><p>Loss</p></div>{}</div>{}",
        join(_pair(row, widest) for row in rows),
        legend(
            {"hardest: dropped": charts.PAPER, "trained on": charts.BASELINE}
            | {"safe: the untrained model agrees": charts.REFERENCE}
        ),
    )
    title = Markup("One batch, hardest first<small>✗: we flipped it. RAPPO is not told.</small>")
    return titled(title, body)


VIEW = View(
    PAPER.experiment("pairs"),
    (Html(batch, 5), Plot(_plane, 3)),
    _say,
    more=(Plot(accuracy, 2), Html(most_dropped, 3), Html(_details, 2)),
)
