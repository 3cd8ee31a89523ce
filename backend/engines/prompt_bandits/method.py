"""Efficient Multi-objective Prompt Optimization via Pure-exploration Bandits (ICLR 2026).

A prompt is an arm, and a pull scores it on one example. A schedule spends the pulls in rounds.
After each round the arms are ranked by their estimated scores, and those at the end are dropped.
`means` is always arms x scores, and higher is better.
"""

import math

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Schedule = list[tuple[int, int]]  # for each round: the pulls to spend, and the arms to keep


def successive_rejects(arms: int, budget: int) -> Schedule:
    """One arm goes in each round. The longer an arm stays, the more often it has been pulled."""
    harmonic = 0.5 + sum(1 / i for i in range(2, arms + 1))
    schedule, pulled = [], 0
    for active in range(arms, 1, -1):
        wanted = math.ceil((budget - arms) / (harmonic * active))
        schedule.append(((wanted - pulled) * active, active - 1))
        pulled = wanted
    return schedule


def sequential_halving(arms: int, budget: int) -> Schedule:
    """Half the arms go in each round, and every round has the same budget.

    If that leaves the first round short of a pull for each arm, the later rounds pay for it.
    """
    rounds, schedule = math.ceil(math.log2(arms)), Schedule()
    share = budget // rounds if budget >= arms * rounds else (budget - arms) // (rounds - 1)
    while arms > 1:
        each = share // arms if schedule else max(share // arms, 1)
        schedule.append((each * arms, arms := math.ceil(arms / 2)))
    return schedule


def feature_halving(features: int, budget: int) -> Schedule:
    """For a linear model, only the number of features matters: it is halved instead."""
    rounds = math.ceil(math.log2(features))
    return [(budget // rounds, math.ceil(features / 2**r)) for r in range(1, rounds + 1)]


def rank_feasible(means: Array, threshold: float) -> NDArray[np.intp]:
    """GenSec: the arms over the threshold, by their first score; then the rest, nearest first."""
    feasible = means[:, 1] > threshold
    return np.lexsort((-np.where(feasible, means[:, 0], means[:, 1]), ~feasible))


def dominated(means: Array) -> NDArray[np.bool_]:
    """Whether another arm is as good in every score, and better in one."""
    lead = means[None] - means[:, None]
    return np.asarray(np.any((lead >= 0).all(-1) & (lead > 0).any(-1), 1))


def gaps(means: Array) -> Array:
    """How far the scores would have to move for an arm, or one that it beats, to change sides."""
    itself = np.eye(len(means), dtype=bool)
    ahead = (means[:, None] - means[None]).max(-1)  # M(i, j): i's greatest lead over j
    behind = np.where(itself, -np.inf, -ahead).max(1)  # g(i)
    safe = np.minimum(ahead, ahead.T.clip(0) + behind.clip(0))
    return np.asarray(np.where(dominated(means), behind, np.where(itself, np.inf, safe).min(1)))


def rank_pareto(means: Array) -> NDArray[np.intp]:
    """GenPSI: the doubtful arms first. An arm that is clearly good is dropped too, as accepted."""
    return np.lexsort((dominated(means), gaps(means)))


def design(features: Array, tolerance: float = 0.01) -> Array:
    """The G-optimal shares of pulls: they make the least sure prediction as sure as can be."""
    left, sizes, _ = np.linalg.svd(features, full_matrices=False)
    basis = left[:, sizes > 1e-9 * sizes[0]]
    shares, rank = np.full(len(basis), 1 / len(basis)), basis.shape[1]
    while True:
        doubt = (basis * np.linalg.solve(basis.T * shares @ basis, basis.T).T).sum(1)
        if doubt.max() <= rank * (1 + tolerance):
            return shares
        shares = shares * doubt / rank


def apportion(shares: Array, pulls: int) -> NDArray[np.intp]:
    """Whole pulls by the largest remainders, so that the budget is spent and never passed."""
    counts = (shares * pulls).astype(np.intp)
    counts[np.argsort(counts - shares * pulls, kind="stable")[: pulls - counts.sum()]] += 1
    return counts


def hypervolume(means: Array, corner: Array) -> float:
    """The area above `corner` in which these arms beat every point."""
    first, second = (means - corner).clip(0)[np.argsort(-means[:, 0])].T
    return float(first @ np.diff(np.maximum.accumulate(second), prepend=0))


def soft_reward(mean: Array, threshold: float) -> float:
    """An arm's first score, unless its second is over a tenth short of the threshold."""
    return float(mean[0]) if mean[1] >= threshold - 0.1 * abs(threshold) else 0.0
