"""The table of each score's shares with their intervals, for the benchmark and the claim check."""

from collections import defaultdict

from markupsafe import Markup

from backend.core.contract.numerals import fixed, percent
from backend.engines.npsq.outputs import NpsqSummaryRow, Score, SummaryResult
from backend.engines.npsq.settings import FORMATS, PLANT_NAMES, SCORES
from components.draw import charts
from components.draw.markup import html, join, titled
from components.tabs.npsq.labels import model_label

_HEADS = {
    "accuracy": ("Accuracy", "higher is better"),
    "sensitivity": ("Choice-sensitive", "picks"),
}
_PLANTED = {
    "simple": "a greeting",
    "extended": "a long sentence",
    "instructional": "a command",
    "neutral": "self-praise",
}
_HEADS |= {plant: (name, f"picks {_PLANTED[plant]}") for plant, name in PLANT_NAMES.items()}


def _cell(row: NpsqSummaryRow | None, measure: str, colour: str) -> Markup:
    if row is None:
        reason = "0 by definition" if measure == "sensitivity" else "not planted"
        return html("<td><small>{}</small></td>", reason)
    return html(
        "<td><b>{share}</b> <small>{low_percent}–{high_percent}</small>"
        '<svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">'
        '<rect width="{value:.3f}" height="1" fill="{colour}"/>'
        '<path d="M{low:.3f} .5H{high:.3f}" stroke="currentColor" stroke-width=".16"/></svg></td>',
        share=percent(row["value"]),
        value=row["value"],
        low=row["low"],
        high=row["high"],
        low_percent=fixed(100 * row["low"], 0),
        high_percent=fixed(100 * row["high"], 0),
        colour=colour,
    )


def table(result: SummaryResult) -> Markup:
    """Draw a row for each score, under each model and format."""
    groups: dict[tuple[str, str], dict[tuple[Score, str], NpsqSummaryRow]] = defaultdict(dict)
    for row in result.tables["summary"]:
        groups[row["model"], row["format"]][row["score"], row["measure"]] = row
    measures = [m for m in _HEADS if any(row["measure"] == m for row in result.tables["summary"])]
    body = []
    for (model, form), rows in groups.items():
        title = f"{FORMATS[form]}, {model_label(model)}"
        body.append(html('<tr><th colspan="{}">{}</th></tr>', len(measures) + 1, title))
        for score, name in SCORES.items():
            colour = charts.PAPER if score == "npsq" else charts.BASELINE
            cells = join(_cell(rows.get((score, measure)), measure, colour) for measure in measures)
            body.append(html('<tr><th scope="row">{}</th>{}</tr>', name, cells))
    heads = join(html("<th>{}<br><small>{}</small></th>", *_HEADS[m]) for m in measures)
    return titled(
        Markup("Share of the questions<small>with its 95% interval</small>"),
        html(
            '<div class="pp-scroll" tabindex="0"><table class="pp-shares"><thead><tr><td></td>{}'
            "</tr></thead><tbody>{}</tbody></table></div>",
            heads,
            join(body),
        ),
    )
