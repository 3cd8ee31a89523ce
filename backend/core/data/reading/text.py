"""Bytes to text, whatever program saved them."""

import codecs
import re
import unicodedata

from charset_normalizer import from_bytes

from backend.core.contract.errors import InputError, quote
from backend.core.contract.settings import Upload

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OTHER_FORMATS = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a zip archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x1f\x8b": "a compressed archive",
}
_CONTROL = [chr(code) for code in (*range(0x09), *range(0x0E, 0x1A), *range(0x1C, 0x20))]
_TYPESET = str.maketrans(
    {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆ"}
    | dict.fromkeys("\u2010\u2011", "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff", "")
)


def as_typed(text: str) -> str:
    """Replace typesetting's ligatures, hyphens and invisible breaks, which would hide a word."""
    return text.translate(_TYPESET)


def decode(upload: Upload, encoding: str = "") -> tuple[str, list[str]]:
    """The file's text with \\n line ends, and a note if its encoding had to be guessed."""
    name, content = quote(upload.name), upload.content
    for mark, kind in _OTHER_FORMATS.items():
        if content.startswith(mark):
            raise InputError(f"The file {name} is {kind}. Save it as CSV, xlsx or plain text.")
    notes = []
    chosen = encoding.strip() or _certain(content)
    if not chosen:
        chosen = _guess(content)
        notes.append(
            f"The file is not UTF-8; read as {chosen}. If letters are wrong, set Encoding."
        )
    try:
        text = content.decode(chosen)
    except LookupError:
        raise InputError(f"There is no text encoding called {quote(chosen)}.") from None
    except ValueError:
        raise InputError(f"The file {name} is not text in {chosen}. Save it as UTF-8.") from None
    if any(mark in text for mark in _CONTROL):  # several times faster than a pattern
        raise InputError(f"The file {name} holds binary data, not text.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), notes


def _certain(content: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    head = content[:4000]
    for offset, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if head[offset::2].count(0) > len(head) / 4 and not head[1 - offset :: 2].count(0):
            return encoding
    try:
        content.decode("utf-8")
    except UnicodeDecodeError:
        return None
    return "utf-8"


def _guess(content: bytes) -> str:
    """Guess an encoding. Western text has single accents; other scripts, runs of high bytes."""
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", content[:200_000])]
    if sum(runs) <= 1.5 * len(runs) and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", content):
        return "cp1252"
    best = from_bytes(content[:200_000]).best()
    return best.encoding if best else "utf-8"
