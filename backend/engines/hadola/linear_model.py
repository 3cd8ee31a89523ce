"""The model that stands in for the paper's vision-language models: M(x) = softmax(x·W).

Features are (items, features) and end in a constant. The weights W are (features, answers).
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.core.contract import stopping

Array = NDArray[np.floating[Any]]
Features = Any  # a dense or a sparse array


def predict(x: Features, weights: Array) -> Array:
    """Give each item's distribution over the answers, as (items, answers)."""
    logits = x @ weights
    exponentials = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(1, keepdims=True))


def one_hot(scores: Array) -> Array:
    """Put a 1 at each row's largest entry, and 0 elsewhere."""
    return np.asarray(np.eye(scores.shape[1], dtype=scores.dtype)[scores.argmax(1)])


def gradient(x: Features, weights: Array, targets: Array) -> Array:
    """Differentiate the mean cross-entropy against `targets`, whose rows may have any sum."""
    errors = predict(x, weights) * targets.sum(1, keepdims=True) - targets
    return np.asarray(x.T @ errors / len(targets))


def gradient_alignment(
    x: Features, weights: Array, labels: Array, other: Array
) -> tuple[Array, Array]:
    """Give the dot product, and the cosine, of each item's own gradient with an `other` gradient.

    An item's gradient is the outer product x·(M(x) − label)ᵀ, so it is never formed.
    """
    errors = predict(x, weights) - labels
    products = (errors * (x @ other)).sum(1)
    norms = np.linalg.norm(errors, axis=1) * np.sqrt((x * x).sum(1)) * np.linalg.norm(other)
    return products, products / norms.clip(1e-30)


def adam(weights: Array, x: Features, targets: Array, steps: int, learning_rate: float) -> Array:
    """Minimise the cross-entropy against `targets` by full-batch Adam, and return new weights."""
    first_moment, second_moment = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(1, steps + 1):
        stopping.check()
        slope = gradient(x, weights, targets)
        first_moment += 0.1 * (slope - first_moment)
        second_moment += 0.001 * (slope * slope - second_moment)
        step_size = learning_rate * math.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        weights = weights - step_size * first_moment / (np.sqrt(second_moment) + 1e-8)
    return weights
