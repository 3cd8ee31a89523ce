"""RAPPO: which pairs are dropped, what that does to accuracy, and how the model then writes."""

from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.results import Record, Result
from backend.engines.rappo.spec import PAPER
from components import charts
from components.charts import column
from components.markup import figures, html, join, scale_key, tint, titled
from components.tabs import answers
from components.view import Html, Plot, Section, Tab, View, number

COLOURS = {
    "RAPPO": charts.PAPER,
    "DPO": charts.BASELINE,
    "Random dropping": charts.REFERENCE,
    "No gate": charts.PURPLE,
}
MOSTLY, SHOWN = 0.5, 6


def _dots(rows: list[Record], name: str, marker: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": column(rows, "reference"),
        "y": column(rows, "loss"),
        "text": [
            charts.label(f"{r['prompt']} ✓{r['chosen']} ✗{r['rejected']}", 44, 4) for r in rows
        ],
        "hoverinfo": "text",
        "marker": marker,
    }


def _plane(result: Result) -> Figure:
    rows, gate = result.tables["pairs"], result.settings["gate"]
    ring = {"symbol": "circle-open", "size": 12, "color": charts.PAPER, "line": {"width": 2}}
    sides = [
        {"x": gate, "y": 1, "yref": "paper", "text": text, "xanchor": side, "showarrow": False}
        for text, side in (("may be dropped ", "right"), (" always kept", "left"))
    ]
    return charts.figure(
        "Each training pair, after RAPPO",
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
            "title": "the untrained model's margin (nats)",
            "zeroline": False,
        },
        yaxis={"title": "loss", "rangemode": "tozero"},
        shapes=[charts.rule("x", gate)],
        annotations=sides,
    )


def _accuracy(result: Result, height: int = 380) -> Figure:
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
        height,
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


def _most_dropped(result: Result) -> Markup:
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


def _losses(result: Result) -> Figure:
    lines = []
    for name, colour in COLOURS.items():
        rows = [row for row in result.tables["curve"] if row["method"] == name]
        lines.append(
            charts.line(
                name, colour, column(rows, "step"), column(rows, "loss"), dots=len(rows) == 1
            )
        )
    return charts.figure(
        "Loss on each batch, before dropping",
        lines,
        280,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis={"title": "loss"},
    )


def _samples(result: Result) -> Markup:
    rows = result.tables.get("samples", [])
    if not rows:
        return answers.awaited("How it writes")
    columns = []
    for name in dict.fromkeys(column(rows, "method")):
        lines = join(
            html(
                '<p style="background:{}">…{}</p>',
                tint(
                    charts.GOOD if row["positive"] > 0.5 else charts.PURPLE,
                    abs(row["positive"] - 0.5),
                ),
                row["text"],
            )
            for row in rows
            if row["method"] == name
        )
        mood = number(result, f"{name.lower()}_positive")
        columns.append(
            html(
                '<div><p class="pp-label"><b>{}</b>: {:.0%} positive</p><div class="pp-lines" '
                'tabindex="0">{}</div></div>',
                name,
                mood,
                lines,
            )
        )
    key = scale_key(
        "negative",
        "positive, by a sentiment model",
        tint(charts.PURPLE, 0.5),
        "transparent",
        tint(charts.GOOD, 0.5),
    )
    body = html('<div class="pp-pair">{}</div>{}{}', join(columns), key, answers.files(result))
    return titled(f"How it continues “{rows[0]['prompt']}”", body)


def _say_trained(result: Result) -> Markup:
    if "dpo" not in result.metrics:
        return html("The four are training on the same batches.")
    return html(
        "RAPPO gets <b>{:.0%}</b> of the held-out pairs right, and DPO <b>{:.0%}</b>. With so few "
        "pairs and steps, a gap of under ten points may well be luck.",
        *(number(result, name) for name in ("rappo", "dpo")),
    )


def _with_intervals(name: str, rows: list[Record]) -> dict[str, Any]:
    reach = [row["high"] - row["value"] if row["high"] is not None else 0 for row in rows]
    line = charts.line(name, COLOURS[name], column(rows, "noise"), column(rows, "value"), dots=True)
    return line | {"error_y": {"array": reach, "color": COLOURS[name], "width": 0}}


def _by_noise(result: Result) -> Figure:
    rows = result.tables["noise"]
    return charts.figure(
        "With flipped labels, and 95% intervals",
        [_with_intervals(name, [row for row in rows if row["method"] == name]) for name in COLOURS],
        300,
        xaxis={"title": "training labels flipped", "tickformat": ".0%", "dtick": 0.1},
        yaxis={"title": "held-out accuracy", "tickformat": ".1%"},
    )


def _gains(result: Result) -> Figure:
    return charts.figure(
        "RAPPO minus DPO, paired",
        [_with_intervals("RAPPO", result.tables["gains"])],
        300,
        showlegend=False,
        xaxis={"title": "training labels flipped", "tickformat": ".0%", "dtick": 0.1},
        yaxis={"title": "difference in accuracy", "tickformat": "+.1%"},
        shapes=[charts.rule("y", 0)],
    )


_CARD = join(
    html('<circle cx="{}" cy="{}" r="4" fill="#8b929c"/>', 30 + 37 * i % 180, 96 - 13 * i % 34)
    for i in range(26)
) + Markup(
    '<path d="M120 6v98" stroke="#8b929c" stroke-dasharray="5 4"/><g fill="none" '
    'stroke-width="2.5">'
    '<path d="M55 21l8 8m0-8-8 8M88 33l8 8m0-8-8 8M162 26l8 8m0-8-8 8" stroke="#d55e00"/>'
    '<g stroke="#2b8cd6"><circle cx="59" cy="25" r="11"/><circle cx="92" cy="37" r="11"/></g></g>'
)

TAB = Tab(
    paper=PAPER,
    intro="DPO teaches a model from pairs of a better and a worse text; here, better means more "
    "cheerful. RAPPO skips the hardest pairs, unless the untrained model already agreed with them.",
    controls=("noise", "q", "gate", "batch"),
    views=(
        View(
            PAPER.experiment("pairs"),
            (Plot(_plane, 3), Plot(_accuracy, 2)),
            _say,
            more=(Html(_most_dropped, 3), Html(_details, 2)),
        ),
    ),
    sections=(
        Section(
            "Tune the model itself",
            "The view above trains one layer on top of distilgpt2. Here its last block is trained "
            "with LoRA, under the settings above, so that you can read what it then writes.",
            View(
                PAPER.experiment("train"),
                (Plot(_losses, 3), Plot(lambda result: _accuracy(result, 280), 2)),
                _say_trained,
                more=(Html(_samples, 2), Html(_most_dropped)),
                verb="Train",
            ),
            ("dataset", "steps", "ask"),
        ),
    ),
    evidence=(Plot(_by_noise), Plot(_gains)),
    measure="held-out accuracy with no flipped labels",
    card=_CARD,
)
