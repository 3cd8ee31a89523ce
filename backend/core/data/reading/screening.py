"""Refuses a file that is past a limit, before it reaches a worker or a heavy library.

This looks only as far as it must. Whatever it lets pass, the experiment's reader checks in full.
"""

import csv
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Sequence
from functools import partial
from itertools import islice

from backend.core.contract import config
from backend.core.contract.errors import LimitError, quote
from backend.core.contract.numerals import counted
from backend.core.contract.settings import Settings, TableSettings, Upload
from backend.core.data.reading import formats, parquet, tables, workbooks
from backend.core.data.reading.documents import read_document
from backend.core.data.reading.text import decode

_FILLED_ROW = re.compile(rb"</(?:v|is)></c>(?:<c [^>]*/>)*</row>")
# What zipfile raises for a damaged or encrypted archive. The experiment's reader reports those.
DAMAGED_ZIP = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)
_CHUNK = 1 << 22


def screen(upload: Upload, settings: Settings, limits: Sequence[config.Limit]) -> None:
    """Raise `LimitError` if the file is surely past one of these limits."""
    reading = settings if isinstance(settings, TableSettings) else TableSettings()
    rows = next((limit for limit in (config.ROWS, config.SAMPLES) if limit in limits), None)
    bounds = formats.Bounds(
        rows or config.ROWS, config.SERIES if config.SERIES in limits else config.COLUMNS
    )
    if upload.content.startswith(b"PK\x03\x04"):
        _screen_zip(upload, reading, bounds if rows else None)
    elif rows and parquet.is_parquet(upload):
        parquet.check(upload.content, bounds)
    elif rows and workbooks.is_workbook(upload):
        workbooks.read(upload.content, bounds, reading.sheet)
    elif config.UPLOADED_TEXT in limits and not tables.is_table(upload):
        text = decode(upload, reading.encoding)[0]
        config.UPLOADED_TEXT.check(len(text), f"The file {quote(upload.name)}")
    elif rows and not upload.content.startswith(b"MATLAB"):
        text = decode(upload, reading.encoding)[0]
        if tables.is_json(upload, text):
            formats.objects(text, bounds)
        else:
            _check_rows(upload, reading, bounds, _text_rows(text, rows))
    if config.CHARACTERS in limits:
        read_document(upload, limit=config.CHARACTERS)


def features(upload: Upload, settings: TableSettings, spare: int) -> None:
    """Refuse a table with too many features. At most `spare` of its columns are not features."""
    columns = len(tables.read_table(upload, settings, head=formats.HEADROOM).columns)
    config.FEATURES.check(columns - spare, f"A table of {counted(columns, 'column')}")


def _screen_zip(upload: Upload, reading: TableSettings, bounds: formats.Bounds | None) -> None:
    try:
        formats.check_unpacked(upload.content, f"The file {quote(upload.name)}")
        if bounds and not workbooks.is_xlsx(upload.content):
            workbooks.read(upload.content, bounds, reading.sheet)
        filled = _sheet_rows(upload.content, bounds.rows) if bounds else 0
    except LimitError:  # which is a kind of ValueError
        raise
    except DAMAGED_ZIP:
        return
    if bounds:
        _check_rows(upload, reading, bounds, filled)


def _check_rows(
    upload: Upload, reading: TableSettings, bounds: formats.Bounds, filled: int
) -> None:
    """Refuse too many rows. `filled` counts those that hold anything, with title and header."""
    limit = bounds.rows
    if filled > limit.value + formats.HEADROOM:
        limit.check(filled, "The table")
    if filled > limit.value:
        # A header, titles and totals may make up the excess, which only the reader can tell.
        read = partial(
            tables.read_table, upload, reading, forgiving=True, limit=limit, widest=bounds.columns
        )
        if not (filled == limit.value + 1 and read(head=formats.HEADROOM).headed):
            read()


def _text_rows(text: str, limit: config.Limit) -> int:
    if text.count("\n") < limit.value:
        return 0
    if '"' not in text:  # then no cell spans lines
        found = re.finditer(r"[^\s,;|][^\n]*", text)
        return sum(1 for _ in islice(found, limit.value + formats.HEADROOM + 1))
    rows = csv.reader(io.StringIO(text), delimiter=formats.find_delimiter(text))
    return sum(1 for _ in islice(filter(any, rows), limit.value + formats.HEADROOM + 1))


def _sheet_rows(content: bytes, limit: config.Limit) -> int:
    """Count the filled rows of the shortest sheet that has any: never more than will be read."""
    counts = []
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                count = 0
                with archive.open(name) as sheet:
                    while count <= limit.value + formats.HEADROOM and (xml := sheet.read(_CHUNK)):
                        count += len(_FILLED_ROW.findall(xml))
                counts.append(count)
    return min(filter(None, counts), default=0)
