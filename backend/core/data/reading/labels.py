"""Which column of a table holds each row's class, and which ones a classifier learns from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted
from backend.core.contract.settings import LabelColumnSettings, Upload
from backend.core.data.reading import cells, features, numbers
from backend.core.data.reading.identifiers import why_an_identifier
from backend.core.data.reading.tables import Table, read_table

MAX_CLASSES, MAX_CATEGORIES = 50, 20
_LABEL = ("label", "class", "target", "category", "outcome", "y")
_ID = ("id", "index", "row", "unnamed: 0")


def text(cell: Any) -> str:
    """A cell as a class or a category, which is empty for a gap."""
    return "" if numbers.is_gap(cell) else cells.as_key(cell)


def categories(table: Table, name: str, notes: list[str]) -> list[str]:
    """Each row's category in a column of text, or nothing if there are too many. Adds to notes."""
    texts, spelling = cells.categories(name, list(map(text, table.columns[name])))
    if len(set(texts)) > MAX_CATEGORIES:
        notes.append(f"{quote(name)} is left out: it has over {MAX_CATEGORIES} different texts.")
        return []
    notes += spelling
    return texts


def labelled_table(upload: Upload, settings: LabelColumnSettings, series: bool) -> Table:
    """Read a labelled table. One of `series` may be far wider."""
    widest = config.SERIES if series else config.COLUMNS
    return read_table(upload, settings, known=(*_LABEL, *_ID, settings.label), widest=widest)


def label_column(table: Table, named: str) -> str:
    """The column that is named, or called like a label, or else the last.

    With no header, it is the first if only that one can be classes, as in the UCR archive.
    """
    if found := table.find(named, _LABEL):
        return found
    first, last = next(iter(table.columns)), next(reversed(table.columns))
    only_first = (
        not table.headed and _could_be_classes(table, first) and not _could_be_classes(table, last)
    )
    return first if only_first else last


def _could_be_classes(table: Table, name: str) -> bool:
    return 2 <= len(set(map(text, table.columns[name]))) <= min(MAX_CLASSES, len(table.rows) / 2)


def row_names(table: Table) -> str | None:
    """The column that only numbers the rows: by its name, or as pandas and R write one."""
    if found := table.find("", _ID):
        return found
    first, given = next(iter(table.columns.items()))
    if first != "column 1" or len(set(map(text, given))) < len(given):
        return None
    values = table.numbers(first)
    counts = values is not None and bool((np.diff(values) == 1).all())
    return (
        first if counts or (table.headed and (values is None or not (values % 1).any())) else None
    )


def _identifiers(table: Table, names: list[str], labels: list[str]) -> dict[str, str]:
    """Those of these columns that only name the rows, each with the reason."""
    used, found = np.array(list(map(bool, labels))), {}
    for name in names:
        values = table.numbers(name)
        if values is not None and (reason := why_an_identifier(name, values, used)):
            found[name] = reason
    return found


@dataclass(frozen=True)
class LabelledColumns:
    """The label's column with each row's label, the columns to learn from, and notes."""

    label: str
    labels: list[str]
    inputs: list[str]
    notes: list[str]

    @classmethod
    def of(cls, table: Table, named: str, series: bool) -> Self:
        """Find the columns, or refuse a label that has too few or too many classes."""
        label, number = label_column(table, named), row_names(table)
        labels = list(map(text, table.columns[label]))
        if not table.headed and (values := numbers.plain(labels)) is not None:
            # The UCR archive's text files write class 1 as 1.0000000e+00.
            labels = [word and f"{value:.12g}" for word, value in zip(labels, values, strict=True)]
        if not 2 <= (classes := len(set(labels) - {""})) <= MAX_CLASSES:
            raise InputError(
                f"The label column {quote(label)} has {counted(classes, 'different value')}, and "
                f"it takes 2 to {MAX_CLASSES}. If the label is another column, set Label column "
                "(label)."
            )
        notes = []
        if number and number != label:
            notes.append(f"{quote(number)} is left out: it only numbers the rows.")
        first = next(iter(table.columns))
        if not (table.headed or named.strip() or label == first) and _could_be_classes(
            table, first
        ):
            notes.append(
                f"Is the label in {quote(label)}, as was assumed, or in {quote(first)}? Label "
                "column (label) settles it."
            )
        inputs = [name for name in table.columns if name not in (label, number)]
        words = [name for name in inputs if series and features.holds_words(table, name)]
        left_out = dict.fromkeys(words, "it holds text, not values")
        rest = [name for name in inputs if name not in words]
        # A series may have thousands of columns, and an identifier stands before or after them.
        left_out |= _identifiers(table, rest[:3] + rest[-3:] if series else rest, labels)
        notes += [f"{quote(name)} is left out: {reason}." for name, reason in left_out.items()]
        return cls(label, labels, [name for name in inputs if name not in left_out], notes)
