"""Generated text with its judge's score, as `rappo.train` and `rappo.claim` both show it."""

import math
from collections.abc import Sequence
from statistics import fmean

from markupsafe import Markup

from backend.core.contract.numerals import fixed, percent
from backend.engines.rappo.outputs import RappoSampleRow
from components.draw import answers, charts
from components.draw.markup import html, join, scale_key, tint


def _line(row: RappoSampleRow, with_prompt: bool) -> Markup:
    colour = charts.GOOD if row["positive"] > 0.5 else charts.PURPLE
    return html(
        '<p style="background:{}"><span>{}{}</span><b>{}</b></p>',
        tint(colour, abs(row["positive"] - 0.5)),
        html("<em>{}</em>", row["prompt"]) if with_prompt else "…",
        row["text"] if row["text"].strip() else answers.written(row["text"]),
        percent(row["positive"]),
    )


def _column(rows: Sequence[RappoSampleRow], with_prompts: bool) -> Markup:
    summary = f"{percent(fmean(row['positive'] for row in rows))} positive"
    if "surprisal" in rows[0]:
        summary += f", perplexity {fixed(math.exp(fmean(row['surprisal'] for row in rows)), 0)}"
    return html(
        '<div><p class="pp-label"><b>{}</b>: {}</p><div class="pp-lines" tabindex="0">{}</div>'
        "</div>",
        rows[0]["method"],
        summary,
        join(_line(row, with_prompts) for row in rows),
    )


def side_by_side(rows: Sequence[RappoSampleRow], with_prompts: bool = False) -> Markup:
    """A column of each model's continuations, coloured and scored by their sentiment."""
    columns = join(
        _column([row for row in rows if row["method"] == name], with_prompts)
        for name in dict.fromkeys(row["method"] for row in rows)
    )
    key = scale_key(
        "negative",
        "positive, by a sentiment model",
        tint(charts.PURPLE, 0.5),
        "transparent",
        tint(charts.GOOD, 0.5),
    )
    return html(
        '<div class="pp-pair">{}</div>{}<p class="pp-small">Perplexity is the untrained '
        "model's surprise at the text. It rises as a model gives up fluency for praise.</p>",
        columns,
        key,
    )
