"""Tuning the model itself, and how it then writes."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.rappo.spec import PAPER
from components.draw import answers, charts
from components.draw.charts import column
from components.draw.markup import html, join, scale_key, tint, titled
from components.draw.view import Html, Plot, View, number
from components.tabs.rappo import opening
from components.tabs.rappo.opening import COLOURS


def _losses(result: Result) -> Figure:
    rows = result.tables["curve"]
    lines = charts.lines(rows, COLOURS, "step", "loss", dots=len(rows) <= len(COLOURS))
    return charts.figure(
        "Loss on each batch, before dropping",
        lines,
        360,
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
    body = html(
        '<div class="pp-pair">{}</div>{}{}',
        join(columns),
        key,
        answers.files(result.tables.get("files", [])),
    )
    return titled(f"How it continues “{rows[0]['prompt']}”", body)


def _say_trained(result: Result) -> Markup:
    if "dpo" not in result.metrics:
        return html("The four are training on the same batches.")
    return html(
        "RAPPO gets <b>{:.0%}</b> of the held-out pairs right, and DPO <b>{:.0%}</b>. With so few "
        "pairs and steps, a gap of under ten points may well be luck.",
        *(number(result, name) for name in ("rappo", "dpo")),
    )


VIEW = View(
    PAPER.experiment("train"),
    (Html(opening.batch, 5), Plot(_losses, 3)),
    _say_trained,
    under=(Plot(opening.accuracy, 2), Html(opening.most_dropped, 3)),
    more=(Html(_samples),),
    verb="Train",
)
