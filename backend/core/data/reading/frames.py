"""A pandas DataFrame as the file that every reader of tables takes."""

import io
import sys
from typing import Any

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.settings import Upload

NAME = "DataFrame.parquet"


def is_frame(given: object) -> bool:
    """Whether something is a DataFrame. Nothing is, unless the caller has imported pandas."""
    return "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].DataFrame)


def as_upload(frame: Any) -> Upload:
    """Write a DataFrame as Parquet. Its index becomes a column if it has a name."""
    import pyarrow

    if not frame.size:
        raise InputError("The DataFrame is empty.")
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)
    frame = frame.set_axis([str(name) for name in frame.columns], axis="columns")
    if not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The DataFrame has two columns named {quote(twice)}. Rename one.")
    # Parquet has one type for a column, so one that mixes words and numbers goes as text.
    mixed = [
        name
        for name, column in frame.items()
        if column.dtype == object and len({isinstance(cell, str) for cell in column.dropna()}) > 1
    ]
    try:
        frame.astype(dict.fromkeys(mixed, "string")).to_parquet(file := io.BytesIO(), index=False)
    except (pyarrow.ArrowException, OverflowError, UnicodeError) as error:
        raise InputError(f"The DataFrame holds values that no table can: {error}") from None
    config.UPLOAD_MB.check(file.tell() / 1e6, "The DataFrame")
    return Upload(NAME, file.getvalue())
