"""From the names of a schedule and an estimator to a search, the uniform baseline included."""

from collections.abc import Callable
from dataclasses import dataclass

from backend.core.stats import pairing
from backend.engines.prompt_bandits import estimators, findings, method
from backend.engines.prompt_bandits.method import (
    Array,
    EliminationSearch,
    ScheduledRound,
    ScoreEstimator,
)

# Each variant's schedule and estimator.
VARIANTS = {
    findings.REJECTS: ("rejects", "mean"),
    findings.UNIFORM: ("uniform", "mean"),
    findings.HALVING: ("halving", "mean"),
    findings.HALVING_LINEAR: ("halving", "linear"),
    findings.HALVING_MLP: ("halving", "mlp"),
    findings.UNIFORM_LINEAR: ("uniform", "linear"),
    findings.UNIFORM_MLP: ("uniform", "mlp"),
}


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

    def rounds(self, features: Array) -> tuple[list[ScheduledRound], bool]:
        """The schedule for arms with these features, and whether its design is G-optimal."""
        arms, width = features.shape
        if self.schedule == "uniform":
            return [ScheduledRound(self.budget, survivors=0)], False
        if self.schedule == "rejects":
            return method.successive_rejects(arms, self.budget), False
        if self.estimator == "linear" and width > 1:
            return method.feature_halving(min(width, arms), self.budget), True
        return method.sequential_halving(arms, self.budget), False

    def estimating(self, first_layer: Callable[[], Array]) -> ScoreEstimator:
        """A new estimator. Only the MLP asks for a `first_layer` to start from."""
        if self.estimator == "mlp":
            return estimators.MlpScoreEstimator(first_layer())
        return {"mean": estimators.mean, "linear": estimators.linear}[self.estimator]

    def start(self, features: Array, seed: int) -> EliminationSearch:
        """Set up the search among arms with these features, of shape (arms, features)."""
        schedule, g_optimal = self.rounds(features)
        rng = pairing.stream(seed, "search")
        estimator = self.estimating(lambda: estimators.first_layer(features.shape[1], rng))
        return EliminationSearch(features, schedule, estimator, self.threshold, g_optimal, rng)
