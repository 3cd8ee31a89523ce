"""What the tabs that train a model share: its answers to a question, and its files."""

from collections.abc import Sequence

from markupsafe import Markup

from backend.core.contract.results import TypedResult
from backend.core.contract.rows import AnswerRow, AnswerTables, ClassifierTables, FileRow
from components.draw.markup import html, join, titled

_WHITE_SPACE = str.maketrans({"\n": "↵", "\r": "↵", "\t": "⇥", " ": "␣"})


def marked_space(text: str) -> str:
    """Replace the white space at the start of a text by signs that can be seen.

    >>> marked_space("\\n 7 + 5")
    '↵␣7 + 5'
    """
    rest = text.lstrip()
    return text.removesuffix(rest).translate(_WHITE_SPACE) + rest


def written(answer: str) -> Markup:
    """Draw a model's answer so that it never looks blank."""
    if answer.strip():
        return html("{}", marked_space(answer))
    return Markup(
        '<i class="pp-small">No text: the model ended its line or its answer at once.</i>'
    )


def files(rows: Sequence[FileRow]) -> Markup:
    """A download button for each row of a result's table `files`."""
    buttons = (
        html(
            '<button class="pp-action" data-save="{}" data-base64="{}">Download {}</button>',
            row["name"],
            row["base64"],
            row["label"],
        )
        for row in rows
    )
    return html('<div class="pp-legend">{}</div>', join(buttons))


def take_away(rows: Sequence[FileRow], words: str) -> Markup:
    """A panel that says what the result's `files` hold, and offers them."""
    return titled("Download the result", html('<p class="pp-small">{}</p>{}', words, files(rows)))


def awaited(title: str) -> Markup:
    """Draw a placeholder for a picture that needs the trained model."""
    return titled(title, html('<p class="pp-small">When training is over.</p>'))


def answers(result: TypedResult[object, AnswerTables]) -> Markup:
    """Each model's likeliest answer to one prompt, once training is over."""
    return answer_table(result.tables.get("answers", []), result.tables.get("files", []))


def answer_table(rows: Sequence[AnswerRow], downloads: Sequence[FileRow]) -> Markup:
    """Draw the answers under their prompt, with a button for each trained model's file."""
    if not rows:
        return awaited("Their answers")
    marks = {True: " ✓", False: " ✗", None: ""}
    body = join(
        html(
            '<tr><th scope="row">{}</th><td>{}{}</td></tr>',
            r["method"],
            written(r["answer"]),
            marks[r.get("right")],
        )
        for r in rows
    )
    table = html(
        '<p class="pp-label">{}</p><table class="pp-list pp-answers"><tbody>{}</tbody></table>{}',
        *(rows[0]["prompt"], body, files(downloads)),
    )
    return titled("Their likeliest answers", table)


def digit(result: TypedResult[object, ClassifierTables]) -> Markup:
    """The digit that the models were asked about, and a pad on which to draw another."""
    if not (rows := result.tables.get("digit")):
        return Markup()
    cells = join(
        html('<rect x="{}" y="{}" width="1" height="1" opacity="{:.2f}"/>', i % 8, i // 8, ink / 16)
        for i, ink in enumerate(rows[0]["pixels"])
        if ink > 0
    )
    body = html(
        '<div class="pp-digit"><figure><pp-pad></pp-pad></figure><figure><svg viewBox="0 0 8 8" '
        'role="img" aria-label="The digit as the models see it">{}</svg>What the models '
        "saw</figure>"
        "</div>",
        cells,
    )
    return titled("Draw a digit", body)
