"""The estimators that PolySHAP is compared with."""

import warnings
from collections.abc import Callable

import numpy as np
import shap
from numpy.typing import NDArray

from backend.engines.polyshap.method import Array, Game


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
