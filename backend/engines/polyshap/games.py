"""A fitted scikit-learn model, and the game that explains one of its predictions."""

import functools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn import compose, ensemble, impute, linear_model, neural_network, pipeline, preprocessing
from sklearn.exceptions import ConvergenceWarning

from backend.core.contract import stopping
from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import fixed, number
from backend.engines.polyshap import data as tables
from backend.engines.polyshap.data import FeatureTable
from backend.engines.polyshap.explainer import CELLS, game_values
from backend.engines.polyshap.method import Array, Coalitions

BACKGROUND, TRAINING_ROWS = 10, 5000
_FORESTS = (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor)


@dataclass(frozen=True)
class ExplainedModel:
    """A model with the rows that stand in for absent features, and the rows it never saw."""

    data: FeatureTable
    model: Any
    background: Array
    held_out: list[int]
    score: float
    explained_class: int | None

    @property
    def output(self) -> str:
        """The name of the model's output that is explained."""
        if self.data.classes is None or self.explained_class is None:
            return self.data.target
        return f"probability that {self.data.target} is {self.data.classes[self.explained_class]}"

    def predict(self, x: Array) -> Array:
        """Return the output that is explained, for each row."""
        stopping.check()
        if self.explained_class is None:
            return np.asarray(self.model.predict(x), dtype=np.float64)
        column = list(self.model.classes_).index(self.explained_class)
        return np.asarray(self.model.predict_proba(x)[:, column], dtype=np.float64)

    def values(self, row: Array, coalitions: Coalitions) -> Array:
        """Return the values of one row's game on these coalitions."""
        return np.asarray(game_values(self.predict, self.background, row[None], coalitions)[0])

    def games(self, rows: Array, coalitions: Coalitions) -> Iterator[Array]:
        """Yield each row's `values`. A forest gets many rows at once, which halves its time.

        Other models get one: a matrix product's rounding would depend on the rest of the batch.
        """
        last = self.model[-1] if isinstance(self.model, pipeline.Pipeline) else self.model
        rows_that_fit = CELLS // (self.background.size * len(coalitions))
        step = max(rows_that_fit, 1) if isinstance(last, _FORESTS) else 1
        for first in range(0, len(rows), step):
            batch = rows[first : first + step]
            yield from game_values(self.predict, self.background, batch, coalitions)

    def explaining(self, name: str) -> Self:
        """Return this model with the named class's probability as the output to explain."""
        if not name.strip():
            return self
        if not (classes := self.data.classes):
            raise InputError(
                f"{quote(self.data.target)} is a quantity, and has no class {quote(name)}. "
                "Leave Class explained (explained) empty."
            )
        seen = {classes[int(code)]: int(code) for code in self.model.classes_}
        caseless = {label.casefold(): code for label, code in seen.items()}
        if (code := seen.get(name, caseless.get(name.strip().casefold()))) is None:
            raise InputError(
                f"Class explained (explained) must be one of {', '.join(map(quote, seen))}, "
                f"not {quote(name)}."
            )
        return replace(self, explained_class=code)

    @property
    def notes(self) -> list[str]:
        """Sentences on what is explained, how good the model is, and how many rows it saw."""
        kind = "accuracy" if self.data.classes else "R²"
        notes = [
            f"The model's output is the {self.output}. On held-out rows its {kind} is "
            f"{fixed(self.score)}."
        ]
        if len(self.data.y) - len(self.held_out) > TRAINING_ROWS:
            notes.append(f"It was fitted to a random {number(TRAINING_ROWS)} of the rows.")
        return notes


@functools.lru_cache(16)
def built_in(dataset: str, kind: str, seed: int) -> ExplainedModel:
    """Fit a model to one of the built-in tables."""
    return fit(tables.built_in(dataset), kind, seed)


def fit(data: FeatureTable, kind: str, seed: int) -> ExplainedModel:
    """Fit on a random four fifths of the rows, or on `TRAINING_ROWS` of them if that is fewer."""
    order = np.random.default_rng(seed).permutation(len(data.y))
    held_out, rest = np.split(order, [len(order) // 5])
    train = rest[:TRAINING_ROWS]
    seen = np.unique(data.y[train])
    if len(seen) < 2:
        raise InputError(f"The target {quote(data.target)} varies in too few rows to fit a model.")
    model = _learner(kind, data.classes is not None, seed)
    if data.levels or np.isnan(data.x).any():
        model = pipeline.make_pipeline(_preprocessing(data), model)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # its held-out score is shown instead
        model.fit(data.x[train], data.y[train])
    scored = held_out[:TRAINING_ROWS]
    score = float(model.score(data.x[scored], data.y[scored]))
    explained = int(seen[-1]) if data.classes else None
    return ExplainedModel(
        data, model, data.x[train[:BACKGROUND]], held_out.tolist(), score, explained
    )


def _learner(kind: str, classify: bool, seed: int) -> Any:
    if kind == "forest":
        forest = ensemble.RandomForestClassifier if classify else ensemble.RandomForestRegressor
        return forest(50, max_depth=8, random_state=seed)
    if kind == "boosting":
        boost = (
            ensemble.GradientBoostingClassifier if classify else ensemble.GradientBoostingRegressor
        )
        return boost(n_estimators=60, max_depth=4, random_state=seed)
    if kind == "mlp":
        net = neural_network.MLPClassifier if classify else neural_network.MLPRegressor
        last = net(hidden_layer_sizes=(32,), alpha=1.0, learning_rate_init=0.01, random_state=seed)
    else:
        last = linear_model.LogisticRegression() if classify else linear_model.Ridge()
    model = pipeline.make_pipeline(preprocessing.StandardScaler(), last)
    if classify:
        return model
    return compose.TransformedTargetRegressor(model, transformer=preprocessing.StandardScaler())


def _preprocessing(data: FeatureTable) -> Any:
    """One-hot encode and impute inside the model, so that each column stays one player."""
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return compose.ColumnTransformer(
        [("categories", one_hot, list(data.levels))],
        remainder=impute.SimpleImputer(strategy="median", keep_empty_features=True),
    )
