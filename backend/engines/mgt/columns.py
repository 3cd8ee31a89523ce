"""Finds the column of texts in a user's table. It imports nothing heavy, so it can screen too."""

from collections.abc import Sequence

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.settings import Upload
from backend.core.data import reading
from backend.engines.mgt.settings import MgtDetectSettings, MgtLabelledSettings

_TEXT_COLUMN_NAMES = ("text", "texts", "essay", "content", "body", "answer")
TextSettings = MgtDetectSettings | MgtLabelledSettings


def read_texts(settings: TextSettings, upload: Upload, known: Sequence[str] = ()) -> reading.Table:
    """Read an uploaded table that has a column of texts, and perhaps the `known` others."""
    names = (settings.column, *_TEXT_COLUMN_NAMES)
    return reading.read_table(upload, settings, alone=names, known=known)


def find_texts(table: reading.Table, settings: TextSettings) -> str:
    """Find the column of texts."""
    column = table.find(settings.column, _TEXT_COLUMN_NAMES)
    if column is None and len(table.columns) > 1:
        raise InputError(f"Set Text column (column) to one of {table.listing()}.")
    return column or next(iter(table.columns))


def texts_of(table: reading.Table, settings: TextSettings) -> tuple[list[str], str]:
    """Give a table's texts and the name of their column, which is added to its notes."""
    column = find_texts(table, settings)
    table.notes.append(f"The texts are in column {quote(column)}.")
    texts = ["" if cell is None else str(cell) for cell in table.columns[column]]
    config.UPLOADED_TEXT.check(sum(map(len, texts)), "The table")
    return texts, column


def screen(upload: Upload, settings: TextSettings) -> None:
    """Refuse a table that holds too much text."""
    if reading.is_table(upload) and len(upload.content) > config.UPLOADED_TEXT.value:
        texts_of(read_texts(settings, upload), settings)
