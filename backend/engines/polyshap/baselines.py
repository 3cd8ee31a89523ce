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
    """shap's estimate at that budget, with its feature selection off."""
    explainer = shap.KernelExplainer(predict, background)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Linear regression equation is singular")
        # shap's count leaves out the empty and the full coalition.
        found = explainer.shap_values(row, nsamples=max(budget - 2, 1), l1_reg=0, silent=True)
    return np.asarray(found, dtype=np.float64)


def permutation(game: Game, d: int, budget: int, rng: np.random.Generator) -> Array:
    """What each player adds, averaged over random orders and their reverses.

    A coalition that was asked about before is free, as it is for the other estimators.
    """
    asked: set[bytes] = set()
    places: list[NDArray[np.int64]] = []
    while len(places) < budget:
        place = rng.permutation(d)
        joined = np.arange(d + 1)[:, None] > place
        asked |= {row.tobytes() for row in (*joined, *~joined)}
        if places and len(asked) > budget:
            break
        places += [place, d - 1 - place]
    chains = np.arange(d + 1)[:, None] > np.array(places)[:, None]  # (orders, d + 1, d)
    gains = np.diff(np.reshape(game(chains.reshape(-1, d)), (-1, d + 1)))
    return np.asarray(np.take_along_axis(gains, np.array(places), 1).mean(0))
