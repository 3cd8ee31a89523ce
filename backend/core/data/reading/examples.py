"""A user's training examples: a table with a few columns of text."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError, listing, quote
from backend.core.contract.numerals import counted, number
from backend.core.contract.settings import ExampleSettings, Upload
from backend.core.data.reading.tables import Table, read_table

T = TypeVar("T")
MAX_EXAMPLES = 2000  # more than a run can train on


def check_length(tokens: int, context: float = math.inf) -> None:
    """Refuse an example that is too long, with the reason that `read_examples` will report."""
    if tokens > (limit := config.EXAMPLE_TOKENS).value:
        raise InputError(f"it is over {limit} ({limit.variable} raises this)")
    if tokens > context:
        raise InputError(f"it is over the {number(context)} tokens that the model reads")


def as_text(cell: Any) -> str:
    """Return a cell's text as it was typed: a spreadsheet's 3.0 is 3."""
    whole = isinstance(cell, float) and cell.is_integer()
    return "" if cell is None else str(int(cell) if whole else cell).strip()


def as_key(cell: Any) -> str:
    """Normalise the spaces and Unicode form of a cell that names a label or a group."""
    return " ".join(unicodedata.normalize("NFKC", as_text(cell)).split())


def spelled_alike(names: Iterable[str]) -> list[str]:
    """A note if two labels or groups differ only in letter case, which may be meant or a slip."""
    seen: dict[str, str] = {}
    for name in sorted(set(names)):
        if (other := seen.setdefault(name.casefold(), name)) != name:
            return [
                f"{quote(other)} and {quote(name)} differ only in letter case, and are kept apart. "
                "If they are one, spell them alike."
            ]
    return []


def find_columns(
    table: Table, named: str, wanted: Mapping[str, Sequence[str]], optional: int
) -> list[str | None]:
    """The column for each role: one that is `named`, or else one called much like the role."""
    names = [name.strip() for name in named.split(",")] if named.strip() else []
    if len(names) > len(wanted):
        raise InputError(f"Columns (columns) takes at most {len(wanted)}: {', '.join(wanted)}.")
    names += [""] * (len(wanted) - len(names))
    found = [
        table.find(n, (role, *others))
        for n, (role, others) in zip(names, wanted.items(), strict=True)
    ]
    for role, column in list(zip(wanted, found, strict=True))[: len(wanted) - optional]:
        if column is None:
            raise InputError(
                f"The table has no column for the {role}. It has {table.listing()}. Rename it, or "
                f"set Columns (columns) to the names of: {', '.join(wanted)}."
            )
    if twice := next((column for column in found if column and found.count(column) > 1), None):
        raise InputError(f"Column {quote(twice)} is used twice. Set Columns (columns).")
    return found


def read_examples(
    upload: Upload,
    settings: ExampleSettings,
    wanted: Mapping[str, Sequence[str]],
    build: Callable[..., T],
    fewest: int,
    optional: int = 0,
) -> tuple[list[T], list[str]]:
    """Apply `build` to each row's texts, shuffled by the seed. Return the examples and notes.

    `wanted` gives each column's role and its other names; the last few may be `optional`. A row is
    left out, with the reason, if a cell is empty or `build` raises `InputError`.
    """
    table = read_table(upload, settings)
    columns = find_columns(table, settings.columns, wanted, optional)
    roles = ", ".join(f"{r}: {quote(c)}" for r, c in zip(wanted, columns, strict=True) if c)
    notes = [*table.notes, f"Columns used: {roles}."]
    if len(table.rows) > MAX_EXAMPLES:
        notes.append(f"{number(MAX_EXAMPLES)} of the rows were drawn at random.")
    found: list[T] = []
    faults: dict[str, list[int]] = {}
    for i in np.random.default_rng(settings.seed).permutation(len(table.rows))[:MAX_EXAMPLES]:
        texts = [as_text(table.columns[column][i]) if column else "" for column in columns]
        try:
            if not all(texts[: len(wanted) - optional]):
                raise InputError("a cell is empty")
            found.append(build(*texts))
        except InputError as error:
            faults.setdefault(str(error), []).append(table.rows[i])
    left_out = [
        f"Rows left out because {why}: {listing(sorted(rows))}." for why, rows in faults.items()
    ]
    if len(found) < fewest:
        raise InputError(
            " ".join(
                [
                    f"It takes {counted(fewest, 'usable row')}; the table has {len(found)}.",
                    *left_out,
                ]
            )
        )
    return found, notes + left_out
