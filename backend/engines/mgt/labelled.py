"""Texts of known origin, and the reader of a user's table of them. It imports nothing heavy."""

import re
from dataclasses import dataclass
from typing import Any

from backend.core.contract.errors import InputError, listing, quote
from backend.core.contract.numerals import number
from backend.core.contract.settings import Upload
from backend.core.data import reading
from backend.engines.mgt import prose
from backend.engines.mgt.columns import read_texts, texts_of
from backend.engines.mgt.settings import MgtLabelledSettings

ORIGINAL = "original"
MOST_UNKNOWN, FEWEST_GROUPS = 0.2, 4
_LABEL_COLUMNS = ("label", "author", "class", "generated", "is_ai", "is_machine", "machine", "ai")
_OPTIONAL_COLUMNS = {
    "domain": ("domain", "genre"),
    "generator": ("source_model", "generator", "model"),
    "variant": ("variant", "attack"),
    "group": ("group", "prompt_id", "prompt"),
}
_IS_MACHINE = dict.fromkeys(("human", "person", "real", "0", "0.0", "false", "no"), False)
_IS_MACHINE |= dict.fromkeys(("machine", "ai", "llm", "generated", "1", "1.0", "true", "yes"), True)


@dataclass(frozen=True)
class LabelledText:
    """A text of known origin. The texts of one `group` share a prompt or an original."""

    item: int
    text: str
    machine: bool
    group: str
    domain: str = ""
    generator: str = ""
    variant: str = ORIGINAL


def _is_machine(cell: object, human_labels: str) -> bool | None:
    """Read a label, or give None if it says neither. With `human_labels`, any other is machine."""
    label = prose.normalise("" if cell is None else str(cell)).lower()
    if human := {prose.normalise(one).lower() for one in human_labels.split(",")} - {""}:
        return label not in human if label else None
    return _IS_MACHINE.get(re.sub(r"([ _-](written|generated|text))*\.?$", "", label))


def _check_labels(cells: list[Any], read: list[bool | None], human_labels: str) -> None:
    """Ask which labels mean human, unless only a few are unknown, or those named are there."""
    names = list(dict.fromkeys(str(cell).strip() for cell in cells if cell not in (None, "")))
    unknown = sum(cell not in (None, "") and m is None for cell, m in zip(cells, read, strict=True))
    if (False not in read) if human_labels.strip() else unknown > len(cells) * MOST_UNKNOWN:
        raise InputError(
            f"The labels are {', '.join(quote(name, 30) for name in names[:12])}. Which mean that "
            "a person wrote the text? Give those as Labels that mean human (human_labels)."
        )


def labelled_table(settings: MgtLabelledSettings, upload: Upload) -> reading.Table:
    """Read a user's table of labelled texts."""
    if not reading.is_table(upload):
        raise InputError("A test needs a table (CSV, xlsx, JSON Lines) with a text and a label.")
    return read_texts(settings, upload, known=(settings.label_column, *_LABEL_COLUMNS))


def find_labels(table: reading.Table, settings: MgtLabelledSettings) -> str:
    """Find the column that says who wrote each text."""
    if (column := table.find(settings.label_column, _LABEL_COLUMNS)) is None:
        raise InputError(f"Set Label column (label_column) to one of {table.listing()}.")
    return column


def read_labelled(
    settings: MgtLabelledSettings, upload: Upload
) -> tuple[list[LabelledText], list[str]]:
    """Read a user's labelled texts, with notes."""
    return from_table(labelled_table(settings, upload), settings)


def from_table(
    table: reading.Table, settings: MgtLabelledSettings
) -> tuple[list[LabelledText], list[str]]:
    """Take a table's texts, with notes. Equal texts share a group, whatever it says."""
    texts, text_column = texts_of(table, settings)
    label_column = find_labels(table, settings)
    if label_column == text_column:
        raise InputError(f"Column {quote(label_column)} cannot be both the text and its label.")
    optional_columns = {
        field: column
        for field, names in _OPTIONAL_COLUMNS.items()
        if (column := table.find("", names))
    }
    if (groups := optional_columns.get("group")) and len(
        set(map(str, table.columns[groups]))
    ) < FEWEST_GROUPS:
        del optional_columns["group"]  # one prompt for a whole class cannot be split in halves
    labels = [_is_machine(cell, settings.human_labels) for cell in table.columns[label_column]]
    _check_labels(table.columns[label_column], labels, settings.human_labels)
    labelled, skipped = [], []
    group_of_text: dict[str, str] = {}
    for i, (text, machine) in enumerate(zip(texts, labels, strict=True)):
        if machine is None:
            skipped.append(table.rows[i])
            continue
        cells = {field: table.columns[column][i] for field, column in optional_columns.items()}
        given = {
            field: str(cell).strip() for field, cell in cells.items() if cell not in (None, "")
        }
        normalised = prose.normalise(text)
        given["group"] = group_of_text.setdefault(normalised, given.get("group") or normalised)
        if given.get("variant", "").lower() in ("", "none", ORIGINAL):
            given["variant"] = ORIGINAL
        labelled.append(LabelledText(i, text, machine, **given))
    used = "".join(f", {field} in {quote(column)}" for field, column in optional_columns.items())
    meaning = f"all but {quote(settings.human_labels)}" if settings.human_labels else "1 or true"
    notes = [*table.notes, f"Labels are in {quote(label_column)} ({meaning} means machine){used}."]
    if skipped:
        notes.append(
            f"Rows skipped, their label being neither human nor machine ({number(len(skipped))}): "
            f"{listing(skipped)}."
        )
    return labelled, notes
