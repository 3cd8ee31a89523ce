"""Intervals and verdicts for claim checks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special  # scipy.stats takes over a second to import

from backend.core.contract.results import MIN_ITEMS, Claim, Verdict
from backend.core.contract.rows import MethodRow, Role

RESAMPLES = 2000
_Z = float(special.ndtri(0.975))


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, from n independent items. One item gives no interval."""

    value: float
    low: float | None
    high: float | None
    n: int


def student_t(values: ArrayLike) -> Estimate:
    """Estimate a mean over seeds or people, with Student's t interval."""
    x = np.asarray(values, dtype=np.float64)
    mean = float(x.mean())
    if len(x) < 2:
        return Estimate(mean, None, None, len(x))
    half = float(special.stdtrit(len(x) - 1, 0.975) * x.std(ddof=1) / np.sqrt(len(x)))
    return Estimate(mean, mean - half, mean + half, len(x))


def bootstrap_mean(values: ArrayLike, seed: int) -> Estimate:
    """Estimate a mean over items, with a percentile bootstrap interval."""
    x = np.asarray(values, dtype=np.float64)
    if len(x) < 2:
        return Estimate(float(x.mean()), None, None, len(x))
    resamples = np.random.default_rng(seed).integers(len(x), size=(RESAMPLES, len(x)))
    low, high = np.nanquantile(x[resamples].mean(1), [0.025, 0.975])
    return Estimate(float(x.mean()), float(low), float(high), len(x))


def proportion(hits: ArrayLike) -> Estimate:
    """The share of true items, with Wilson's interval, which has width even at 0 and at 1."""
    x = np.asarray(hits, dtype=bool)
    return wilson(int(x.sum()), len(x))


def wilson(count: int, n: int) -> Estimate:
    """Estimate a proportion from `count` hits in `n` items, with Wilson's interval."""
    value, shrinkage = count / n, _Z**2 / n
    half = float(np.sqrt(shrinkage * (value * (1 - value) + shrinkage / 4)))
    low, high = ((value + shrinkage / 2 + side * half) / (1 + shrinkage) for side in (-1, 1))
    return Estimate(value, max(low, 0.0), min(high, 1.0), n)


def judge(statement: str, effect: Estimate) -> Claim:
    """The verdict that an effect's interval gives."""
    verdict: Verdict = "unresolved"
    if effect.n >= MIN_ITEMS and effect.low is not None and effect.high is not None:
        verdict = "holds" if effect.low > 0 else "reversed" if effect.high < 0 else "unresolved"
    return Claim(
        statement=statement,
        effect=effect.value,
        low=effect.low,
        high=effect.high,
        n=effect.n,
        verdict=verdict,
    )


def method_row(method: str, role: Role, estimate: Estimate) -> MethodRow:
    """A row of a claim check's `methods` table."""
    return {
        "method": method,
        "role": role,
        "value": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
    }


def auroc(scores: ArrayLike, positive: ArrayLike) -> float:
    """The chance that a positive outscores a negative, ties counting half. NaN without both."""
    x, y = np.asarray(scores), np.asarray(positive, dtype=bool)
    negatives = np.sort(x[~y])
    if not y.any() or y.all():
        return float("nan")
    below = np.searchsorted(negatives, x[y], "left") + np.searchsorted(negatives, x[y], "right")
    return float(below.mean() / (2 * len(negatives)))
