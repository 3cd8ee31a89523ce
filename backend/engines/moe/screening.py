"""Refuses a text that is too long without loading the model."""

from backend.core.contract import config
from backend.core.contract.settings import Settings, Upload
from backend.core.data.reading.documents import read_document


def screen(upload: Upload, settings: Settings) -> None:
    """A word is one token or more."""
    words = len(read_document(upload)[0].split())
    config.TOKENS.check(words, f"A text of {words:,} words")
