"""Six games with exact Shapley values, fixed before the automatic mode was designed.

Each explains held-out rows of a real table, with absent features taken from 10 training rows.
Tuning used seeds 1 and 2; seed 0 is reported.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import datasets, ensemble, neural_network, svm
from sklearn.exceptions import ConvergenceWarning

from backend.engines.polyshap.exact import ExactEnumeration
from backend.engines.polyshap.method import Array, Game

BUDGETS = (256, 512, 1024, 2048, 4096, 8192, 16384)
BACKGROUND = 10


@dataclass(frozen=True)
class BenchmarkGame:
    """A fitted model. `closed_form` gives one row's exact values against one background row."""

    predict: Callable[[Array], Array]
    background: Array
    rows: Array
    closed_form: Callable[[Array, Array], Array] | None = None

    @property
    def budgets(self) -> list[int]:
        """The budgets that are below full enumeration."""
        return [budget for budget in BUDGETS if budget < 2 ** self.rows.shape[1]]

    def game(self, row: Array) -> Game:
        """Return the game that explains one row."""
        return lambda s: np.mean([self.predict(np.where(s, row, b)) for b in self.background], 0)

    def truth(self, row: Array) -> Array:
        """Return one row's exact Shapley values."""
        if self.closed_form is None:
            exact = ExactEnumeration(len(row))
            return exact(np.asarray(self.game(row)(exact.coalitions)))
        return np.asarray(np.mean([self.closed_form(row, b) for b in self.background], 0))


def _tree_values(tree: Any, leaves: Array, row: Array, other: Array) -> Array:
    """Return one tree's exact Shapley values for a row, against one `other` background row.

    A leaf is reached if the features `ins` are present and the features `outs` are absent.
    """
    values = np.zeros(len(row))
    row, other = row.astype(np.float32), other.astype(np.float32)  # as scikit-learn compares them
    todo: list[tuple[int, set[int], set[int]]] = [(0, set(), set())]
    while todo:
        node, ins, outs = todo.pop()
        if (i := tree.feature[node]) < 0:
            share = leaves[node] / math.comb(len(ins) + len(outs), len(ins))
            values[list(ins)] += share / max(len(ins), 1)
            values[list(outs)] -= share / max(len(outs), 1)
            continue
        sides = tree.children_left[node], tree.children_right[node]
        present, absent = (sides[int(x[i] > tree.threshold[node])] for x in (row, other))
        if present == absent or i in ins or i in outs:
            todo.append((absent if i in outs else present, ins, outs))
        else:
            todo += [(present, ins | {i}, outs), (absent, ins, outs | {i})]
    return values


def _kernel_values(model: Any, gamma: float, row: Array, other: Array) -> Array:
    """Each support vector's term is a product over features: integrate its slope (Owen 1972)."""
    present, absent = (np.exp(-gamma * (model.support_vectors_ - x) ** 2) for x in (row, other))
    nodes, weights = np.polynomial.legendre.leggauss(len(row))
    mixed = absent + (nodes[:, None, None] + 1) / 2 * (present - absent)
    slopes = mixed.prod(2, keepdims=True) / mixed * (present - absent)
    return np.asarray(np.einsum("t,v,tvi->i", weights / 2, model.dual_coef_[0], slopes))


def _case(x: Array, y: Array, kind: str, seed: int) -> BenchmarkGame:
    x = (x - x.mean(0)) / x.std(0)
    held_out, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 5])
    data = x[train[:BACKGROUND]], x[held_out]
    if kind == "mlp":
        net = neural_network.MLPClassifier((64, 32), max_iter=300, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            net.fit(x[train], y[train])
        return BenchmarkGame(lambda rows: net.predict_proba(rows)[:, 1], *data)
    if kind == "svm":
        gamma = 1 / x.shape[1]
        machine = svm.SVC(gamma=gamma).fit(x[train], y[train])
        return BenchmarkGame(
            machine.decision_function, *data, lambda *r: _kernel_values(machine, gamma, *r)
        )
    if kind == "forest":
        model = ensemble.RandomForestRegressor(50, max_depth=8, max_features=0.3, random_state=seed)
        model.fit(x[train], y[train])
        predict, trees, tree_weight = model.predict, model.estimators_, 1 / 50
    else:
        model = ensemble.GradientBoostingClassifier(max_depth=5, random_state=seed)
        model.fit(x[train], y[train])
        predict, trees, tree_weight = (
            model.decision_function,
            model.estimators_[:, 0],
            model.learning_rate,
        )

    def summed(row: Array, other: Array) -> Array:
        found = [_tree_values(t.tree_, t.tree_.value[:, 0, 0], row, other) for t in trees]
        return np.asarray(tree_weight * np.sum(found, 0))

    return BenchmarkGame(predict, *data, summed)


def cases(seed: int) -> dict[str, BenchmarkGame]:
    """Build the games, by name. The digits are classed as five or more against the rest."""
    pixels, digit = datasets.load_digits(return_X_y=True)
    blocks = pixels.reshape(-1, 4, 2, 4, 2).mean((2, 4)).reshape(-1, 16)
    varied = pixels[:, np.sort(np.argsort(pixels.std(0))[-60:])]
    cancer = datasets.load_breast_cancer(return_X_y=True)
    tables = {
        "diabetes, forest": datasets.load_diabetes(return_X_y=True),
        "wine, mlp": datasets.load_wine(return_X_y=True),
        "digit blocks, mlp": (blocks, digit >= 5),
        "cancer, forest": cancer,
        "cancer, svm": cancer,
        "digits, boosting": (varied, digit >= 5),
    }
    return {name: _case(x, y, name.split()[-1], seed) for name, (x, y) in tables.items()}


def smooth_game(seed: int) -> BenchmarkGame:
    """A seventh game, of the kind on which the automatic mode gains least: smooth and mid-sized."""
    x, y = datasets.load_breast_cancer(return_X_y=True)
    return _case(x[:, :17], y, "svm", seed)
