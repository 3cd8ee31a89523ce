"""The texts of a user's table. It imports nothing heavy, so it can screen an upload too."""

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.settings import Upload
from backend.core.data import reading
from backend.engines.mgt.settings import Detect, Evaluate

_TEXTS = ("text", "texts", "essay", "content", "body", "answer")


def table_of_texts(settings: Detect | Evaluate, upload: Upload) -> tuple[reading.Table, list[str]]:
    """The table, and its column of texts."""
    table = reading.read_table(upload, settings, alone=(settings.column, *_TEXTS))
    column = table.find(settings.column, _TEXTS)
    if column is None and len(table.columns) > 1:
        raise InputError(f"Set Text column (column) to one of {table.listing()}.")
    column = column or next(iter(table.columns))
    table.notes.append(f"The texts are in column {quote(column)}.")
    texts = ["" if cell is None else str(cell) for cell in table.columns[column]]
    config.UPLOADED_TEXT.check(sum(map(len, texts)), f"The file {quote(upload.name)}")
    return table, texts


def screen(upload: Upload, settings: Detect | Evaluate) -> None:
    """Refuse a table that holds too much text."""
    if reading.is_table(upload) and len(upload.content) > config.UPLOADED_TEXT.value:
        table_of_texts(settings, upload)
