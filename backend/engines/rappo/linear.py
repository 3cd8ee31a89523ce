"""A policy that trains in milliseconds: π ∝ π_ref·exp(w·f), with f from the frozen model.

f is an answer's mean hidden state. A pair's gain Δθ − Δref is then exactly w·(f_chosen −
f_rejected), so this is real DPO on real reference margins.
"""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from backend.core.stats import pairing
from backend.engines.rappo import method
from backend.engines.rappo.method import Array, Mask, Rule
from backend.engines.rappo.spec import PAPER, STEPS

RECORDED = PAPER.assets / "features.safetensors"
RATE = 0.003


@dataclass(frozen=True)
class Features:
    """For each pair, chosen minus rejected: in f, and in the reference's log-probability."""

    f: Array
    reference: Array

    def split(self, train: int) -> tuple[Self, Self]:
        """The first pairs and the rest, with f standardised by the first."""
        f = self.f / np.sqrt(np.square(self.f[:train]).mean(0) + 1e-12)
        first, rest = (type(self)(f[s], self.reference[s]) for s in (np.s_[:train], np.s_[train:]))
        return first, rest


@functools.cache
def recorded() -> Features:
    """Those of the generated pairs."""
    stored = load_file(RECORDED)
    return Features(stored["f"].astype(np.float64), stored["reference"].astype(np.float64))


def flips(count: int, noise: float, seed: int) -> Mask:
    """The training labels that are made wrong. More noise flips these and others."""
    return pairing.stream(seed, "flips").random(count) < noise


@dataclass(frozen=True)
class Fit:
    """The weights, and how often each training pair was seen and dropped.

    `steps` holds each batch's rows, their losses, and which of them were dropped.
    """

    w: Array
    seen: Array
    dropped: Array
    steps: list[tuple[NDArray[np.intp], Array, Mask]]

    def right(self, test: Features) -> Mask:
        """The pairs that training moved towards their label: Δθ > Δref."""
        return test.f @ self.w > 0


def fit(
    train: Features,
    flipped: Mask,
    rule: Rule,
    beta: float,
    batch: int,
    seed: int,
    rate: float = RATE,
) -> Fit:
    """Gradient descent. Its rate is divided by β², so that β sets only the scale of the gains."""
    sign, rng = np.where(flipped, -1.0, 1.0), pairing.stream(seed, "dropping")
    w, (seen, dropped) = np.zeros(train.f.shape[1]), np.zeros((2, len(sign)))
    steps = []
    for _, rows in zip(range(STEPS), pairing.batches(len(sign), batch, seed), strict=False):
        f = train.f[rows]
        gain, reference = sign[rows] * (f @ w), sign[rows] * train.reference[rows]
        gone = method.dropped(losses := method.losses(gain, beta), reference, rule, rng)
        steps.append((rows, losses, gone))
        pulls = method.shares(gone, rule) * method.slopes(gain, beta) * sign[rows]
        w -= rate / beta**2 * (pulls @ f)
        np.add.at(seen, rows, 1)
        np.add.at(dropped, rows, gone)
    return Fit(w, seen, dropped, steps)
