"""A table's first rows as an engine will use them, and the menus that choose each role's column.

An engine's preview is a function of the upload, the settings and a `Preview`, which it fills in
through the functions that its runs use. If they refuse the file, what was filled in still shows.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from backend.core.contract.errors import InputError
from backend.core.contract.settings import (
    ExampleColumns,
    ExampleSettings,
    LabelColumnSettings,
    Upload,
)
from backend.core.data.reading import cells, examples, features, labels, roles
from backend.core.data.reading.tables import Table

ROWS, COLUMNS = 5, 12  # how many of each are shown


@dataclass(frozen=True)
class ColumnMenu:
    """A role's dropdown. `options` gives, for each entry, the value that it gives the `setting`.

    The entry that is an empty string stands for no column.
    """

    label: str
    setting: str
    chosen: str
    options: Mapping[str, str]


@dataclass(frozen=True)
class PreviewRow:
    """A row's number in the file, and its cells or else why it is left out."""

    number: int
    cells: Sequence[str] = ()
    fault: str = ""


@dataclass
class Preview:
    """What the page shows of a file before a run. With a `fault`, the rows are the file's own.

    `question` asks for a setting that a run needs and that no menu offers.
    """

    heads: list[str] = field(default_factory=list)
    rows: list[PreviewRow] = field(default_factory=list)
    menus: list[ColumnMenu] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sheet: str = ""
    fault: str = ""
    question: str = ""

    def start(self, table: Table) -> Table:
        """Show a table as the file has it, until `show` gives the engine's reading."""
        names = list(table.columns)
        self.sheet = table.sheet
        self.show(table, names, lambda i: [_raw(table.columns[n][i]) for n in names], table.notes)
        return table

    def show(
        self,
        table: Table,
        heads: Sequence[str],
        texts: Callable[[int], Sequence[str]],
        notes: Iterable[str],
    ) -> None:
        """Show the `texts` of the first rows, given each row's position in the table."""
        self.heads, self.rows, self.notes = list(heads[:COLUMNS]), [], list(notes)
        if len(heads) > COLUMNS:
            self.notes.append(f"The first {COLUMNS} of {len(heads):,} columns are shown.")
        for i, number in enumerate(table.rows[:ROWS]):
            try:
                self.rows.append(PreviewRow(number, texts(i)[:COLUMNS]))
            except InputError as error:
                self.rows.append(PreviewRow(number, fault=str(error)))

    def offer(
        self,
        table: Table,
        setting: str,
        slots: Sequence[tuple[str, str]],
        write: Callable[[list[str]], str] = lambda columns: roles.join(filter(None, columns)),
        optional: Iterable[str] = (),
    ) -> None:
        """Add a menu for each slot, a role's label with its column, of one setting.

        `write` gives the setting's value for the slots' columns. Choosing a column that another
        slot has exchanges the two. A slot whose label is `optional` may be emptied.
        """
        now, optional = [column for _, column in slots], set(optional)
        for i, (label, chosen) in enumerate(slots):
            options = {}
            for name in [*([""] if label in optional or not chosen else []), *table.columns]:
                after = [chosen if name and column == name else column for column in now]
                options[name] = write([*after[:i], name, *after[i + 1 :]])
            self.menus.append(ColumnMenu(label, setting, chosen, options))

    def offer_one(self, table: Table, setting: str, label: str, find: Callable[[], str]) -> None:
        """Add the menu of a setting that names one column, even if `find` then refuses it."""
        chosen = ""
        try:
            chosen = find()
        finally:
            self.offer(table, setting, [(label, chosen)], lambda columns: columns[0])


def numbered(label: str, columns: Sequence[str], fewest: int = 1) -> list[tuple[str, str]]:
    """Slots for a role that has several columns, with an empty one by which to add another."""
    padded = [*columns, *[""] * max(fewest - len(columns), 1)]
    return [(f"{label} {i}", column) for i, column in enumerate(padded, 1)]


def head(role: str, columns: Sequence[str]) -> str:
    """A role's heading, which names its columns unless they are called the same."""
    same = [name.casefold() for name in columns] in ([], [role.casefold()])
    return role if same else f"{role} ({' + '.join(columns)})"


def _raw(cell: Any) -> str:
    try:
        return cells.as_text(cell)
    except InputError:
        return "(a list or an object)"


def of_examples(
    upload: Upload, settings: ExampleSettings, preview: Preview, wanted: ExampleColumns
) -> None:
    """Preview a table of training examples."""
    table = preview.start(examples.example_table(upload, settings, wanted))
    found: dict[str, list[str]] = {role: [] for role in wanted.roles}
    try:
        found = roles.assign(table, settings.columns, wanted)
    finally:
        _offer_roles(preview, table, found, wanted)
    rows = examples.ExampleRows.of(table, settings, wanted)
    heads = [head(role.title(), columns) for role, columns in found.items()]
    preview.show(table, heads, rows.texts, rows.notes)


def _offer_roles(
    preview: Preview, table: Table, found: Mapping[str, list[str]], wanted: ExampleColumns
) -> None:
    slots, owners, optional = [], [], []
    for role, columns in found.items():
        own = [(role.title(), next(iter(columns), ""))]
        if role == wanted.prompt and columns and len(table.columns) > len(found):
            own += numbered(f"{role.title()}, part", columns)[1:]
        if role == wanted.prompt or role in wanted.optional:
            optional += [label for label, _ in own]
        slots += own
        owners += [role] * len(own)

    def write(chosen: list[str]) -> str:
        def entry(role: str) -> str:
            named = "+".join(c for c, o in zip(chosen, owners, strict=True) if c and o == role)
            return named or (roles.NONE if role == wanted.prompt or role in wanted.optional else "")

        return roles.join(map(entry, found))

    preview.offer(table, "columns", slots, write, optional)


def of_labelled(
    upload: Upload, settings: LabelColumnSettings, preview: Preview, series: bool = False
) -> None:
    """Preview a table whose rows each have a class."""
    table = preview.start(labels.labelled_table(upload, settings, series))
    preview.offer_one(table, "label", "Label", lambda: labels.label_column(table, settings.label))
    found = labels.LabelledColumns.of(table, settings.label, series)
    shown, notes = {}, list(found.notes)
    if series and found.inputs:
        features.matrix(table, found.inputs, gaps=False)
    for name in found.inputs:
        if (values := table.numbers(name)) is not None:
            shown[name] = [written(value) for value in values[:ROWS]]
        elif kinds := labels.categories(table, name, notes):
            shown[name] = kinds[:ROWS]

    def texts(i: int) -> list[str]:
        if not found.labels[i]:
            raise InputError("it has no label")
        return [found.labels[i], *(column[i] for column in shown.values())]

    preview.show(table, [head("Label", [found.label]), *shown], texts, [*table.notes, *notes])


def written(value: float) -> str:
    """A number as it was read, with no separator that could be taken two ways."""
    return "missing" if value != value else f"{value:.10g}"
