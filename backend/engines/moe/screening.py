"""Refuses a text that is too long without loading the model."""

from backend.core.contract import config
from backend.core.contract.numerals import number
from backend.core.contract.settings import Settings, Upload
from backend.core.data.reading.documents import read_document


def screen(upload: Upload, settings: Settings) -> None:
    """Refuse a text with more words than the limit on tokens, since a word is at least one."""
    words = len(read_document(upload)[0].split())
    config.TOKENS.check(words, f"A text of {number(words)} words")
