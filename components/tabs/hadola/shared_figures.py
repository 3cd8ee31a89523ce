"""The pictures and the sentence that several of HaDola's views show."""

import base64
import io
from collections.abc import Sequence

import png
from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import percent
from backend.engines.hadola.findings import ALL, HADOLA, PLAIN, SEED, SFT, THIRDS, THIRDS_BY_ANSWER
from backend.engines.hadola.outputs import (
    ClaimResult,
    HadolaItemRow,
    HadolaOpinionRow,
    RunResult,
    TrainResult,
)
from components.draw import answers, charts
from components.draw.markup import html, join, titled

COLOURS = {
    HADOLA: charts.PAPER,
    PLAIN: charts.BASELINE,
    SEED: charts.PURPLE,
    SFT: charts.BAD,
    ALL: charts.REFERENCE,
}
_LEAST_SHARE_SHOWN = 0.04  # that somebody must give an answer for it to be listed


def digit_url(pixels: Sequence[int]) -> str:
    """Encode a digit as the `src` of an image."""
    # Pillow has no build for the browser, where the static edition draws this.
    png.Writer(8, 8).write_array(file := io.BytesIO(), [255 - 15 * ink for ink in pixels])
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def fates(result: RunResult) -> Figure:
    """Draw what became of each round's items, as stacked bars."""
    rows = result.tables["funnel"]
    rounds = [row["round"] for row in rows]
    bars = [
        charts.columns("Kept", charts.GOOD, rounds, [row["kept_right"] for row in rows]),
        charts.columns("Kept, but wrong", charts.BAD, rounds, [row["kept_wrong"] for row in rows]),
        charts.columns(
            "Stopped by the trigger", charts.PURPLE, rounds, [row["triggered"] for row in rows]
        ),
        charts.columns(
            "Outside the window", "rgba(139,146,156,0.5)", rounds, [row["outside"] for row in rows]
        ),
    ]
    return charts.figure(
        "Each round's items",
        bars,
        320,
        xaxis={"title": "round"},
        yaxis={"title": "items"},
        barmode="stack",
        legend={"traceorder": "normal"},
    )


def calibration(result: RunResult | ClaimResult) -> Figure:
    """Draw each model's confidence against the weight that annotators give to its answers."""
    diagonal = charts.line("", charts.REFERENCE, [0, 1], [0, 1], "dot") | {"showlegend": False}
    title = "Calibration: as sure as people are?"
    if not (rows := result.tables.get("calibration")):
        return charts.awaited(title, 320, "This result has none yet.")
    lines = charts.method_lines(rows, COLOURS, lambda row: (row["model"], row["people"]), dots=True)
    return charts.figure(
        title,
        [diagonal, *lines],
        320,
        xaxis={"title": "the model's confidence", "tickformat": ".0%"},
        yaxis={"title": "annotators' weight on its answer", "tickformat": ".0%"},
    )


def thirds(result: TrainResult | ClaimResult) -> Figure:
    """Draw the accuracy after plain fine-tuning on each third, for both ways of ranking."""
    title = "What sure and doubtful items teach"
    if not (values := {row["method"]: row["value"] for row in result.tables.get("thirds", [])}):
        return charts.awaited(title, 320, "This result has none yet.")
    places = ["surest", "middle", "most doubtful"]
    lines = [
        charts.line(legend, colour, places, [values[name] for name in names], dash, dots=True)
        for legend, colour, dash, names in (
            ("Ranked among all items", charts.PAPER, "solid", THIRDS),
            ("Ranked among those with one answer", charts.REFERENCE, "dot", THIRDS_BY_ANSWER),
        )
    ]
    return charts.figure(
        title,
        lines,
        320,
        xaxis={"title": "the third that is trained on"},
        yaxis={"title": "HU-accuracy on all test items", "tickformat": ".1%"},
    )


def _item(item: HadolaItemRow) -> Markup:
    if "text" in item:
        return html("<b>{}</b>", item["text"])
    url = digit_url(item["pixels"]) if "pixels" in item else item["picture"]
    return html('<img src="{}" alt="The item">', url)


def _share_cell(row: HadolaOpinionRow) -> Markup:
    return html(
        '<td><i style="width:{:.0%};background:{}"></i>{}</td>',
        0.45 * row["share"],
        COLOURS.get(row["method"], charts.GOOD),
        percent(row["share"]),
    )


def opinions(result: RunResult) -> Markup:
    """Show one item, with the annotators' and each model's distribution over its answers."""
    if not (rows := result.tables.get("opinions")):
        return answers.awaited("One item")
    (item,) = result.tables["item"]
    by_answer: dict[str, list[HadolaOpinionRow]] = {}
    for row in rows:
        by_answer.setdefault(row["answer"], []).append(row)
    lines = (
        html('<tr><th scope="row">{}</th>{}</tr>', answer, join(map(_share_cell, cells)))
        for answer, cells in by_answer.items()
        if any(cell["share"] > _LEAST_SHARE_SHOWN for cell in cells)
    )
    methods = dict.fromkeys(row["method"] for row in rows)
    table = html(
        '<div class="pp-item">{}<span class="pp-small">{}</span></div>'
        '<table class="pp-list pp-opinions"><thead><tr><td></td>{}</tr></thead>'
        "<tbody>{}</tbody></table>{}",
        _item(item),
        f"{item['tier']} human uncertainty" if "tier" in item else "yours",
        join(html("<th>{}</th>", name) for name in methods),
        join(lines),
        answers.files(result.tables.get("files", [])),
    )
    return titled("One item: who answers what", table)


def scores(result: RunResult) -> Markup:
    """State the final accuracies so far, and what they mean."""
    metrics = result.metrics
    sentence = html("HaDola then scores <b>{}</b>", percent(metrics["hadola_accuracy"], 1))
    if "seed_accuracy" in metrics:
        sentence += html(
            ", against {} from people's labels alone and {} from plain self-training",
            percent(metrics["seed_accuracy"], 1),
            percent(metrics["plain_accuracy"], 1),
        )
    return sentence + ". That is HU-accuracy, which weighs each answer by people's confidence."


def say(result: RunResult) -> Markup:
    """State what the gates keep, and the scores."""
    metrics = result.metrics
    sentence = html("The gates keep <b>{}</b> of the model's labels. ", percent(metrics["kept"]))
    if metrics["kept_right"] is not None and metrics["dropped_right"] is not None:
        sentence += html(
            "Of those {} are right, and of the rest {}. ",
            percent(metrics["kept_right"]),
            percent(metrics["dropped_right"]),
        )
    return sentence + scores(result)
