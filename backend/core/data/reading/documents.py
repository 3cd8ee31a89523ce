"""Running text from Word, PDF and plain files."""

import io
import logging
import re
from collections import Counter
from pathlib import PurePath
from typing import Any

from backend.core.contract import config, stopping
from backend.core.contract.errors import InputError, PaperplayError, listing, quote
from backend.core.contract.numerals import counted, fixed
from backend.core.contract.settings import Upload
from backend.core.data.reading.formats import check_unpacked
from backend.core.data.reading.text import as_typed, decode

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MARKS = {f"{_W}{tag}": " " for tag in ("tab", "br", "cr")} | {
    f"{_W}p": "\n",
    f"{_W}noBreakHyphen": "-",
}
# A text box is stored twice, and moved text stays at its old place until the change is accepted.
_DUPLICATES = ("{*}Fallback", f"{_W}moveFrom")


def read_document(
    upload: Upload, encoding: str = "", limit: config.Limit = config.UPLOADED_TEXT
) -> tuple[str, list[str]]:
    """Return a file's text, and notes on omissions. Its content decides the format."""
    name, suffix = quote(upload.name), PurePath(upload.name).suffix.lower()
    if upload.content.startswith(b"PK\x03\x04"):
        kind, read = "a Word document (docx)", _word
    elif b"%PDF-" in upload.content[: 1024 if suffix == ".pdf" else 5]:
        kind, read = "a PDF", _pdf
    elif upload.content.startswith((b"{\\rtf", b"\xd0\xcf\x11\xe0")):
        raise InputError(
            f"The file {name} is RTF, an old Word file or protected by a password. Save it as "
            "docx, PDF or plain text."
        )
    else:
        kind, read = "text", lambda content: decode(upload, encoding)
    try:
        text, notes = read(upload.content)
    except (PaperplayError, MemoryError):
        raise
    except Exception:
        raise InputError(f"The file {name} is not {kind}, or it is damaged.") from None
    if not text.strip():
        raise InputError(f"The file {name} holds no text. A scan needs text recognition first.")
    limit.check(len(text), f"The file {name}")
    return text, notes


def _word(content: bytes) -> tuple[str, list[str]]:
    """Paragraphs and table cells in order, with tracked changes as if accepted."""
    import docx

    check_unpacked(content, "The document")
    body = docx.Document(io.BytesIO(content)).element.body
    for duplicate in list(body.iter(*_DUPLICATES)):
        duplicate.getparent().remove(duplicate)
    parts = (_MARKS.get(node.tag) or node.text or "" for node in body.iter(f"{_W}t", *_MARKS))
    return "".join(parts).strip(), ["Headers, footers, footnotes and comments are not read."]


def _open_pdf(content: bytes) -> Any:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the file
    return PdfReader(io.BytesIO(content))


def pdf_pages(upload: Upload) -> int:
    """The number of pages that a PDF declares, without reading them. It is 0 if it cannot tell."""
    try:
        return max(int(_open_pdf(upload.content).root_object["/Pages"]["/Count"]), 0)
    except Exception:  # `read_document` gives the message
        return 0


def _pdf(content: bytes) -> tuple[str, list[str]]:
    document = _open_pdf(content)
    if document.is_encrypted and not document.decrypt(""):
        raise InputError("The PDF is protected by a password. Save a copy without one.")
    pages, size = [], 0
    for page in document.pages:
        stopping.check()
        text = page.extract_text().encode(errors="replace").decode()
        text = as_typed(text.replace("\u00ad\n", "-\n"))
        config.UPLOADED_TEXT.check(size := size + len(text), "The PDF")
        pages.append([line.strip() for line in text.splitlines() if line.strip()])
    notes = []
    if blank := [number for number, lines in enumerate(pages, 1) if not lines]:
        notes.append(
            f"Pages with no text to read, scans perhaps ({fixed(len(blank), 0)}): {listing(blank)}."
        )
    lines = _without_margins(pages)
    if dropped := sum(map(len, pages)) - len(lines):
        notes.append(f"Page numbers and running heads left out: {counted(dropped, 'line')}.")
    return _unhyphenated("\n".join(lines)), notes


def _without_margins(pages: list[list[str]]) -> list[str]:
    """Drop a page's outer lines if they are page numbers, or heads that recur on many pages."""

    def outer(lines: list[str]) -> dict[int, str]:
        edges = {0, 1, len(lines) - 2, len(lines) - 1}
        return {i: re.sub(r"\d+", "0", line) for i, line in enumerate(lines) if i in edges}

    seen = Counter(shape for lines in pages for shape in set(outer(lines).values()))
    often = max(3, 0.4 * len(pages))
    margins = {"0", *(shape for shape, count in seen.items() if count >= often)}
    return [
        line
        for lines, shapes in zip(pages, map(outer, pages), strict=True)
        for i, line in enumerate(lines)
        if shapes.get(i) not in margins
    ]


def _unhyphenated(text: str) -> str:
    """Join words that typesetting broke, keeping the hyphen of what seems a compound."""
    broken = re.compile(r"\b([^\W\d_]+)-\n([a-z]+)")
    known = set(re.findall(r"\w+(?:-\w+)*", broken.sub(" ", text).lower()))

    def mended(match: re.Match[str]) -> str:
        head, tail = match[1].lower(), match[2]
        compound = f"{head}-{tail}" in known or {head, tail} <= known
        hyphen = "-" if compound and head + tail not in known else ""
        return match[1] + hyphen + tail

    return broken.sub(mended, text)
