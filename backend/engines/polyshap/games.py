"""A fitted scikit-learn model, and the game that explains one of its predictions."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import shap
from sklearn import compose, ensemble, impute, linear_model, neural_network, pipeline, preprocessing
from sklearn.exceptions import ConvergenceWarning

from backend.core import stopping
from backend.core.errors import InputError, quote
from backend.engines.polyshap.data import Data
from backend.engines.polyshap.method import Array, Coalitions

BACKGROUND, TRAINING_ROWS = 10, 5000


@dataclass(frozen=True)
class Fitted:
    """A model with the rows that stand in for absent features, and the rows it never saw."""

    data: Data
    model: Any
    background: Array
    held_out: list[int]
    score: float
    explained_class: int | None

    @property
    def output(self) -> str:
        """What the model's number means."""
        if self.data.classes is None or self.explained_class is None:
            return self.data.target
        return f"probability that {self.data.target} is {self.data.classes[self.explained_class]}"

    def predict(self, x: Array) -> Array:
        """The number that is explained."""
        stopping.check()
        if self.explained_class is None:
            return np.asarray(self.model.predict(x), dtype=np.float64)
        column = list(self.model.classes_).index(self.explained_class)
        return np.asarray(self.model.predict_proba(x)[:, column], dtype=np.float64)

    def values(self, row: int, coalitions: Coalitions) -> Array:
        """v(S): the mean prediction with the row's features on S and the background's elsewhere."""
        x = self.data.x[row]
        mixed = np.where(coalitions[:, None], x, self.background).reshape(-1, len(x))
        return np.asarray(self.predict(mixed).reshape(len(coalitions), -1).mean(1))

    def kernel_explainer(self, row: int, budget: int) -> Array:
        """shap's estimate for the same game and budget, with its feature selection off."""
        explainer = shap.KernelExplainer(self.predict, self.background)
        # shap's count leaves out the empty and the full coalition.
        found = explainer.shap_values(self.data.x[row], nsamples=budget - 2, l1_reg=0, silent=True)
        return np.asarray(found, dtype=np.float64)


def fit(data: Data, kind: str, seed: int) -> Fitted:
    """Fit on a random four fifths of the rows, or on `TRAINING_ROWS` of them if that is fewer."""
    order = np.random.default_rng(seed).permutation(len(data.y))
    held_out, rest = np.split(order, [len(order) // 5])
    train = rest[:TRAINING_ROWS]
    seen = np.unique(data.y[train])
    if len(seen) < 2:
        raise InputError(f"The target {quote(data.target)} varies in too few rows to fit a model.")
    model = _learner(kind, data.classes is not None, seed)
    if data.levels or np.isnan(data.x).any():
        model = pipeline.make_pipeline(_preparation(data), model)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # its held-out score is shown instead
        model.fit(data.x[train], data.y[train])
    scored = held_out[:TRAINING_ROWS]
    score = float(model.score(data.x[scored], data.y[scored]))
    explained = int(seen[-1]) if data.classes else None
    return Fitted(data, model, data.x[train[:BACKGROUND]], held_out.tolist(), score, explained)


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


def _preparation(data: Data) -> Any:
    """Categories are spread out inside the model, so that each column stays one player."""
    spread = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return compose.ColumnTransformer(
        [("categories", spread, list(data.levels))],
        remainder=impute.SimpleImputer(strategy="median", keep_empty_features=True),
    )
