"""Which columns of a table of questions hold the passage, the question, its choices and answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import fmean
from string import ascii_uppercase

from backend.core.contract.errors import InputError
from backend.core.data.reading import Table, headers, roles
from backend.core.data.reading.formats import Grid, blank
from backend.engines.npsq.settings import NpsqQuizSettings

_QUESTION = (
    *("question", "stem", "question stem", "question text", "prompt", "query", "q", "input"),
    *("text", "goal", "sentence"),
)
_CHOICES = ("choices", "options", "endings", "answer choices", "answers", "candidates")
_MARKED = ("mc1 targets", "target scores")  # choices that each say whether they are right
_ANSWER = (
    *("answer", "answerKey", "answer key", "correct answer", "correct", "correct option"),
    *("answer index", "answer idx", "label", "gold", "key", "target", "solution"),
    *("best answer", "right answer", "correct choice", "cop"),
)
_ONE_CHOICE = re.compile(
    r"(?:(?:choice|option|opt|op|answer|ans|ending|sol)[\W_]*)?([a-z]|\d\d?)\)?", re.IGNORECASE
)
_WRONG = re.compile(r"(?:distractor|(?:incorrect|wrong)(?:answer|choice|option)?)s?(?:\d+|[a-z])?")
_KEY = re.compile(r"\(?[A-Ja-j](?:[.)]?|\) .+)")
KNOWN = (*_QUESTION, *_CHOICES, *_ANSWER, *roles.PASSAGE, "id")


@dataclass(frozen=True)
class QuizColumns:
    """The columns for each role. A role that was not found has none.

    `question` ends in the question's own column, after those of any passage. With `apart`, the
    choices are only the wrong ones, and the answer is the text of the right one.
    """

    question: list[str]
    choices: list[str]
    answer: str
    apart: bool = False
    story: bool = False


def find(table: Table, settings: NpsqQuizSettings) -> QuizColumns:
    """Take the columns that the settings name, and find the others by their names."""
    story = not settings.question_column and {"ctx_a", "endings"} <= set(table.columns)
    if story:
        question = ["ctx_a"]
    elif settings.question_column.strip():
        question = roles.parts(table, settings.question_column.strip())
    elif own := table.find("", _QUESTION):
        question = [*filter(None, [table.find("", roles.PASSAGE)]), own]
    else:
        question = []
    answer = table.find(settings.answer_column, _ANSWER) or ""
    taken = {*question, answer}
    if named := [name for name in roles.split(settings.choice_columns) if name]:
        choices = [str(table.find(name)) for name in named]
    elif question and any(isinstance(c, dict) and "stem" in c for c in table.columns[question[-1]]):
        choices = question[-1:]  # ARC's questions hold their choices
    elif marked := table.find("", _MARKED):
        choices = [marked]
    else:
        choices = _choice_columns(table, taken)
    if not settings.answer_column and headers.keys(choices) & headers.keys(_MARKED):
        answer = choices[0]
    apart = bool(choices) and all(map(_is_wrong, choices))
    return QuizColumns(question, choices, answer, apart, story)


def check(table: Table, found: QuizColumns) -> None:
    """Refuse a table in which a role has no column."""
    for what, column in (("question", found.question), ("answer", found.answer)):
        if not column:
            raise InputError(
                f"No column is called {what}. Set {what.title()} column ({what}_column) to one of "
                f"{table.listing()}. With no header, each row needs a question, its choices, and "
                "then its answer; if that is no letter, switch on No header (no_header). A quiz "
                "in plain text must be in Moodle's Aiken or GIFT format."
            )
    if not found.choices:
        raise InputError(
            "The choices were not found. Give one column called choices, or columns called A, B, "
            f"C, …; or set Choice columns (choice_columns) to some of {table.listing()}."
        )


def _is_wrong(name: str) -> bool:
    return bool(_WRONG.fullmatch(headers.loosely(name)))


def _choice_columns(table: Table, taken: set[str]) -> list[str]:
    """Find one column of lists, a column for each choice, or the columns of the wrong choices."""
    if (single := table.find("", _CHOICES)) and single not in taken:
        return [single]
    spare = [name for name in table.columns if name not in taken]
    marked = {
        found[1].upper().lstrip("0") or "0": name
        for name in spare
        if (found := _ONE_CHOICE.fullmatch(name.replace("(", "")))
    }
    for name in table.twins:  # the first of several columns that are all called option
        if name.casefold() in ("choice", "option"):
            marked["1"] = name
    # Only an unbroken series counts: a stray column called n is no choice.
    series = (ascii_uppercase, map(str, range(99)), map(str, range(1, 99)))
    marks = max((list(takewhile(marked.__contains__, each)) for each in series), key=len)
    return [marked[mark] for mark in marks] if len(marks) > 1 else list(filter(_is_wrong, spare))


def unheaded(rows: Grid, surely: bool) -> list[str] | None:
    """Name the columns of rows with no header: a question, its choices and the answer.

    A number, a topic or a passage may come first, and remarks after a lettered answer.
    """
    rows = rows[:50]
    width = max(map(len, rows))
    lettered = [i for i in range(3, width) if 2 * sum(map(_is_key, _cells(rows, i))) > len(rows)]
    if not surely:
        named = len(headers.keys(map(str, rows[0])) & headers.keys(KNOWN))
        first = headers.loosely(str(rows[0][0])) in headers.keys(KNOWN)
        if not lettered or not _is_key(_cells(rows, lettered[-1])[0]) or first or named > 1:
            return None
    answer = lettered[-1] if lettered else width - 1
    if answer < 3:
        return None
    names: list[str] = []
    while len(names) + 3 < answer and (name := _leading(rows, len(names))):
        names.append(name)
    choices = ascii_uppercase[: answer - len(names) - 1]
    return [
        *names,
        "question",
        *choices,
        "answer",
        *(f"column {i + 1}" for i in range(answer + 1, width)),
    ]


def _cells(rows: Grid, i: int) -> list[str]:
    return ["" if i >= len(row) or blank(row[i]) else str(row[i]).strip() for row in rows]


def _is_key(cell: str) -> bool:
    return bool(_KEY.fullmatch(cell))


def _asks(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(re.search(r"[?？:]$|__|\.\.\.|…", cell)) for cell in cells) >= len(cells)


def _leading(rows: Grid, i: int) -> str:
    """The name of a column that stands before the question, or nothing if it is the question."""
    here, after, beyond = (_cells(rows, i + step) for step in range(3))
    words, next_words, later_words = (
        fmean(len(c.split()) for c in cells) for cells in (here, after, beyond)
    )
    if all(re.fullmatch(r"(?:[^\W\d]{0,8}[-_# ]?\d+[.)]?)?", cell) for cell in here):
        return f"column {i + 1}"
    if _asks(here):
        return ""
    question_follows = _asks(after) and not _asks(beyond)
    if words > 5:
        return "passage" if question_follows else ""
    topic = len(set(here)) <= len(here) / 2 or next_words > 2 * max(words, later_words)
    return f"column {i + 1}" if question_follows or topic or _asks(beyond) else ""
