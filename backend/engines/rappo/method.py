"""RAPPO: preference tuning that skips the hardest pairs which the reference model gets wrong.

Zhu, Shi, Peng, Liu, Yan and Wei, ICLR 2026, OpenReview LrHfYPFTtg.

A pair is a prompt with a chosen and a rejected answer. A model's margin Δ on it is the chosen
answer's log-probability minus the rejected one's. DPO raises the trained model's margin above the
frozen reference's. RAPPO first drops a few pairs from every batch.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Rule:
    """What is dropped from a batch. With q = 0 it is DPO.

    `gate` is ln τ. `as_code` follows the authors' code where that differs from the paper. The
    control that is `at_random` drops as many pairs, but any.
    """

    q: int = 0
    gate: float = 0.0
    as_code: bool = False
    at_random: bool = False


def losses(gain: Array, beta: float) -> Array:
    """ℓ = −log σ(β·(Δθ − Δref)), given the `gain` Δθ − Δref."""
    return np.logaddexp(0, -beta * gain)


def slopes(gain: Array, beta: float) -> Array:
    """∂ℓ/∂Δθ = −β·σ(−β·(Δθ − Δref)): the larger a pair's loss, the harder it pulls."""
    return -beta * np.exp(-losses(-gain, beta))


def unaligned(reference: Array, rule: Rule) -> Mask:
    """The pairs on which the reference does not clearly side with the label: Δref ≤ ln τ."""
    return reference < rule.gate if rule.as_code else reference <= rule.gate


def dropped(loss: Array, reference: Array, rule: Rule, rng: np.random.Generator) -> Mask:
    """The q unaligned pairs of largest loss; of equals, the first. Aligned pairs always stay.

    The paper drops nothing unless more than q are unaligned. The code drops what there is.
    """
    doubtful = np.flatnonzero(unaligned(reference, rule))
    count = min(rule.q, len(doubtful)) if rule.as_code else rule.q * (len(doubtful) > rule.q)
    order = doubtful[np.argsort(-loss[doubtful], kind="stable")]
    mask = np.zeros(len(loss), bool)
    mask[(rng.permutation(len(loss)) if rule.at_random else order)[:count]] = True
    return mask


def shares(gone: Mask, rule: Rule) -> Array:
    """Each pair's share of the batch's loss: 1/(s − q) in the paper, 1/s in the code."""
    return ~gone / (len(gone) if rule.as_code else len(gone) - gone.sum())


def contenders(rule: Rule) -> dict[str, Rule]:
    """RAPPO, its baseline, and two controls that each lack one half of its choice."""
    return {
        "RAPPO": rule,
        "DPO": Rule(),
        "Random dropping": Rule(rule.q, rule.gate, rule.as_code, at_random=True),
        "No gate": Rule(rule.q, math.inf, rule.as_code),
    }
