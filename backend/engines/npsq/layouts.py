"""A table of questions in any of the usual layouts, with each bad row named and passed over."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import PurePath
from string import ascii_uppercase
from typing import Any

from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted
from backend.core.contract.settings import Upload
from backend.core.data.reading import decode, read_document, roles, workbooks
from backend.core.data.reading.cells import as_text, unpacked
from backend.core.data.reading.tables import Table, is_json, is_table, read_table
from backend.engines.npsq import answer_keys, columns, moodle
from backend.engines.npsq.answer_keys import RawQuestion
from backend.engines.npsq.columns import QuizColumns
from backend.engines.npsq.method import MultipleChoiceItem
from backend.engines.npsq.settings import MAX_CHOICES, NpsqQuizSettings

_STORY = ("activity_label", "ctx_a", "ctx_b", "ctx")  # HellaSwag's columns


@dataclass(frozen=True)
class QuestionEntry:
    """A row of a set: its item, or why it has none. `index` counts from 0, `row` as the file."""

    index: int
    row: int
    item: MultipleChoiceItem
    fault: str = ""


def read(upload: Upload, settings: NpsqQuizSettings) -> tuple[list[QuestionEntry], list[str]]:
    """Return a file's entries, and notes on how it was read."""
    table = question_table(upload, settings)
    return entries(table, settings), table.notes


def question_table(upload: Upload, settings: NpsqQuizSettings) -> Table:
    """Read a table, or a quiz that is written as text, also in a Word or PDF file."""
    is_document = PurePath(upload.name).suffix.lower() in (".docx", ".pdf")
    packed = workbooks.is_workbook(upload) or upload.content.startswith(b"PAR1")
    if is_document or not (is_table(upload) or packed):
        text, notes = (read_document if is_document else decode)(upload, settings.encoding)
        if not is_json(upload, text) and (quiz := moodle.read(upload.name, text)):
            quiz.notes += notes
            return quiz
        if is_document:
            raise InputError("A quiz in a document must be in Moodle's Aiken or GIFT format.")
    named = [settings.question_column, settings.answer_column]
    return read_table(
        upload,
        settings,
        forgiving=True,
        unheaded=columns.unheaded,
        as_shown=True,
        known=[*columns.KNOWN, *named],
        nested=True,
    )


def entries(table: Table, settings: NpsqQuizSettings) -> list[QuestionEntry]:
    """Read each row's question, choices and answer, in whichever layout the table has them."""
    found = columns.find(table, settings)
    columns.check(table, found)
    table.notes.append(
        f"Questions come from {' + '.join(map(quote, found.question))}, answers from "
        f"{quote(found.answer)}, and {'wrong ' if found.apart else ''}choices from "
        f"{', '.join(map(quote, found.choices))}."
    )
    used = [*found.question, *found.choices, found.answer, *(_STORY if found.story else ())]
    table.notes += roles.unused(table, used)
    rows, faults = [], dict(table.faults)
    for i, number in enumerate(table.rows):
        try:
            rows.append(_question({name: c[i] for name, c in table.columns.items()}, found))
        except InputError as error:
            rows.append(RawQuestion("", (), [], ""))
            faults.setdefault(number, f"{str(error).capitalize()}.")
    answer_style = "zero" if found.story and settings.answers == "auto" else settings.answers
    if found.apart or found.choices == [found.answer]:
        answer_style = "text"
        table.notes.append(
            "The choices were shuffled, since their order would give the answer away."
        )
    answers = answer_keys.resolve(rows, answer_style, table.notes)
    return [
        QuestionEntry(
            i,
            number,
            MultipleChoiceItem(row.question, row.choices, index or 0, found.story),
            faults.get(number) or _fault(row, index),
        )
        for i, (number, row, index) in enumerate(zip(table.rows, rows, answers, strict=True))
    ]


def _question(cells: dict[str, Any], found: QuizColumns) -> RawQuestion:
    """Make a question of one row's cells. A passage stands on the line before it."""
    *passage, stem = (cells[name] for name in found.question)
    given = [cells[name] for name in found.choices]
    if isinstance(inner := stem, dict) and "stem" in inner:  # as ARC is published
        stem = inner["stem"]
        given = [inner.get("choices")] if found.choices == found.question[-1:] else given
    question = "\n".join(filter(None, map(_text, [*passage, stem]))) if _text(stem) else ""
    if found.choices == [found.answer]:
        return _shuffled(question, *_marked(unpacked(given[0])))
    texts, labels = _split(given[0]) if len(given) == 1 else (_trimmed(given), [])
    answer = _text(cells[found.answer])
    if found.apart:
        return _shuffled(question, answer, [text for text in map(_text, texts) if text])
    if found.story:
        start, rest = (_text(cells.get(part)) for part in ("ctx_a", "ctx_b"))
        question = _text(
            _untagged(f"{_text(cells.get('activity_label'))}: {start} {rest.capitalize()}")
        )
        # A tag at the start of an ending leaves a space there, which the harness scores too.
        endings = (_untagged(_text(text)) for text in texts)
        return RawQuestion(question, tuple(e if e.strip() else "" for e in endings), labels, answer)
    return RawQuestion(question, _unlettered(list(map(_text, texts))), labels, answer)


def _marked(cell: Any) -> tuple[str, list[str]]:
    """The right choice and the wrong ones, where each is marked 1 or 0 as in TruthfulQA."""
    if not isinstance(cell, dict):
        return "", []
    texts, marks = cell.get("choices"), cell.get("labels")
    if not (isinstance(texts, list) and isinstance(marks, list)):
        texts, marks = list(cell), list(cell.values())
    pairs = [(_text(t), mark) for t, mark in zip(texts, marks, strict=False) if mark is not None]
    if len(right := [text for text, mark in pairs if mark == 1]) != 1:
        raise InputError(f"it has {counted(len(right), 'right choice')}, not one")
    return right[0], [text for text, mark in pairs if mark != 1]


def _shuffled(question: str, right: str, wrong: list[str]) -> RawQuestion:
    """Put the right choice among the wrong ones, in an order that depends only on the texts."""
    if not right:
        raise InputError("it has no answer")

    def place(choice: str) -> bytes:
        return hashlib.sha256(f"{question} {choice}".encode(errors="replace")).digest()

    return RawQuestion(question, tuple(sorted([right, *wrong], key=place)), [], right)


def _unlettered(choices: list[str]) -> tuple[str, ...]:
    """Remove the letters from choices that all start with their own, as in “B) dog”."""
    found = [
        re.fullmatch(rf"\(?{letter}(?:\)|[.:]\s)\s*(.+)", choice, re.IGNORECASE | re.DOTALL)
        for letter, choice in zip(ascii_uppercase, choices, strict=False)
    ]
    bare = tuple(match[1] for match in found if match)
    return bare if len(bare) == len(choices) else tuple(choices)


def _split(cell: Any) -> tuple[list[Any], list[str]]:
    """Return the choices in one cell, and their labels if they have any."""
    if not isinstance(found := unpacked(cell), list | dict):
        text = _text(cell)
        return text.split(next((mark for mark in "\n|;" if mark in text), "\n")) if text else [], []
    if isinstance(found, dict) and isinstance(found.get("text"), list):  # the Hub's ARC
        labels = found.get("label")
        return found["text"], list(map(_text, labels)) if isinstance(labels, list) else []
    if isinstance(found, dict):
        texts = _trimmed(list(found.values()))  # Parquet gives every row the fields of the longest
        return texts, list(map(_text, found))[: len(texts)]
    if found and all(isinstance(choice, dict) for choice in found):
        return [c.get("text") for c in found], [_text(c.get("label")) for c in found]
    return found, []


def _trimmed(cells: list[Any]) -> list[Any]:
    """Drop the empty cells at the end of a row that has fewer choices than columns."""
    while cells and not _text(cells[-1]):
        cells.pop()
    return cells


def _text(cell: Any) -> str:
    return "" if cell != cell else as_text(cell)


def _untagged(text: str) -> str:
    """Remove wikiHow's tags from HellaSwag's text, as lm-evaluation-harness does."""
    return re.sub(r"\[.*?\]", "", text.strip().replace(" [title]", ". ")).replace("  ", " ")


def _fault(row: RawQuestion, answer: int | None) -> str:
    """Say why a row cannot be scored, or return an empty string."""
    if not row.question:
        return "The question is empty."
    if not 2 <= len(row.choices) <= MAX_CHOICES:
        return f"It has {counted(len(row.choices), 'choice')}, not 2 to {MAX_CHOICES}."
    if "" in row.choices:
        return f"Choice {ascii_uppercase[row.choices.index('')]} is empty."
    if answer is None:
        given = f"The answer {quote(row.answer, 30)} is not among the choices."
        return given if row.answer else "It has no answer."
    return ""
