"""The one reader of users' tables and texts."""

from backend.core.data.reading.documents import read_document
from backend.core.data.reading.tables import Table, is_table, read_table
from backend.core.data.reading.text import decode

__all__ = ["Table", "decode", "is_table", "read_document", "read_table"]
