"""From the pulls so far to every arm's scores.

Each takes the arms' features, how often each was pulled, and the mean of its pulls. The last two
share what they learn between arms that have like features.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Estimator = Callable[[Array, NDArray[np.intp], Array], Array]
HIDDEN, STEPS, RATE, DECAY = 16, 100, 0.03, 0.01


def mean(features: Array, counts: NDArray[np.intp], means: Array) -> Array:
    """Each arm by itself."""
    return means


def linear(features: Array, counts: NDArray[np.intp], means: Array) -> Array:
    """Least squares on the single pulls, which is the same as on the means, weighted."""
    root = np.sqrt(counts)[:, None]
    return np.asarray(features @ np.linalg.lstsq(features * root, means * root)[0])


def slopes(inner: Array, outer: Array, x: Array, y: Array, shares: Array) -> tuple[Array, Array]:
    """The gradients of half the weighted squared error plus half the weight decay."""
    hidden = (x @ inner).clip(0)
    error = (hidden @ outer - y) * shares[:, None]
    return x.T @ (error @ outer.T * (hidden > 0)) + DECAY * inner, hidden.T @ error + DECAY * outer


class Network:
    """One hidden layer of ReLUs, trained by Adam. Each fit goes on from the last."""

    def __init__(self, features: int, rng: np.random.Generator) -> None:
        self._weights = [rng.normal(0, features**-0.5, (features, HIDDEN)), np.zeros((HIDDEN, 2))]
        self._moments = [np.zeros((2, *weight.shape)) for weight in self._weights]
        self._steps = 0

    def __call__(self, features: Array, counts: NDArray[np.intp], means: Array) -> Array:
        shares = counts / counts.sum()
        centre = shares @ means
        spread = np.sqrt(shares @ (means - centre) ** 2) + 1e-12
        inner, outer = self._weights
        for _ in range(STEPS // 4 if self._steps else STEPS):
            self._steps += 1
            rate = RATE * (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
            found = slopes(inner, outer, features, (means - centre) / spread, shares)
            for weight, (first, second), slope in zip(
                self._weights, self._moments, found, strict=True
            ):
                first += 0.1 * (slope - first)
                second += 0.001 * (slope**2 - second)
                weight -= rate * first / (np.sqrt(second) + 1e-8)
        return np.asarray((features @ inner).clip(0) @ outer * spread + centre)
