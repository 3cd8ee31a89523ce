"""`concm.teach`: a user's photos with their nearest classes, and the parts that calibrate them."""

import json
from collections.abc import Iterable, Sequence

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed
from backend.core.contract.rows import RowWithMethod
from backend.engines.concm.findings import CONCM, PLAIN
from backend.engines.concm.outputs import (
    ConcmClassifiedRow,
    ConcmGuessRow,
    ConcmPhotoRow,
    ConcmSeparateRow,
    TeachResult,
)
from backend.engines.concm.spec import PAPER
from components.draw import answers, charts
from components.draw.markup import html, join, titled
from components.draw.view import Html, Plot, View

Guess = ConcmGuessRow | ConcmClassifiedRow


def _to_classify(result: TeachResult) -> list[str]:
    """The names in the setting `classify`, which a result of the first release lacks."""
    cells = str(result.settings.get("classify", "")).split(",")
    return [cell.strip() for cell in cells if cell.strip()]


def _switch(picture: Markup, label: str, classify: list[str]) -> Markup:
    """A photo as a button that changes which photos are only classified."""
    values = json.dumps({"classify": ", ".join(classify)})
    return html(
        '<button data-set="{}" title="{}" aria-label="{}">{}</button>',
        values,
        label,
        label,
        picture,
    )


def _photo(row: ConcmPhotoRow, classify: list[str]) -> Markup:
    alt, style = ("Test photo", "pp-tried") if row["tried"] else ("Training photo", "")
    picture = html('<img src="{}" alt="{}" class="{}">', row["picture"], alt, style)
    if "file" not in row:
        return picture
    return _switch(picture, f"{alt} {row['file']}: only classify it", [*classify, row["file"]])


def _separate_photo(row: ConcmSeparateRow, classify: list[str]) -> Markup:
    picture = html('<img src="{}" alt="Photo to classify">', row["picture"])
    if row["file"] not in classify:
        return picture
    others = [name for name in classify if name != row["file"]]
    return _switch(picture, f"{row['file']}: teach with it", others)


def _guess(row: Guess) -> Markup:
    template = "<b>{}</b> {}" if row.get("right") else "{} {}"
    return html(template, row["guess"], fixed(row["cosine"]))


def _block(label: str, photos: Iterable[Markup], guesses: Sequence[Guess]) -> Markup:
    """Some photos, above a line for each method that has guesses for one of them."""
    lines = [
        html('<tr><th scope="row">{}</th><td>{}</td></tr>', method, join(cells, " · "))
        for method in (CONCM, PLAIN)
        if (cells := [_guess(row) for row in guesses if row["method"] == method])
    ]
    return html(
        '<p class="pp-label">{}</p><div class="pp-photos">{}</div>'
        '<table class="pp-list pp-answers"><tbody>{}</tbody></table>',
        label,
        join(photos),
        join(lines),
    )


def _nearest_classes(result: TeachResult) -> Markup:
    """Each added class's photos and each separate photo, above the classes that lie nearest."""
    tables, classify = result.tables, _to_classify(result)
    blocks = [
        _block(
            name,
            (_photo(row, classify) for row in tables["photos"] if row["class"] == name),
            [row for row in tables["guesses"] if row["photo"] == i],
        )
        for i, name in enumerate(dict.fromkeys(row["class"] for row in tables["photos"]))
    ]
    blocks += [
        _block(
            f"To classify: {photo['file']}",
            [_separate_photo(photo, classify)],
            [row for row in tables.get("classified", []) if row["photo"] == i],
        )
        for i, photo in enumerate(tables.get("separate", []))
    ]
    hint = "The framed photo is held out as the test, and its own class is in bold."
    if any("file" in row for row in tables["photos"]):
        hint += " Click a photo of something else to have it only classified."
    title = html("Nearest classes, by cosine<small>{}</small>", hint)
    return titled(title, join(blocks) + answers.files(tables.get("files", [])))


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


def _first_guesses(guesses: list[ConcmGuessRow], method: str) -> list[ConcmGuessRow]:
    """A method's answer for each test photo."""
    nearest_last = (row for row in reversed(guesses) if row["method"] == method)
    return list({row["photo"]: row for row in nearest_last}.values())


def _say_test(result: TeachResult) -> Markup:
    guesses = result.tables["guesses"]
    plain_right = sum(row["right"] for row in _first_guesses(guesses, PLAIN))
    if (classes := result.metrics["classes"]) > 1:
        return html(
            "Choosing among the sixty base classes and the {} new ones, ConCM gets <b>{} of the "
            "{}</b> framed test photos right.{}",
            classes,
            result.metrics["right"],
            classes,
            "" if plain_right == result.metrics["right"] else f" {PLAIN} get {plain_right}.",
        )
    opening = "Choosing among the sixty base classes and the new one, ConCM"
    if guesses[0]["right"]:
        template = "{} rightly assigns the framed test photo to <b>“{}”</b>."
        return html(template, opening, guesses[0]["guess"])
    first = result.tables["photos"][0]
    advice = f" If that photo is not of “{first['class']}”, click it to have it only classified."
    return html(
        "{} wrongly assigns the framed test photo to the base class <b>“{}”</b>.{}{}",
        opening,
        guesses[0]["guess"],
        f" {PLAIN} get it right." if plain_right else "",
        advice if "file" in first else "",
    )


def _say_classified(result: TeachResult) -> Markup:
    separate = result.tables.get("separate", [])
    if len(separate) > 1:
        return html(" Its answers for the {} separate photos are under each.", len(separate))
    return join(
        html(
            " ConCM takes the separate photo for the {} class <b>“{}”</b>.",
            "new" if row["taught"] else "base",
            row["guess"],
        )
        for row in result.tables.get("classified", [])[:1]
    )


def _say(result: TeachResult) -> Markup:
    if not result.tables["guesses"]:
        return html("Looking at the photos.")
    return _say_test(result) + _say_classified(result)


VIEW = View(
    PAPER.experiment("teach"),
    (Html(_nearest_classes, 3), Plot(_part_attention, 2)),
    _say,
    verb="Teach",
)
