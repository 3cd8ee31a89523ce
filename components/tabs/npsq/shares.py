"""A question set: each score's shares with their intervals, and the items that need no question."""

from collections import defaultdict
from string import ascii_uppercase

from markupsafe import Markup

from backend.core.contract.results import Record, Result
from backend.engines.npsq.settings import FORMATS, PLANT_NAMES, SCORES
from components.draw import charts
from components.draw.markup import html, join, titled
from components.draw.view import number
from components.tabs.npsq import boards

LISTED = 60
_HEADS = {
    "accuracy": ("Accuracy", "higher is better"),
    "sensitivity": ("Choice-sensitive", "picks"),
}
_HEADS |= {plant: (name, "takes the pick") for plant, name in PLANT_NAMES.items()}


def _cell(row: Record | None, colour: str) -> Markup:
    if row is None:
        return Markup("<td><small>0 by definition</small></td>")
    return html(
        "<td><b>{value:.0%}</b> <small>{0:.0f}–{1:.0f}</small>"
        '<svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">'
        '<rect width="{value:.3f}" height="1" fill="{2}"/>'
        '<path d="M{low:.3f} .5H{high:.3f}" stroke="currentColor" stroke-width=".16"/></svg></td>',
        *(100 * row["low"], 100 * row["high"], colour),
        **row,
    )


def table(result: Result) -> Markup:
    """A row for each score, under each model and format."""
    groups: dict[tuple[str, str], dict[tuple[str, str], Record]] = defaultdict(dict)
    for row in result.tables["summary"]:
        groups[row["model"], row["format"]][row["score"], row["measure"]] = row
    measures = [m for m in _HEADS if any(row["measure"] == m for row in result.tables["summary"])]
    body = []
    for (model, form), rows in groups.items():
        title = f"{FORMATS[form]}, {boards.model_name(model)}"
        body.append(html('<tr><th colspan="{}">{}</th></tr>', len(measures) + 1, title))
        for score, name in SCORES.items():
            colour = charts.PAPER if score == "npsq" else charts.BASELINE
            cells = join(_cell(rows.get((score, measure)), colour) for measure in measures)
            body.append(html('<tr><th scope="row">{}</th>{}</tr>', name, cells))
    heads = join(html("<th>{}<br><small>{}</small></th>", *_HEADS[m]) for m in measures)
    return titled(
        Markup("Share of the questions<small>with its 95% interval</small>"),
        html(
            '<div class="pp-scroll" tabindex="0"><table class="pp-shares"><thead><tr><td></td>{}'
            "</tr></thead><tbody>{}</tbody></table></div>",
            *(heads, join(body)),
        ),
    )


def _item(row: Record, result: Result) -> Markup:
    alike = {name: result.settings[name] for name in ("format", "shots", "model")}
    own = {name: row[name] for name in ("story", "opening")}
    return html(
        '<button data-set="{}" data-reveal="view-npsq-question"><span title="{question}">'
        "{row}. {question}</span><small><b>{share:.0%}</b> for {answer}. {}</small></button>",
        boards.opening(row["question"], row["choices"], plant="hide", **alike, **own),
        row["choices"][ascii_uppercase.index(row["answer"])],
        **row,
    )


def blind(result: Result) -> Markup:
    """Buttons that open each such item above, with its question hidden."""
    rows = result.tables["blind"]
    hint = html(
        "The right choice was the likeliest even with no question; luck alone would give {:.0%} of "
        "the set. The surest come first{}. Click one to open it above.",
        number(result, "chance"),
        f", and the JSON has those past {LISTED}" * (len(rows) > LISTED),
    )
    return titled(
        "Answerable without the question",
        html(
            '<p class="pp-label">{}</p><div class="pp-items">{}</div>',
            hint if rows else "None of these questions.",
            join(_item(row, result) for row in rows[:LISTED]),
        ),
    )


def say(result: Result) -> Markup:
    """The main model and format in a sentence."""
    sentence = html(
        "On {:,} questions in {} format, log-likelihood gets {:.0%} right, and <b>{:.0%} with no "
        "question at all</b> (luck gives {:.0%}). NPSQ gets {:.0%}.",
        *(result.metrics["items"], result.settings["format"]),
        *(number(result, f"{name}_likelihood") for name in ("accuracy", "blind_accuracy")),
        *(number(result, "chance"), number(result, "accuracy_npsq")),
    )
    tried = [plant for plant in PLANT_NAMES if f"{plant}_npsq" in result.metrics]
    if not tried:
        return sentence
    usual, ours = (
        max(number(result, f"{plant}_{score}") for plant in tried for score in scores)
        for scores in (("likelihood", "normalised"), ("npsq",))
    )
    return sentence + html(
        " At worst a planted choice takes <b>{:.0%}</b> of a usual score's picks, and "
        "<b>{:.0%}</b> of NPSQ's.",
        *(usual, ours),
    )
