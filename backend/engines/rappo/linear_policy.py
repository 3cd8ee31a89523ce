"""A policy that trains in milliseconds: π ∝ π_ref·exp(w·f), with f from the frozen model.

f is an answer's mean hidden state. A pair's gain Δθ − Δref is then exactly
w·(f_chosen − f_rejected), so this is real DPO on real reference margins.
"""

import functools
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from backend.core.stats import pairing
from backend.engines.rappo import method
from backend.engines.rappo.method import Array, DroppingRule, Mask
from backend.engines.rappo.spec import LINEAR_STEPS, PAPER

Indices = NDArray[np.intp]
FEATURES_FILE = PAPER.assets / "features.safetensors"
LEARNING_RATE = 0.003


@dataclass(frozen=True)
class PairFeatures:
    """What the linear policy knows of some pairs."""

    differences: Array  # (pairs, width): f_chosen − f_rejected
    reference_margins: Array  # (pairs,): Δref

    def __len__(self) -> int:
        return len(self.differences)

    def split(self, count: int) -> tuple["PairFeatures", "PairFeatures"]:
        """The first `count` pairs and the rest, all scaled by the first part's root mean square."""
        scale = np.sqrt(np.square(self.differences[:count]).mean(0) + 1e-12)
        scaled = self.differences / scale
        first = PairFeatures(scaled[:count], self.reference_margins[:count])
        rest = PairFeatures(scaled[count:], self.reference_margins[count:])
        return first, rest


@functools.cache
def recorded_features() -> PairFeatures:
    """The features of the generated pairs, training pairs first, as they ship with Paperplay."""
    stored = load_file(FEATURES_FILE)
    return PairFeatures(stored["f"].astype(np.float64), stored["reference"].astype(np.float64))


class LinearPreferencePolicy:
    """The weights w, trained by plain gradient descent. A batch is an array of pair indices."""

    def __init__(self, train: PairFeatures, flipped: Mask, learning_rate: float) -> None:
        self.weights = np.zeros(train.differences.shape[1])
        # Flipping a label swaps the two answers, which negates the pair's features and margins.
        self._signs = np.where(flipped, -1.0, 1.0)
        self.reference_margins = self._signs * train.reference_margins
        self._differences = train.differences
        self._learning_rate = learning_rate

    def forward(self, batch: Indices, beta: float) -> Array:
        self._batch_differences = self._differences[batch]
        self._batch_signs = self._signs[batch]
        self._gains = self._batch_signs * (self._batch_differences @ self.weights)
        self._beta = beta
        return method.dpo_losses(self._gains, beta)

    def descend(self, loss_weights: Array) -> None:
        slopes = loss_weights * method.dpo_gradients(self._gains, self._beta) * self._batch_signs
        # The rate is divided by β², so that β sets only the scale of the gains.
        self.weights -= self._learning_rate / self._beta**2 * (slopes @ self._batch_differences)

    def training_losses(self, beta: float) -> Array:
        """The DPO loss of every training pair, under the label that training saw."""
        return method.dpo_losses(self._signs * (self._differences @ self.weights), beta)

    def correct(self, test: PairFeatures) -> Mask:
        """The test pairs that training moved towards their label: Δθ > Δref."""
        return test.differences @ self.weights > 0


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
) -> LinearPolicyFit:
    """Train a linear policy from w = 0. The seed sets the order of the pairs."""
    policy = LinearPreferencePolicy(train, flipped, learning_rate)
    times_seen, times_dropped = np.zeros(len(train)), np.zeros(len(train))
    steps = []
    for batch in islice(pairing.batches(len(train), batch_size, seed), LINEAR_STEPS):
        reference_margins = policy.reference_margins[batch]
        losses, dropped = method.training_step(policy, batch, reference_margins, beta, rule)
        steps.append((batch, losses, dropped))
        np.add.at(times_seen, batch, 1)
        np.add.at(times_dropped, batch, dropped)
    return LinearPolicyFit(policy, times_seen, times_dropped, steps)
