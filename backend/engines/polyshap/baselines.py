"""The estimators that PolySHAP is compared with."""

import warnings
from collections.abc import Callable

import numpy as np
import shap
from numpy.typing import NDArray
from sklearn.ensemble import GradientBoostingRegressor

from backend.engines.polyshap.method import Array, CoalitionSample, Game


def kernel_explainer(
    predict: Callable[[Array], Array], background: Array, row: Array, budget: int
) -> Array:
    """Return the estimate of shap's KernelExplainer, with its feature selection off."""
    explainer = shap.KernelExplainer(predict, background)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Linear regression equation is singular")
        # shap's count leaves out the empty and the full coalition.
        values = explainer.shap_values(row, nsamples=max(budget - 2, 1), l1_reg=0, silent=True)
    return np.asarray(values, dtype=np.float64)


def regression_msr(
    sample: CoalitionSample, values: Array, depth: int = 6, rate: float = 0.3, trees: int = 100
) -> Array:
    """RegressionMSR: the exact values of trees fitted to the sample, corrected for their errors.

    The authors fit XGBoost at its defaults. scikit-learn's boosted trees stand in for it, by
    default with the same number, depth and learning rate.
    """
    present = sample.coalitions.astype(np.float64)
    d = present.shape[1]
    # The trees stop splitting at a fixed small variance, so the values are standardised.
    spread = float(values.std()) or 1.0
    y = (values - values.mean()) / spread
    model = GradientBoostingRegressor(
        n_estimators=trees, max_depth=depth, learning_rate=rate, random_state=0
    ).fit(present, y)
    explainer = shap.TreeExplainer(model, np.zeros((1, d)), feature_perturbation="interventional")
    of_trees = explainer.shap_values(np.ones(d), check_additivity=False)
    return np.asarray(
        spread * (of_trees + maximum_sample_reuse(sample, y - model.predict(present)))
    )


def maximum_sample_reuse(sample: CoalitionSample, values: Array) -> Array:
    """Estimate by a weighted sum in which every coalition counts for every player.

    φ_i = (v(D) − v(∅))/d + Σ_S w(S)·v(S)·([i ∈ S] − |S|/d), where D holds all d players.
    """
    rows = sample.coalitions[2:]
    centred = rows - rows.mean(1, keepdims=True)
    return np.asarray(
        (values[1] - values[0]) / rows.shape[1] + sample.weights * values[2:] @ centred
    )


def permutation(game: Game, d: int, budget: int, rng: np.random.Generator) -> Array:
    """Average each player's marginal contribution over random orders and their reverses.

    A coalition that was asked about before is free, as it is for the other estimators.
    """
    asked: set[bytes] = set()
    positions: list[NDArray[np.int64]] = []
    while len(positions) < budget:
        position = rng.permutation(d)
        prefixes = np.arange(d + 1)[:, None] > position
        asked |= {row.tobytes() for row in (*prefixes, *~prefixes)}
        if positions and len(asked) > budget:
            break
        positions += [position, d - 1 - position]
    chains = np.arange(d + 1)[:, None] > np.array(positions)[:, None]  # (orders, d + 1, d)
    contributions = np.diff(np.reshape(game(chains.reshape(-1, d)), (-1, d + 1)))
    return np.asarray(np.take_along_axis(contributions, np.array(positions), 1).mean(0))
