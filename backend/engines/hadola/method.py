"""Human Uncertainty-Aware Data Selection and Automatic Labeling in VQA (ICLR 2026).

People label a small seed, and say how sure they are. Then, round after round, the model draws
unlabelled items, keeps those on which it is about as sure as people tend to be, labels them itself,
drops those whose gradient looks like an error's, and trains. Our model is a linear softmax, so p =
softmax(x·W).
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Features = Any  # items x features, dense or sparse
TOP = 10


def tally(votes: Iterable[tuple[str, float]]) -> dict[str, tuple[int, float]]:
    """For each answer: how many gave it, and HaConf, their mean confidence."""
    stated: dict[str, list[float]] = {}
    for answer, confidence in votes:
        stated.setdefault(answer, []).append(confidence)
    return {answer: (len(own), sum(own) / len(own)) for answer, own in stated.items()}


def tiers(hud: Array) -> NDArray[np.intp]:
    """Low, medium or high uncertainty (0, 1, 2), from the mean of HaConf over distinct answers."""
    return (hud.round(9) < 0.66).astype(np.intp) + (hud.round(9) <= 0.33)


def hu_accuracy(counts: Array, confidences: Array) -> Array:
    """What each answer earns."""
    return np.asarray(confidences * np.minimum(counts / 3, 1))


def kl(p: Array, q: Array) -> Array:
    """KL(p ‖ q) of each row, in nats."""
    return np.asarray((p * np.log(np.where(p > 0, p, 1) / q.clip(1e-30))).sum(-1))


def predict(x: Features, weights: Array) -> Array:
    """Items x answers."""
    logits = x @ weights
    chances = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(chances / chances.sum(1, keepdims=True))


def profile(chances: Array) -> Array:
    """The ten largest, in order. Questions with different answers can be compared by these."""
    top = -np.sort(-chances)[:, :TOP]
    return np.asarray(top / top.sum(1, keepdims=True))


def window(scores: Array, tier: NDArray[np.intp], width: float) -> tuple[float, float]:
    """Stage 1's bounds, from the seed's scores: two tiers' means, and a margin."""
    means = [scores[tier == t].mean() for t in (0, 1) if (tier == t).any()] or [scores.mean()]
    return min(means) - width * scores.std(), max(means) + width * scores.std()


def gradient(x: Features, weights: Array, targets: Array) -> Array:
    """Of the mean cross-entropy against `targets`, whose rows may have any sum."""
    errors = predict(x, weights) * targets.sum(1, keepdims=True) - targets
    return np.asarray(x.T @ errors / len(targets))


def agreement(x: Features, weights: Array, labels: Array, other: Array) -> tuple[Array, Array]:
    """Stage 3: each item's gradient, x·(p − label)ᵀ, against another.

    Their products, and their cosines.
    """
    errors = predict(x, weights) - labels
    products = (errors * (x @ other)).sum(1)
    lengths = np.linalg.norm(errors, axis=1) * np.sqrt((x * x).sum(1)) * np.linalg.norm(other)
    return products, products / lengths.clip(1e-30)


def limits(seed_cosines: Array, seed_traces: Array, reverse: bool) -> tuple[float, float]:
    """The trigger's two thresholds: the seed's tenth percentile, and its ninetieth."""
    trace = np.percentile(seed_traces, 10 if reverse else 90)
    return float(np.percentile(seed_cosines, 10)), float(trace)


def passes(
    cosines: Array, traces: Array, seed_cosines: Array, seed_traces: Array, reverse: bool
) -> Mask:
    """On the right side of both."""
    cosine, trace = limits(seed_cosines, seed_traces, reverse)
    return np.asarray((cosines >= cosine) & (traces >= trace if reverse else traces <= trace))


def targets(labels: Array, reference: Array, humans: Array, beta: float, weight: float) -> Array:
    """Stage 4. CE(y) + β·KL(M_HU ‖ M) + λ·[KL(H ‖ M) − KL(H ‖ M_HU)] is CE against this.

    What is left of it does not depend on the weights. `humans` is nil where nobody was asked.
    """
    return np.asarray(labels + beta * reference + weight * humans)
