"""Results as files that a spreadsheet opens safely."""

import csv
import io
import re
from typing import Any

from backend.core.contract.results import Record

_NUMBER = re.compile(r"[+-]?([0-9][0-9,]*\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?%?")


def to_csv(table: list[Record]) -> str:
    """A table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = list(map(spread, table))
    columns = list(dict.fromkeys(name for row in table for name in row))
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(name)) for name in columns] for row in table)
    return out.getvalue()


def spread(row: Record) -> Record:
    """Give a user's own `columns` a column each. One with a name that is taken gets a prefix."""
    if not isinstance(own := row.get("columns"), dict):
        return row
    ours = {name: cell for name, cell in row.items() if name != "columns"}
    return ours | {f"your {name}" if name in row else name: cell for name, cell in own.items()}


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
