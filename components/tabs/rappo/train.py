"""`rappo.train`: the losses while distilgpt2 is tuned, and how the model then writes."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import percent
from backend.engines.rappo.outputs import RappoSampleRow, TrainResult
from backend.engines.rappo.spec import PAPER
from components.draw import answers, charts
from components.draw.markup import html, join, scale_key, tint, titled
from components.draw.view import Html, Plot, View
from components.tabs.rappo import comparison
from components.tabs.rappo.comparison import COLOURS


def _losses(result: TrainResult) -> Figure:
    rows = result.tables["curve"]
    first_step = len(rows) <= len(COLOURS)  # a line of one point is invisible without its dot
    return charts.figure(
        "Loss on each batch, before dropping",
        charts.method_lines(rows, COLOURS, lambda row: (row["step"], row["loss"]), first_step),
        360,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis={"title": "DPO loss"},
    )


def _most_dropped(result: TrainResult) -> Markup:
    return comparison.most_dropped(result.tables.get("dropped", []))


def _sample_line(row: RappoSampleRow) -> Markup:
    colour = charts.GOOD if row["positive"] > 0.5 else charts.PURPLE
    background = tint(colour, abs(row["positive"] - 0.5))
    text = row["text"] if row["text"].strip() else answers.written(row["text"])
    return html('<p style="background:{}">…{}</p>', background, text)


def _samples(result: TrainResult) -> Markup:
    """Each model's continuations side by side, coloured by their sentiment."""
    if "samples" not in result.tables:
        return answers.awaited("How it writes")
    rows = result.tables["samples"]
    mean_sentiment = {
        "Untrained": result.metrics["untrained_positive"],
        "DPO": result.metrics["dpo_positive"],
        "RAPPO": result.metrics["rappo_positive"],
    }
    columns = join(
        html(
            '<div><p class="pp-label"><b>{}</b>: {} positive</p><div class="pp-lines" '
            'tabindex="0">{}</div></div>',
            name,
            percent(positive),
            join(_sample_line(row) for row in rows if row["method"] == name),
        )
        for name, positive in mean_sentiment.items()
    )
    key = scale_key(
        "negative",
        "positive, by a sentiment model",
        tint(charts.PURPLE, 0.5),
        "transparent",
        tint(charts.GOOD, 0.5),
    )
    downloads = answers.files(result.tables.get("files", []))
    body = html('<div class="pp-pair">{}</div>{}{}', columns, key, downloads)
    return titled(f"How it continues “{rows[0]['prompt']}”", body)


def _say(result: TrainResult) -> Markup:
    if "dpo" not in result.metrics:
        return html("The four methods are training on the same batches.")
    return html(
        "RAPPO gets <b>{}</b> of the held-out pairs right, and DPO <b>{}</b>. With so few pairs "
        "and steps, a gap of under ten points may well be luck.",
        percent(result.metrics["rappo"]),
        percent(result.metrics["dpo"]),
    )


VIEW = View(
    PAPER.experiment("train"),
    (Html(comparison.batch, 5), Plot(_losses, 3)),
    _say,
    under=(Plot(comparison.accuracy, 2), Html(_most_dropped, 3)),
    more=(Html(_samples),),
    verb="Train",
)
