"""Efficient Multi-objective Prompt Optimization via Pure-exploration Bandits.

Li, Shi, Ou, Shen and Yang, ICLR 2026, arXiv 2605.14553.

Each of K prompts is an arm, and a pull scores it on one example. With a budget of B pulls, GenSec
seeks the best feasible arm (the highest μ₁ with μ₂ > τ), and GenPSI seeks the Pareto set. Both
repeat a round of four exchangeable parts, which `EliminationSearch` joins:

1. A schedule says how many pulls the round has, and how many arms survive it.
2. An allocator shares the pulls among the active arms: evenly, or by a G-optimal design.
3. An estimator gives each active arm's scores μ̂: sample means, or a model in `estimators.py`.
4. An eliminator ranks the active arms, and those at the end of the ranking are dropped.

The schedules and gaps follow the code of the algorithms that the paper adapts, EGE and GEGE. We
depart from that code only so that every arm is pulled and the budget is never passed.

`means` has shape (arms, 2), and higher is better in both scores. The rankings also take leading
axes, for many searches at once.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Arms = NDArray[np.intp]
# From the arms' features, their counts of pulls and their sample means to every arm's μ̂.
ScoreEstimator = Callable[[Array, NDArray[np.intp], Array], Array]
ACTIVE, ACCEPTED, REJECTED = "active", "accepted", "rejected"


class ScheduledRound(NamedTuple):
    """The pulls that a round spends, and the number of arms that stay active after it."""

    pulls: int
    survivors: int


def successive_rejects(arms: int, budget: int) -> list[ScheduledRound]:
    """Drop one arm in each round. The longer an arm stays, the more often it has been pulled."""
    # L = ½ + Σ_{i=2..K} 1/i
    harmonic = 0.5 + sum(1 / i for i in range(2, arms + 1))
    schedule, pulled = [], 0
    for active in range(arms, 1, -1):
        # n_r = ⌈(B − K) / (L·(K + 1 − r))⌉: each active arm's pulls by the end of round r
        target = math.ceil((budget - arms) / (harmonic * active))
        schedule.append(ScheduledRound((target - pulled) * active, active - 1))
        pulled = target
    return schedule


def sequential_halving(arms: int, budget: int) -> list[ScheduledRound]:
    """Drop half the arms in each of ⌈log₂ K⌉ rounds, which all have the same budget.

    If that leaves the first round short of a pull for each arm, the later rounds pay for it.
    """
    rounds = math.ceil(math.log2(arms))
    per_round = budget // rounds if budget >= arms * rounds else (budget - arms) // (rounds - 1)
    schedule: list[ScheduledRound] = []
    active = arms
    while active > 1:
        per_arm = per_round // active if schedule else max(per_round // active, 1)
        survivors = math.ceil(active / 2)
        schedule.append(ScheduledRound(per_arm * active, survivors))
        active = survivors
    return schedule


def feature_halving(features: int, budget: int) -> list[ScheduledRound]:
    """Keep ⌈d / 2^r⌉ arms after round r: a linear model's cost depends on its d features alone."""
    rounds = math.ceil(math.log2(features))
    return [
        ScheduledRound(budget // rounds, math.ceil(features / 2**r)) for r in range(1, rounds + 1)
    ]


def g_optimal_design(features: Array, tolerance: float = 0.01) -> Array:
    """Return the arms' shares π of the pulls that minimise the largest variance of a prediction."""
    left, singular_values, _ = np.linalg.svd(features, full_matrices=False)
    basis = left[:, singular_values > 1e-9 * singular_values[0]]
    rank = basis.shape[1]
    shares = np.full(len(basis), 1 / len(basis))
    while True:
        # φ_iᵀ·(Σ_j π_j·φ_j·φ_jᵀ)⁻¹·φ_i. At the optimum, its maximum equals the rank.
        variances = (basis * np.linalg.solve(basis.T * shares @ basis, basis.T).T).sum(1)
        if variances.max() <= rank * (1 + tolerance):
            return shares
        shares = shares * variances / rank


def apportion(shares: Array, pulls: int) -> NDArray[np.intp]:
    """Round shares to whole pulls by the largest remainders, so that exactly `pulls` are spent."""
    counts = (shares * pulls).astype(np.intp)
    by_remainder = np.argsort(counts - shares * pulls, kind="stable")
    counts[by_remainder[: pulls - counts.sum()]] += 1
    return counts


def rank_feasible(means: Array, threshold: float) -> Arms:
    """GenSec's ranking: the arms with μ̂₂ > τ by falling μ̂₁, and then the rest by falling μ̂₂."""
    first, second = means[..., 0], means[..., 1]
    feasible = second > threshold
    return np.lexsort((-np.where(feasible, first, second), ~feasible))


def greatest_leads(means: Array) -> Array:
    """Return M(i,j) = max_k (μ̂_ik − μ̂_jk), arm i's greatest lead over j: (arms, arms)."""
    first, second = (score[..., None] - score[..., None, :] for score in np.moveaxis(means, -1, 0))
    return np.asarray(np.maximum(first, second))


def dominated(means: Array) -> NDArray[np.bool_]:
    """Mark each arm for which another is as good in every score, and better in one."""
    lead = greatest_leads(means)
    return np.asarray(np.any((lead <= 0) & (lead.mT > 0), -1))


def gaps(means: Array) -> Array:
    """Return how far the scores must move for an arm, or one that it beats, to change sides."""
    lead = greatest_leads(means) + np.diag(np.full(means.shape[-2], np.inf))  # so that j ≠ i
    # g_i = max_{j≠i} −M(i,j): the gap of a dominated arm
    deficit = -lead.min(-1)
    # f_i = min_{j≠i} min(M(i,j), M(j,i)⁺ + g_j⁺): the gap of any other arm
    margin = np.minimum(lead, lead.mT.clip(0) + deficit.clip(0)[..., None, :]).min(-1)
    return np.asarray(np.where(dominated(means), deficit, margin))


def rank_pareto(means: Array) -> Arms:
    """GenPSI's ranking: by rising gap, so that the arms easiest to classify are dropped first."""
    return np.lexsort((dominated(means), gaps(means)))


class EliminationSearch:
    """GenSec if there is a `threshold` τ, and GenPSI if it is None.

    `rounds` runs the whole search. A caller whose pulls are slow, and who reports while making
    them, instead alternates `next_pulls` and `end_round` until the search is `over`.
    """

    def __init__(
        self,
        features: Array,
        schedule: list[ScheduledRound],
        estimator: ScoreEstimator,
        threshold: float | None,
        g_optimal: bool,
        rng: np.random.Generator,
    ) -> None:
        arms = len(features)
        self._features, self._estimator = features, estimator
        self._threshold, self._g_optimal = threshold, g_optimal
        self._rounds_left = list(schedule)
        self._active = rng.permutation(arms)  # so that ties favour no place in the list
        self._totals = np.zeros((arms, 2))
        self.pulls = np.zeros(arms, np.intp)
        self.estimates = np.full((arms, 2), np.nan)
        self.states = np.full(arms, ACTIVE, object)

    @property
    def over(self) -> bool:
        """Whether every arm is accepted or rejected."""
        return not self._rounds_left

    @property
    def answer(self) -> Arms:
        """The accepted arms."""
        return np.flatnonzero(self.states == ACCEPTED)

    def rounds(self, pull: Callable[[Arms], Array]) -> Iterator[None]:
        """Search, and yield after each round. `pull` gives two scores for each arm of a list."""
        while not self.over:
            arms = self.next_pulls()
            self.end_round(arms, pull(arms))
            yield

    def next_pulls(self) -> Arms:
        """Parts 1 and 2: list this round's pulls, with one entry for each."""
        pulls = self._rounds_left[0].pulls
        if self._g_optimal:
            shares = g_optimal_design(self._features[self._active])
            return np.repeat(self._active, apportion(shares, pulls))
        return np.resize(self._active, pulls)  # every arm comes once before any comes again

    def end_round(self, arms: Arms, scores: Array) -> None:
        """Parts 3 and 4: estimate from the pulls' scores, of shape (pulls, 2), and drop arms."""
        counts = np.bincount(arms, minlength=len(self.pulls))
        totals = np.zeros_like(self._totals)
        np.add.at(totals, arms, scores)
        self.pulls += counts
        self._totals += totals
        # A design is optimal only for its own round's pulls. Otherwise all pulls so far count.
        if not self._g_optimal:
            counts, totals = self.pulls, self._totals
        if len(arms):
            estimates = self._estimator(self._features, counts, totals / counts.clip(1)[:, None])
            self.estimates[self._active] = estimates[self._active]
        self._eliminate(self._rounds_left.pop(0).survivors)

    def _eliminate(self, survivors: int) -> None:
        active, means = self._active, self.estimates[self._active]
        if self._threshold is None:
            # GenPSI accepts a dropped arm unless another active arm dominates it.
            ranking = rank_pareto(means)
            acceptable = ~dominated(means)
        else:
            # GenSec accepts only the top arm.
            ranking = rank_feasible(means, self._threshold)
            acceptable = np.arange(len(active)) == ranking[0]
        dropped = ranking[survivors:]
        self.states[active[dropped]] = np.where(acceptable[dropped], ACCEPTED, REJECTED)
        self._active = active[ranking[:survivors]]
        if self.over:
            self.states[self._active] = ACCEPTED
