"""From the names of a schedule and an estimator to a search, the uniform baseline included."""

from dataclasses import dataclass

from backend.core.stats import pairing
from backend.engines.prompt_bandits import estimators, method
from backend.engines.prompt_bandits.method import (
    Array,
    EliminationSearch,
    ScheduledRound,
    ScoreEstimator,
)


@dataclass(frozen=True)
class SearchPlan:
    """A search for the best feasible arm if there is a `threshold`, and else for the Pareto set.

    `schedule` is `rejects`, `halving`, or the baseline `uniform`, which has a single round.
    `estimator` is `mean`, `linear` or `mlp`.
    """

    budget: int
    schedule: str = "rejects"
    estimator: str = "mean"
    threshold: float | None = None

    def start(self, features: Array, seed: int) -> EliminationSearch:
        """Set up the search among arms with these features, of shape (arms, features)."""
        arms, width = features.shape
        g_optimal = (self.schedule, self.estimator) == ("halving", "linear") and width > 1
        if self.schedule == "uniform":
            schedule = [ScheduledRound(self.budget, survivors=0)]
        elif g_optimal:
            schedule = method.feature_halving(min(width, arms), self.budget)
        elif self.schedule == "halving":
            schedule = method.sequential_halving(arms, self.budget)
        else:
            schedule = method.successive_rejects(arms, self.budget)
        rng = pairing.stream(seed, "search")
        estimator: ScoreEstimator
        if self.estimator == "mlp":
            estimator = estimators.MlpScoreEstimator(width, rng)
        else:
            estimator = {"mean": estimators.mean, "linear": estimators.linear}[self.estimator]
        return EliminationSearch(features, schedule, estimator, self.threshold, g_optimal, rng)
