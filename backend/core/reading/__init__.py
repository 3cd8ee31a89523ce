"""The one reader of users' tables and texts."""

from backend.core.reading.documents import read_document
from backend.core.reading.tables import Table, is_table, read_table
from backend.core.reading.text import decode

__all__ = ["Table", "decode", "is_table", "read_document", "read_table"]
