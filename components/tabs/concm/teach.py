"""`concm.teach`: a user's photos with their nearest classes, and the parts that calibrate them."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed
from backend.core.contract.rows import RowWithMethod
from backend.engines.concm.outputs import ConcmGuessRow, ConcmPhotoRow, TeachResult
from backend.engines.concm.spec import CONCM, PAPER, PLAIN
from components.draw import answers, charts
from components.draw.markup import html, join, titled
from components.draw.view import Html, Plot, View


def _photo(row: ConcmPhotoRow) -> Markup:
    alt, style = ("Test photo", "pp-tried") if row["tried"] else ("Training photo", "")
    return html('<img src="{}" alt="{}" class="{}">', row["picture"], alt, style)


def _guess(row: ConcmGuessRow) -> Markup:
    template = "<b>{}</b> {}" if row["right"] else "{} {}"
    return html(template, row["guess"], fixed(row["cosine"]))


def _guess_lines(guesses: list[ConcmGuessRow]) -> Markup:
    """A line of a table for each method that has guesses for one photo."""
    lines = []
    for method in (CONCM, PLAIN):
        if cells := [_guess(row) for row in guesses if row["method"] == method]:
            lines.append(
                html('<tr><th scope="row">{}</th><td>{}</td></tr>', method, join(cells, " · "))
            )
    return join(lines)


def _nearest_classes(result: TeachResult) -> Markup:
    """Each added class's photos, above the classes that lie nearest its test photo."""
    photos, guesses = result.tables["photos"], result.tables["guesses"]
    body = join(
        html(
            '<p class="pp-label">{}</p><div class="pp-photos">{}</div>'
            '<table class="pp-list pp-answers"><tbody>{}</tbody></table>',
            name,
            join(_photo(row) for row in photos if row["class"] == name),
            _guess_lines([row for row in guesses if row["photo"] == i]),
        )
        for i, name in enumerate(dict.fromkeys(row["class"] for row in photos))
    )
    title = Markup(
        "Nearest classes, by cosine<small>The framed photo is held out as the test.</small>"
    )
    return titled(title, body + answers.files(result.tables.get("files", [])))


def _part_attention(result: TeachResult) -> Figure:
    title = "The calibration's attention to attributes"
    if "parts" not in result.tables:
        return charts.awaited(title, 200)
    rows = result.tables["parts"]
    if len(rows) == 1:  # the photos alone
        why = "No attributes are given,<br>so the prototype is the photos' mean."
        return charts.awaited(title, 200, why)
    weights = {row["part"]: row["weight"] for row in rows}
    return charts.method_bars(
        title,
        [RowWithMethod(method=part) for part in weights],
        {rows[0]["part"]: charts.PAPER},
        lambda bar: weights[bar["method"]],
        "attention",
    )


def _say(result: TeachResult) -> Markup:
    if not (guesses := result.tables["guesses"]):
        return html("Looking at the photos.")
    if (classes := result.metrics["classes"]) > 1:
        return html(
            "Choosing among the sixty base classes and the {} new ones, ConCM gets <b>{} of the "
            "{}</b> framed test photos right.",
            classes,
            result.metrics["right"],
            classes,
        )
    verdict = "rightly assigns" if guesses[0]["right"] else "wrongly assigns"
    return html(
        "Choosing among the sixty base classes and the new one, ConCM {} the framed test photo to "
        "{}<b>“{}”</b>.",
        verdict,
        "" if guesses[0]["right"] else "the base class ",
        guesses[0]["guess"],
    )


VIEW = View(
    PAPER.experiment("teach"),
    (Html(_nearest_classes, 3), Plot(_part_attention, 2)),
    _say,
    verb="Teach",
)
