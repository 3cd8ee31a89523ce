"""A policy that trains in milliseconds: π ∝ π_ref·exp(w·f), with f from the frozen model.

f is an answer's mean hidden state. A pair's gain Δθ − Δref is then exactly
w·(f_chosen − f_rejected), so this is real DPO, or IPO, on real reference margins.

For SimPO, w·f is added to an answer's mean log-probability per token. That leaves out the policy's
normalising constant, which cancels only between answers of equal length.
"""

import functools
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from backend.core.data import tensor_files
from backend.core.stats import pairing
from backend.engines.rappo import method
from backend.engines.rappo.losses import LOSSES, PreferenceLoss
from backend.engines.rappo.method import Array, DroppingRule, Mask
from backend.engines.rappo.spec import LINEAR_STEPS, PAPER

Indices = NDArray[np.intp]
FEATURES_FILE = PAPER.assets / "features.safetensors"
STORED_NAMES = ("f", "reference", "reference_per_token")  # of the fields of `PairFeatures`
LEARNING_RATE = 0.003


@dataclass(frozen=True)
class PairFeatures:
    """What the linear policy knows of some pairs."""

    differences: Array  # (pairs, width): f_chosen − f_rejected
    reference_margins: Array  # (pairs,): Δref
    token_margins: Array  # (pairs,): the same, with each answer's tokens averaged

    def __len__(self) -> int:
        return len(self.differences)

    def split(self, count: int) -> tuple["PairFeatures", "PairFeatures"]:
        """The first `count` pairs and the rest, all scaled by the first part's root mean square."""
        scale = np.sqrt(np.square(self.differences[:count]).mean(0) + 1e-12)
        scaled = self.differences / scale
        first, rest = (
            PairFeatures(scaled[part], self.reference_margins[part], self.token_margins[part])
            for part in (slice(count), slice(count, None))
        )
        return first, rest


@functools.cache
def recorded_features() -> PairFeatures:
    """The features of the generated pairs, training pairs first, as they ship with Paperplay."""
    stored = tensor_files.tensors(FEATURES_FILE)
    return PairFeatures(*(stored[name].astype(np.float64) for name in STORED_NAMES))


class LinearPreferencePolicy:
    """The weights w, trained by plain gradient descent. A batch is an array of pair indices."""

    def __init__(
        self, train: PairFeatures, flipped: Mask, learning_rate: float, loss: PreferenceLoss
    ) -> None:
        self.weights = np.zeros(train.differences.shape[1])
        # Flipping a label swaps the two answers, which negates the pair's features and margins.
        self._signs = np.where(flipped, -1.0, 1.0)
        self.reference_margins = self._signs * train.reference_margins
        self._differences = train.differences
        self._untrained = train.token_margins if loss.per_token else np.zeros(len(train))
        self._learning_rate, self._loss = learning_rate, loss

    def forward(self, batch: Indices, beta: float) -> Array:
        self._batch_differences = self._differences[batch]
        self._batch_signs = self._signs[batch]
        gains = self._batch_differences @ self.weights
        self._margins, self._beta = self._batch_signs * (self._untrained[batch] + gains), beta
        return self._loss.values(self._margins, beta)

    def descend(self, loss_weights: Array) -> None:
        slopes = loss_weights * self._loss.gradients(self._margins, self._beta) * self._batch_signs
        # With this divisor β sets only the scale of the gains, and one rate suits every loss.
        rate = self._learning_rate / (4 * self._loss.curvature(self._beta))
        self.weights -= rate * (slopes @ self._batch_differences)

    def training_losses(self, beta: float) -> Array:
        """The loss of every training pair, under the label that training saw."""
        margins = self._untrained + self._differences @ self.weights
        return self._loss.values(self._signs * margins, beta)

    def correct(self, test: PairFeatures) -> Mask:
        """The test pairs that training moved towards their label: Δθ > Δref."""
        return test.differences @ self.weights > 0

    def prefers_chosen(self, test: PairFeatures) -> Mask:
        """The test pairs whose chosen answer the trained policy ranks first: Δθ > 0."""
        untrained = test.token_margins if self._loss.per_token else test.reference_margins
        return untrained + test.differences @ self.weights > 0


@dataclass(frozen=True)
class LinearPolicyFit:
    """A trained policy, and how often each training pair was seen and dropped.

    `steps` holds each batch's pair indices, their losses, and which of them were dropped.
    """

    policy: LinearPreferencePolicy
    times_seen: Array
    times_dropped: Array
    steps: list[tuple[Indices, Array, Mask]]


def fit(
    train: PairFeatures,
    flipped: Mask,
    rule: DroppingRule,
    beta: float,
    batch_size: int,
    seed: int,
    learning_rate: float = LEARNING_RATE,
    loss: PreferenceLoss = LOSSES["dpo"],
) -> LinearPolicyFit:
    """Train a linear policy from w = 0. The seed sets the order of the pairs."""
    policy = LinearPreferencePolicy(train, flipped, learning_rate, loss)
    times_seen, times_dropped = np.zeros(len(train)), np.zeros(len(train))
    steps = []
    for batch in islice(pairing.batches(len(train), batch_size, seed), LINEAR_STEPS):
        reference_margins = policy.reference_margins[batch]
        losses, dropped = method.training_step(policy, batch, reference_margins, beta, rule)
        steps.append((batch, losses, dropped))
        np.add.at(times_seen, batch, 1)
        np.add.at(times_dropped, batch, dropped)
    return LinearPolicyFit(policy, times_seen, times_dropped, steps)
