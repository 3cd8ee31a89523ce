"""Refuses a text that is too long without loading the model."""

from backend.core import config
from backend.core.reading.documents import read_document
from backend.core.settings import Settings, Upload


def screen(upload: Upload, settings: Settings) -> None:
    """A word is one token or more."""
    words = len(read_document(upload)[0].split())
    config.TOKENS.check(words, f"A text of {words:,} words")
