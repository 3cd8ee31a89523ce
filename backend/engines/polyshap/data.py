"""Tables to explain: scikit-learn's, or a user's made numeric."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import datasets

from backend.core import config
from backend.core.errors import InputError, quote
from backend.core.reading import Table, read_table
from backend.core.results import Source
from backend.core.settings import Upload
from backend.engines.polyshap.method import Array
from backend.engines.polyshap.spec import Explain

MIN_ROWS, MAX_LEVELS = 20, 30
_DIABETES = [
    *("age", "sex", "body mass index", "blood pressure", "cholesterol", "LDL", "HDL"),
    *("cholesterol / HDL", "log triglycerides", "blood sugar"),
]


@dataclass(frozen=True)
class Data:
    """Features as numbers with NaN for gaps. `levels` names the codes of categorical columns."""

    x: Array
    y: Array
    features: list[str]
    target: str
    classes: list[str] | None
    source: Source
    levels: dict[int, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def show(self, row: int, column: int) -> str:
        """A cell as a person would write it."""
        value = self.x[row, column]
        if np.isnan(value):
            return "missing"
        return self.levels[column][int(value)] if column in self.levels else f"{value:.6g}"


def built_in(name: str) -> Data:
    """A real table that scikit-learn ships."""
    if name == "diabetes":
        x, y = datasets.load_diabetes(return_X_y=True, scaled=False)
        source = Source(name="Diabetes", kind="real", credit="Efron et al. 2004")
        return Data(x, y, _DIABETES, "disease progression", None, source)
    if name == "wine":
        bunch, target, classes = datasets.load_wine(), "cultivar", ["1", "2", "3"]
        source = Source(name="Wine", kind="real", credit="Forina et al., UCI, CC BY 4.0")
    else:
        bunch, target, classes = datasets.load_breast_cancer(), "tumour", ["malignant", "benign"]
        credit = "Wolberg, Street and Mangasarian, UCI, CC BY 4.0"
        source = Source(name="Breast cancer Wisconsin", kind="real", credit=credit)
    features = [str(feature).replace("_", " ") for feature in bunch.feature_names]
    features = [feature.replace(" of diluted wines", "") for feature in features]
    return Data(bunch.data, bunch.target, features, target, classes, source)


def uploaded(upload: Upload, settings: Explain) -> Data:
    """A user's table, with what was left out or filled in reported."""
    table = read_table(upload, settings)
    synonyms = ("target", "label", "class", "outcome")
    target = table.find(settings.target, synonyms) or list(table.columns)[-1]
    y, classes = _target(table, target)
    known = ~np.isnan(y)
    if known.sum() < MIN_ROWS:
        raise InputError(f"Fitting needs {MIN_ROWS} rows with a target; there are {known.sum()}.")
    notes = [f"Rows left out for lack of a target: {(~known).sum():,}."] if not known.all() else []
    columns: dict[str, Array] = {}
    levels = {}
    for name in (name for name in table.columns if name != target):
        values, names = _encode(table, name)
        if reason := _useless(values, known, names):
            notes.append(f"Column {quote(name)} was left out: {reason}.")
            continue
        if gaps := int(np.isnan(values[known]).sum()):
            filler = "its own category" if names else "the median"
            notes.append(f"Column {quote(name)} has {gaps:,} gaps; the model sees {filler} there.")
        if names:
            levels[len(columns)] = names
        columns[name] = values[known]
    if not columns:
        raise InputError(
            f"No column beside {quote(target)} can serve as a feature. " + " ".join(notes)
        )
    config.FEATURES.check(len(columns), f"A table of {len(columns)} features")
    x, source = np.column_stack(list(columns.values())), Source(name=upload.name, kind="user")
    return Data(x, y[known], list(columns), target, classes, source, levels, table.notes + notes)


def _encode(table: Table, name: str) -> tuple[Array, list[str] | None]:
    """A column's numbers, or else codes for its words and the words."""
    if (values := table.numbers(name)) is not None:
        return values, None
    words: list[Any] = ["" if cell is None else str(cell).strip() for cell in table.columns[name]]
    codes = {word: code for code, word in enumerate(sorted(set(words) - {""}))}
    return np.array([codes.get(word, np.nan) for word in words], dtype=np.float64), list(codes)


def _target(table: Table, name: str) -> tuple[Array, list[str] | None]:
    """Words, or two distinct numbers, are classes. Other numbers are a quantity."""
    y, classes = _encode(table, name)
    distinct = np.unique(y[~np.isnan(y)])
    if len(distinct) < 2:
        raise InputError(f"The target {quote(name)} never varies, so there is nothing to predict.")
    if classes is None and len(distinct) == 2:
        return np.where(np.isnan(y), y, y == distinct[1]), [f"{value:g}" for value in distinct]
    if classes and (len(classes) > MAX_LEVELS or Counter(y).most_common(1)[0][1] < 2):
        raise InputError(
            f"The target {quote(name)} has {len(classes):,} different texts, too many for classes. "
            f"Set Target column (target) to one of {table.listing()}."
        )
    return y, classes


def _useless(whole: Array, known: NDArray[np.bool_], names: list[str] | None) -> str | None:
    """Why a column cannot serve as a feature of the rows whose target is `known`, if it cannot."""
    values = whole[known]
    gaps = np.isnan(values)
    distinct = len(np.unique(values[~gaps]))
    if distinct + bool(names and gaps.any()) < 2:
        return "it never varies"
    if names and (distinct > MAX_LEVELS or distinct == len(values)):
        return f"its {distinct:,} different texts look like names or free text"
    if not names and (np.diff(whole) == 1).all():
        return "it only counts the rows"
    if not names and np.nanmax(np.abs(values)) > 1e30:
        return "its numbers are too large to fit a model to"
    return None
