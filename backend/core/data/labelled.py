"""Rows of numbers with a class each, for small classifiers: real digits, or a user's table."""

import functools
import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor

from backend.core.contract import config
from backend.core.contract.errors import InputError, listing, quote
from backend.core.contract.numerals import counted, fixed, percent
from backend.core.contract.results import Outcome, Source
from backend.core.contract.rows import AnswerRow, ClassifierTables, DigitRow, FileRow, file_row
from backend.core.contract.settings import LabelColumnSettings, Upload
from backend.core.data.reading import cells, features
from backend.core.data.reading.labels import LabelledColumns, categories, labelled_table
from backend.core.data.reading.tables import Table
from backend.core.stats import pairing
from backend.core.stats.power import HeldOutSample

DIGITS = Source(
    name="Handwritten digits, 8 × 8", kind="real", credit="Alpaydin and Kaynak 1998, CC BY 4.0"
)
MIN_ROWS, MAX_ROWS = 20, 5000


@dataclass(frozen=True)
class Rows:
    """Standardised inputs `x`, with the index `y` of each row's class."""

    x: Tensor
    y: Tensor


@dataclass(frozen=True)
class Column:
    """A numeric column with its mean and standard deviation, or a categorical one.

    A categorical column is one-hot encoded over its `kinds`. Exported weights store these fields.
    """

    name: str
    mean: float = 0
    spread: float = 1
    kinds: tuple[str, ...] = ()

    def encode(self, cell: str) -> list[float]:
        """Turn a cell into the network's inputs. An empty number counts as the mean."""
        if self.kinds:
            alike = (kind for kind in self.kinds if kind.casefold() == cell.casefold())
            meant = cell if cell in self.kinds else next(alike, None)
            return [float(kind == meant) for kind in self.kinds]
        return [(features.number(cell) - self.mean) / self.spread if cell else 0.0]


@dataclass(frozen=True)
class ClassificationTask:
    """A data set in three splits. Choices are made on `valid`, and `test` is only ever reported."""

    train: Rows
    valid: Rows
    test: Rows
    classes: list[str]
    columns: list[Column]
    source: Source
    notes: list[str] = field(default_factory=list)

    def held_out(self, tuning: bool) -> range:
        """The places of the rows to tune on, or else to report, among those that `right` gives."""
        first, last = len(self.valid.y), len(self.valid.y) + len(self.test.y)
        return range(first) if tuning else range(first, last)

    @property
    def sample(self) -> HeldOutSample:
        """How many of a user's rows are tested on."""
        rows = len(self.train.y) + len(self.valid.y) + len(self.test.y)
        return HeldOutSample("row", len(self.test.y), 0.2, rows)

    @torch.no_grad()
    def right(self, model: Callable[[Tensor], Tensor]) -> Tensor:
        """Whether a model classifies each row of `valid` rightly, and then each row of `test`."""
        return torch.cat([model(rows.x).argmax(1) == rows.y for rows in (self.valid, self.test)])


@functools.cache
def digits() -> ClassificationTask:
    """Load scikit-learn's digits, always split into the same 1,000, 297 and 500 rows."""
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    x, y = torch.tensor(pixels / 8 - 0.5, dtype=torch.float32), torch.tensor(labels)
    parts = np.split(pairing.stream(0, "digits").permutation(len(y)), [1000, 1297])
    train, valid, test = (Rows(x[part], y[part]) for part in parts)
    columns = [Column(f"pixel {i}", 4, 8) for i in range(1, 65)]
    return ClassificationTask(train, valid, test, list("0123456789"), columns, DIGITS)


def _split(labels: list[str], seed: int) -> list[list[int]]:
    """Split each class's rows: a fifth to test, a tenth to validate and the rest to train on."""
    parts: list[list[int]] = [[], [], []]
    seen = Counter[str]()
    for row in pairing.stream(seed, "split").permutation(len(labels)):
        if (label := labels[row]) and seen.total() < MAX_ROWS:
            parts[{1: 2, 6: 2, 3: 1}.get(seen[label] % 10, 0)].append(int(row))
            seen[label] += 1
    return [parts[0], parts[1] or parts[0], parts[2]]


def _inputs(
    table: Table, names: list[str], train: list[int], notes: list[str]
) -> tuple[list[Column], list[Any]]:
    """Encode the feature columns. Only the training rows decide how each is scaled."""
    columns, blocks = [], []
    for name in names:
        if table.numbers(name) is None:
            if not (texts := categories(table, name, notes)):
                continue
            kinds = sorted({texts[row] for row in train})
            columns.append(Column(name, kinds=tuple(kinds)))
            blocks.append(np.array(texts)[:, None] == kinds)
        elif np.isnan((values := features.matrix(table, [name]))[train]).all():
            notes.append(f"{quote(name)} is left out: it is empty.")
        else:
            mean, spread = float(np.nanmean(values[train])), float(np.nanstd(values[train])) or 1
            if gaps := int(np.isnan(values).sum()):
                notes.append(f"The mean of {quote(name)} fills its {counted(gaps, 'empty cell')}.")
            columns.append(Column(name, mean, spread))
            blocks.append(np.nan_to_num((values - mean) / spread))
    return columns, blocks


def uploaded(
    upload: Upload, settings: LabelColumnSettings, series: bool = False
) -> ClassificationTask:
    """Read a user's labelled table. In `series`, the columns are times and are scaled alike."""
    table = labelled_table(upload, settings, series)
    found = LabelledColumns.of(table, settings.label, series)
    label, labels, names = found.label, found.labels, found.inputs
    classes = sorted(set(labels) - {""})
    train, _, test = parts = _split(labels, settings.seed)
    if (usable := sum(map(bool, labels))) < MIN_ROWS or not test:
        raise InputError(f"It takes {MIN_ROWS} labelled rows, with classes that recur.")
    notes = [
        f"The label is {quote(label)}. It trains on {counted(len(train), 'row')}, and tests on "
        f"{fixed(len(test), 0)}."
    ]
    notes.append(f"Its classes: {', '.join(quote(name, 20) for name in classes)}.")
    notes += cells.spelled_alike(classes)
    if series and names:
        values = features.matrix(table, names, gaps=False)
        mean, spread = float(values[train].mean()), float(values[train].std()) or 1
        columns, blocks = [Column(n, mean, spread) for n in names], [(values - mean) / spread]
    else:
        config.FEATURES.check(len(names), f"A table of {counted(len(names), 'feature')}")
        columns, blocks = _inputs(table, names, train, notes)
    if not columns:
        raise InputError("The table has no column to learn from, beside its label.")
    notes += found.notes
    if empty := [row for row, word in zip(table.rows, labels, strict=True) if not word]:
        notes.append(f"Rows left out because they have no label: {listing(empty)}.")
    if usable > MAX_ROWS:
        notes.append(f"{fixed(MAX_ROWS, 0)} of the rows were drawn at random.")
    x = torch.tensor(np.hstack(blocks).clip(-1e4, 1e4), dtype=torch.float32)
    first, second, third = (
        Rows(x[part], torch.tensor([classes.index(labels[row]) for row in part])) for part in parts
    )
    source = upload.source
    return ClassificationTask(first, second, third, classes, columns, source, table.notes + notes)


@torch.no_grad()
def accuracy(model: Callable[[Tensor], Tensor], rows: Rows) -> float:
    """The share of rows whose likeliest class is their label."""
    return float((model(rows.x).argmax(1) == rows.y).double().mean())


def question(task: ClassificationTask, typed: str) -> Tensor | None:
    """Encode a typed row as the models' input. Return None if nothing was typed."""
    if not typed.strip():
        return None
    given = features.cells(typed, [column.name for column in task.columns])
    row = [x for column, cell in zip(task.columns, given, strict=True) for x in column.encode(cell)]
    return torch.tensor([row]).clamp(-1e4, 1e4)


ClassifierOutcome = TypeVar("ClassifierOutcome", bound=Outcome[Any, ClassifierTables])


@torch.no_grad()
def with_answers(
    outcome: ClassifierOutcome,
    task: ClassificationTask,
    models: Mapping[str, torch.nn.Module],
    row: Tensor | None,
) -> ClassifierOutcome:
    """Add each model's answer for a typed row to the outcome, or else for the first test row."""
    inputs = task.test.x[:1] if row is None else row
    true = task.classes[task.test.y[0]]
    held_out = (
        f"A held-out row of the class “{true}”" if task.source.is_file else f"A held-out {true}"
    )
    prompt = held_out if row is None else "Yours"
    answers = []
    for name, model in models.items():
        probability, label = model(inputs)[0].softmax(0).max(0)
        right = bool(label == task.test.y[0]) if row is None else None
        answer = f"{task.classes[label]} ({percent(probability)})"
        answers.append(AnswerRow(method=name, prompt=prompt, answer=answer, right=right))
    pixels = ((inputs[0] + 0.5) * 8).round().int().tolist()
    digit = [DigitRow(pixels=pixels)] if task.source is DIGITS else []
    return replace(
        outcome,
        tables=outcome.tables | ClassifierTables(answers=answers, digit=digit),
        data=outcome.data if row is None else [*outcome.data, Source.typed("Your row")],
    )


def download(label: str, name: str, task: ClassificationTask, model: torch.nn.Module) -> FileRow:
    """Offer a classifier's weights, with its classes and the scaling of its inputs."""
    about = {"classes": task.classes, "columns": [vars(column) for column in task.columns]}
    weights = {key: weight.contiguous() for key, weight in model.state_dict().items()}
    return file_row(label, name, save(weights, {"about": json.dumps(about)}))
