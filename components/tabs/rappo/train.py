"""`rappo.train`: the losses while distilgpt2 is tuned, and how the model then writes."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import percent
from backend.engines.rappo.outputs import TrainResult
from backend.engines.rappo.spec import PAPER
from components.draw import answers, charts
from components.draw.markup import html, titled
from components.draw.view import Html, Plot, View
from components.tabs.rappo import comparison, samples
from components.tabs.rappo.comparison import COLOURS


def _losses(result: TrainResult) -> Figure:
    rows = result.tables["curve"]
    first_step = all(row["step"] == 1 for row in rows)  # a line of one point needs its dot
    return charts.figure(
        "Loss on each batch, before dropping",
        charts.method_lines(rows, COLOURS, lambda row: (row["step"], row["loss"]), first_step),
        360,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis={"title": f"{comparison.loss_name(result)} loss"},
    )


def _most_dropped(result: TrainResult) -> Markup:
    return comparison.most_dropped(result.tables.get("dropped", []))


def _samples(result: TrainResult) -> Markup:
    """Each model's continuations side by side, coloured by their sentiment."""
    if "samples" not in result.tables:
        return answers.awaited("How it writes")
    rows = result.tables["samples"]
    body = samples.side_by_side(rows) + answers.files(result.tables.get("files", []))
    return titled(f"How it continues “{rows[0]['prompt']}”", body)


def _say(result: TrainResult) -> Markup:
    if "dpo" not in result.metrics:
        return html("The four methods are training on the same batches.")
    return html(
        "RAPPO gets <b>{}</b> of the held-out pairs right, and {} <b>{}</b>. With so few pairs "
        "and steps, a gap of under ten points may well be luck.",
        percent(result.metrics["rappo"]),
        comparison.loss_name(result),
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
