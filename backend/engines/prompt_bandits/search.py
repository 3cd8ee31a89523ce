"""A search, round by round. The caller makes the pulls, from a table or with a real model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from backend.core.stats import pairing
from backend.engines.prompt_bandits import estimators, method

Array = NDArray[np.float64]
Arms = NDArray[np.intp]
ACTIVE, ACCEPTED, REJECTED = "active", "accepted", "rejected"


@dataclass(frozen=True)
class Plan:
    """With a `threshold` it seeks the best feasible arm, and with None the Pareto set.

    `schedule` is `rejects`, `halving`, or the baseline `uniform`.
    """

    budget: int
    schedule: str = "rejects"
    estimator: str = "mean"
    threshold: float | None = None


class Search:
    """Until it is `over`: pull the arms that are `wanted`, and `tell` it their scores."""

    def __init__(self, plan: Plan, features: Array, seed: int) -> None:
        arms, width = features.shape
        self._plan, self._features, self._rng = plan, features, pairing.stream(seed, "search")
        self._designs = (plan.schedule, plan.estimator) == ("halving", "linear") and width > 1
        if plan.schedule == "uniform":
            self._left = [(plan.budget, 0)]
        elif self._designs:
            self._left = method.feature_halving(min(width, arms), plan.budget)
        elif plan.schedule == "halving":
            self._left = method.sequential_halving(arms, plan.budget)
        else:
            self._left = method.successive_rejects(arms, plan.budget)
        self._estimate: estimators.Estimator = (
            estimators.Network(width, self._rng)
            if plan.estimator == "mlp"
            else getattr(estimators, plan.estimator)
        )
        self.pulls, self._totals = np.zeros(arms, np.intp), np.zeros((arms, 2))
        self.estimates = np.full((arms, 2), np.nan)
        self.states = np.full(arms, ACTIVE, object)
        self._active = self._rng.permutation(arms)  # so that ties favour no place in the list

    @property
    def over(self) -> bool:
        """Whether every arm is accepted or rejected."""
        return not self._left

    @property
    def answer(self) -> Arms:
        """The accepted arms."""
        return np.flatnonzero(self.states == ACCEPTED)

    def wanted(self) -> Arms:
        """This round's pulls. Every arm comes once before any comes again."""
        pulls, active = self._left[0][0], self._active
        if self._designs:
            return np.repeat(active, method.apportion(method.design(self._features[active]), pulls))
        return np.resize(active, pulls)

    def tell(self, arms: Arms, scores: Array) -> None:
        """End the round: estimate, rank, and drop."""
        counts, totals = np.bincount(arms, minlength=len(self.pulls)), np.zeros_like(self._totals)
        np.add.at(totals, arms, scores)
        self.pulls, self._totals = self.pulls + counts, self._totals + totals
        if not self._designs:  # a design is optimal only for its own round's pulls
            counts, totals = self.pulls, self._totals
        if len(arms):
            found = self._estimate(self._features, counts, totals / counts.clip(1)[:, None])
            self.estimates[self._active] = found[self._active]
        self._drop(self._left.pop(0)[1])

    def _drop(self, keep: int) -> None:
        active, means = self._active, self.estimates[self._active]
        if self._plan.threshold is None:
            order, good = method.rank_pareto(means), ~method.dominated(means)
        else:
            order = method.rank_feasible(means, self._plan.threshold)
            good = np.arange(len(active)) == order[0]
        self.states[active[order[keep:]]] = np.where(good[order[keep:]], ACCEPTED, REJECTED)
        self._active = active[order[:keep]]
        if self.over:
            self.states[self._active] = ACCEPTED
