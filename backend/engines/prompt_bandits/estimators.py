"""Estimators of every arm's scores, from the pulls so far.

Each takes the arms' features, their counts of pulls and their sample means. The linear estimator
and the MLP share what they learn between arms that have similar features. Counts and means
may have a leading axis, for many searches at once.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
HIDDEN_UNITS, STEPS, LEARNING_RATE, WEIGHT_DECAY = 16, 100, 0.03, 0.01


def mean(features: Array, counts: NDArray[np.intp], means: Array) -> Array:
    """Estimate each arm by its own sample mean."""
    return means


def linear(features: Array, counts: NDArray[np.intp], means: Array) -> Array:
    """Fit least squares to the means, weighted by counts, which equals a fit to single pulls."""
    root_counts = np.sqrt(counts)[..., None]
    return np.asarray(
        features @ np.linalg.pinv(features * root_counts, 1e-12) @ (means * root_counts)
    )


def mlp_gradients(
    w_in: Array, w_out: Array, x: Array, y: Array, shares: Array
) -> tuple[Array, Array]:
    """Return the gradients of half the weighted squared error plus half the weight decay."""
    hidden = np.maximum(x @ w_in, 0)
    error = (hidden @ w_out - y) * shares[..., None]
    hidden_error = (error @ w_out.mT) * (hidden > 0)
    return x.T @ hidden_error + WEIGHT_DECAY * w_in, hidden.mT @ error + WEIGHT_DECAY * w_out


def first_layer(features: int, rng: np.random.Generator) -> Array:
    """Draw the weights with which the MLP's first layer starts."""
    return rng.normal(0, features**-0.5, (features, HIDDEN_UNITS))


class MlpScoreEstimator:
    """One hidden layer of ReLUs, trained by Adam. Each fit resumes from the last one's weights."""

    def __init__(self, start: Array) -> None:
        self._weights = [start.copy(), np.zeros((*start.shape[:-2], HIDDEN_UNITS, 2))]
        self._moments = [np.zeros((2, *weight.shape)) for weight in self._weights]
        self._steps = 0

    def __call__(self, features: Array, counts: NDArray[np.intp], means: Array) -> Array:
        shares = counts / counts.sum(-1, keepdims=True)
        centre = shares[..., None, :] @ means
        spread = np.sqrt(shares[..., None, :] @ (means - centre) ** 2) + 1e-12
        targets = (means - centre) / spread
        w_in, w_out = self._weights
        for _ in range(STEPS // 4 if self._steps else STEPS):
            self._steps += 1
            rate = LEARNING_RATE * (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
            gradients = mlp_gradients(w_in, w_out, features, targets, shares)
            for weight, (momentum, variance), gradient in zip(
                self._weights, self._moments, gradients, strict=True
            ):
                momentum += 0.1 * (gradient - momentum)
                variance += 0.001 * (gradient**2 - variance)
                weight -= rate * momentum / (np.sqrt(variance) + 1e-8)
        return np.asarray((features @ w_in).clip(0) @ w_out * spread + centre)
