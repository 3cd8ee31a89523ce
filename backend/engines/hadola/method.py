"""HaDola: a model labels its own training data, guided by how sure human annotators were.

Lan, Liu, Schlegel, Zhao, Liu, Schütze, Hedderich and Seidl, "Human Uncertainty-Aware Data Selection
and Automatic Labeling in Visual Question Answering", ICLR 2026, arXiv 2510.11295.

People label a small seed set, and say how sure they are. `fit_to_humans` trains a reference model
M_HU on it. Then each round of `self_train` draws unlabelled items, and has four stages:

1. Discriminate: keep the items on which the model is about as sure as people tend to be.
2. Self-annotate: label them with the model's own answers.
3. Error trigger: drop those whose gradient looks like that of a wrong label.
4. Train on the seed and on everything that has been kept.

Our model M is a linear softmax (`linear_model.py`), where the paper tunes vision-language models.
We could not read the authors' code, so each detail marked "our reading" fills a gap. Distributions
and one-hot labels are (items, answers).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.engines.hadola.linear_model import (
    Array,
    Features,
    adam,
    gradient,
    gradient_alignment,
    one_hot,
    predict,
)

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
LOW, MEDIUM, HIGH = 0, 1, 2  # the tiers of human uncertainty
PROFILE_LENGTH = 10
FIT_STEPS, ROUND_STEPS = 40, 8


# Measures of human uncertainty


def tally(votes: Iterable[tuple[str, float]]) -> dict[str, tuple[int, float]]:
    """Give each answer's number of votes, and its HaConf: the mean confidence of its voters."""
    confidences: dict[str, list[float]] = {}
    for answer, confidence in votes:
        confidences.setdefault(answer, []).append(confidence)
    return {answer: (len(c), sum(c) / len(c)) for answer, c in confidences.items()}


def tiers(hud: Array) -> Indices:
    """Sort items into tiers of uncertainty by HUD, the mean of HaConf over their distinct answers.

    The paper's HUD is a mean confidence, so a high HUD means low uncertainty.
    """
    hud = hud.round(9)
    return np.select([hud >= 0.66, hud > 0.33], [LOW, MEDIUM], HIGH).astype(np.intp)


def kl(p: Array, q: Array) -> Array:
    """Compute KL(p ‖ q) for each row, in nats."""
    return np.asarray((p * np.log(np.where(p > 0, p, 1) / q.clip(1e-30))).sum(-1))


@dataclass(frozen=True)
class AnnotatedItems:
    """Items with their annotators' votes."""

    x: Features
    counts: Array  # each answer's votes, out of ten
    confidences: Array  # each answer's HaConf
    hud: Array  # the mean HaConf of all the answers that were given
    tier: Indices

    def __len__(self) -> int:
        return len(self.tier)

    def __getitem__(self, rows: Indices) -> "AnnotatedItems":
        return AnnotatedItems(
            self.x[rows], self.counts[rows], self.confidences[rows], self.hud[rows], self.tier[rows]
        )

    @cached_property
    def labels(self) -> Array:
        """The majority answer y, one-hot."""
        return one_hot(self.counts)

    @cached_property
    def human_distribution(self) -> Array:
        """H, which is HaConf scaled to sum to 1."""
        return np.asarray(self.confidences / self.confidences.sum(1, keepdims=True))

    @cached_property
    def hu_accuracy(self) -> Array:
        """What a model earns for giving each answer."""
        # HU-acc(a) = HaConf(a)·min(count(a) / 3, 1)
        return np.asarray(self.confidences * np.minimum(self.counts / 3, 1))


# Stage 1: discriminate


def confidence_profile(distributions: Array) -> Array:
    """Keep each row's ten largest probabilities, in order, and scale them to sum to 1.

    This makes items with different answers comparable (our reading).
    """
    top = -np.sort(-distributions)[:, :PROFILE_LENGTH]
    return np.asarray(top / top.sum(1, keepdims=True))


def window(seed_scores: Array, tier: Indices, width: float) -> tuple[float, float]:
    """Set the range of scores that pass, from the seed items' own scores (our reading)."""
    # [τ₁ − σ, τ₂ + σ], with τ₁ ≤ τ₂ the two tiers' mean scores, and σ the standard deviation
    means = [seed_scores[tier == t].mean() for t in (LOW, MEDIUM) if (tier == t).any()]
    means = means or [seed_scores.mean()]
    margin = width * seed_scores.std()
    return min(means) - margin, max(means) + margin


# Stage 3: the error trigger


def gradient_consistency(
    x: Features, labels: Array, weights: Array, seed_set: AnnotatedItems
) -> Array:
    """Measure how far each item's gradient points the way of the seed's mean gradient."""
    # s_g = cos(g(θ_t), g_ref(θ_t))
    _, cosines = gradient_alignment(
        x, weights, labels, gradient(seed_set.x, weights, seed_set.labels)
    )
    return cosines


def tracin(
    x: Features, labels: Array, reference_weights: Array, weights: Array, validation: AnnotatedItems
) -> Array:
    """Estimate each item's influence on the validation loss, at the first and present weights."""

    def influence(theta: Array) -> Array:
        validation_gradient = gradient(validation.x, theta, validation.labels)
        products, _ = gradient_alignment(x, theta, labels, validation_gradient)
        return products

    # s_tr = g(θ₀)·∇L_val(θ₀) + g(θ_t)·∇L_val(θ_t)
    return influence(reference_weights) + influence(weights)


class ErrorTrigger(NamedTuple):
    """The trigger's signals for some items, its thresholds, and which items pass."""

    cosines: Array  # s_g
    influences: Array  # s_tr
    cosine_limit: float  # τ_g
    influence_limit: float  # τ_t
    passed: Mask


def error_trigger(
    cosines: Array, influences: Array, seed_cosines: Array, seed_influences: Array, reverse: bool
) -> ErrorTrigger:
    """Keep an item if s_g ≥ τ_g and s_tr ≤ τ_t, which are percentiles of the seed (our reading).

    In TracIn a large influence is helpful, so that rule drops the most helpful items. With
    `reverse`, the least helpful are dropped instead.
    """
    cosine_limit = float(np.percentile(seed_cosines, 10))
    influence_limit = float(np.percentile(seed_influences, 10 if reverse else 90))
    influence_passes = influences >= influence_limit if reverse else influences <= influence_limit
    passed = (cosines >= cosine_limit) & influence_passes
    return ErrorTrigger(cosines, influences, cosine_limit, influence_limit, passed)


# Stage 4: train


def soft_targets(
    labels: Array, reference_predictions: Array, humans: Array, beta: float, lambda_: float
) -> Array:
    """Give the targets whose cross-entropy is the paper's loss, up to a constant.

    `reference_predictions` are M_HU's. `humans` is H, or zeros for an item that nobody annotated.
    """
    # L = CE(y, M) + β·KL(M_HU ‖ M) + λ·[KL(H ‖ M) − KL(H ‖ M_HU)] = CE(y + β·M_HU + λ·H, M) + const
    return np.asarray(labels + beta * reference_predictions + lambda_ * humans)


def fit_to_humans(items: AnnotatedItems, lambda_: float, learning_rate: float) -> Array:
    """Train from zero on people's labels and confidences. On the seed, this gives M_HU.

    It stops early, since at convergence the seed's gradient, which s_g needs, would be only noise.
    """
    start = np.zeros((items.x.shape[1], items.counts.shape[1]), np.float32)
    targets = items.labels + lambda_ * items.human_distribution
    return adam(start, items.x, targets, FIT_STEPS, learning_rate)


# The loop


@dataclass(frozen=True)
class SelfTrainingOptions:
    """HaDola's settings. Switching off the window, the trigger, or β and λ gives an ablation."""

    use_window: bool
    window_width: float  # in standard deviations
    use_trigger: bool
    reverse_trigger: bool
    beta: float
    lambda_: float
    learning_rate: float


@dataclass(frozen=True)
class SelfTrainingRound:
    """What happened to the items of one round."""

    drawn: Indices  # their rows in the features
    labels: Indices  # the model's answers
    scores: Array  # what stage 1 compared with the window
    window: tuple[float, float]
    in_window: Mask
    trigger: ErrorTrigger | None
    kept: Mask
    weights_before: Array
    weights_after: Array


def self_train(
    features: Features,
    seed_rows: Indices,
    seed_set: AnnotatedItems,
    validation: AnnotatedItems,
    draws: Iterable[Indices],
    reference_weights: Array,
    options: SelfTrainingOptions,
) -> Iterator[SelfTrainingRound]:
    """Run a round of HaDola for each of the `draws`, starting from the weights of M_HU.

    `features` has a row for every item. `seed_rows` are those of the annotated `seed_set`, and each
    draw holds rows of the unlabelled pool, whose votes this function is never given. `validation`
    is some annotated items on which the trigger measures influence.
    """
    # The seed items of low and medium uncertainty set every threshold.
    clear_rows = np.flatnonzero(seed_set.tier != HIGH)
    clear = seed_set[clear_rows] if len(clear_rows) else seed_set
    # h_ω: how people spread their confidence over an item's answers, on average
    human_profile = confidence_profile(clear.human_distribution).mean(0)

    def score(x: Features, weights: Array) -> Array:
        # KL(h_ω ‖ M(u))
        return kl(human_profile, confidence_profile(predict(x, weights)))

    def targets_for(x: Features, labels: Array, humans: Array) -> Array:
        return soft_targets(
            labels, predict(x, reference_weights), humans, options.beta, options.lambda_
        )

    low, high = window(score(clear.x, reference_weights), clear.tier, options.window_width)
    weights = reference_weights
    train_rows = seed_rows
    train_targets = targets_for(seed_set.x, seed_set.labels, seed_set.human_distribution)
    for drawn in draws:
        x = features[drawn]

        # 1. Discriminate.
        scores = score(x, weights)
        in_window = (low <= scores) & (scores <= high)
        if not options.use_window:
            in_window = np.ones_like(in_window)

        # 2. Self-annotate: ŷ is the answer of the previous round's model.
        labels = one_hot(predict(x, weights))

        # 3. The error trigger.
        trigger, kept = None, in_window
        if options.use_trigger:
            trigger = error_trigger(
                cosines=gradient_consistency(x, labels, weights, seed_set),
                influences=tracin(x, labels, reference_weights, weights, validation),
                seed_cosines=gradient_consistency(clear.x, clear.labels, weights, seed_set),
                seed_influences=tracin(
                    clear.x, clear.labels, reference_weights, weights, validation
                ),
                reverse=options.reverse_trigger,
            )
            kept = in_window & trigger.passed

        # 4. Train. A self-annotated item has no H, so it has no λ term (our reading).
        new_targets = targets_for(x, labels, humans=np.zeros_like(labels))
        train_rows = np.concatenate([train_rows, drawn[kept]])
        train_targets = np.concatenate([train_targets, new_targets[kept]])
        weights_before = weights
        weights = adam(
            weights, features[train_rows], train_targets, ROUND_STEPS, options.learning_rate
        )
        yield SelfTrainingRound(
            drawn=drawn,
            labels=labels.argmax(1),
            scores=scores,
            window=(low, high),
            in_window=in_window,
            trigger=trigger,
            kept=kept,
            weights_before=weights_before,
            weights_after=weights,
        )
