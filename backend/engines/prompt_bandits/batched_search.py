"""Many searches at once, for the claim check: `method.EliminationSearch` with a leading axis.

All the searches follow one schedule, so they have equally many active arms in every round.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from backend.engines.prompt_bandits import estimators, method
from backend.engines.prompt_bandits.method import Arms, Array
from backend.engines.prompt_bandits.variants import SearchPlan


@dataclass(frozen=True)
class SearchDraws:
    """All the chance in some searches. Variants that share it meet the same examples."""

    orders: Arms  # (searches, arms): the order that breaks ties
    first_layers: Array  # (searches, features, hidden units): where the MLP starts
    examples: Arms  # (searches, pulls, arms): the example that each pull of each arm meets

    @classmethod
    def of(cls, rngs: Sequence[np.random.Generator], features: Array, shape: Sequence[int]) -> Self:
        """Draw a search from each generator, for `shape`: pulls of an arm, arms, and examples."""
        pulls, arms, examples = shape
        return cls(
            np.array([rng.permutation(arms) for rng in rngs]),
            np.array([estimators.first_layer(features.shape[1], rng) for rng in rngs]),
            np.array([rng.integers(examples, size=(pulls, arms)) for rng in rngs]),
        )


def most_pulls(plan: SearchPlan, features: Array) -> int:
    """A bound on the pulls that one arm can get."""
    rounds, g_optimal = plan.rounds(features)
    actives = [len(features), *(survivors for _, survivors in rounds)]
    if g_optimal:
        return plan.budget
    return sum(-(-pulls // active) for (pulls, _), active in zip(rounds, actives, strict=False))


def _allocate(features: Array, active: Arms, pulls: int, g_optimal: bool) -> NDArray[np.intp]:
    """Each active arm's pulls in a round."""
    if not g_optimal:
        each, spare = divmod(pulls, active.shape[1])
        return np.broadcast_to(each + (np.arange(active.shape[1]) < spare), active.shape)

    @functools.cache
    def shares(arms: tuple[int, ...]) -> Array:
        spread = np.zeros(len(features))
        spread[list(arms)] = method.g_optimal_design(features[list(arms)])
        return spread

    return np.array([method.apportion(shares(tuple(sorted(row)))[row], pulls) for row in active])


def search(
    plan: SearchPlan, features: Array, tables: Array, draws: SearchDraws
) -> tuple[NDArray[np.bool_], int]:
    """Search each of `tables`, of shape (searches, arms, examples, 2).

    Returns which arms each search accepts, and the pulls that each one spends.
    """
    rounds, g_optimal = plan.rounds(features)
    estimator = plan.estimating(lambda: draws.first_layers)
    rows, active = np.arange(len(tables))[:, None], draws.orders
    pulls = np.zeros(active.shape, np.intp)
    totals, estimates = np.zeros((2, *active.shape, 2))
    accepted = np.zeros(active.shape, bool)
    for spent, survivors in rounds:
        if spent:
            new = _allocate(features, active, spent, g_optimal)
            turns = np.arange(new.max())
            made = turns < new[..., None]  # (searches, active, turns)
            at = np.where(made, pulls[rows, active][..., None] + turns, 0)
            met = draws.examples[rows[..., None], at, active[..., None]]
            scores = tables[rows[..., None], active[..., None], met]
            before = pulls.copy()
            pulls[rows, active] += new
            # A design is optimal only for its own round's pulls. Otherwise all pulls so far count.
            counts = pulls - before if g_optimal else pulls
            if g_optimal:
                totals[:] = 0
            totals[rows, active] += (scores * made[..., None]).sum(2)
            estimates = estimator(features, counts, totals / counts.clip(1)[..., None])
        means = estimates[rows, active]
        if plan.threshold is None:
            ranking = method.rank_pareto(means)
            acceptable = ~method.dominated(means)[rows, ranking]
        else:
            ranking = method.rank_feasible(means, plan.threshold)
            acceptable = np.broadcast_to(np.arange(active.shape[1]) == 0, active.shape)
        ranked = active[rows, ranking]
        accepted[rows, ranked[:, survivors:]] = acceptable[:, survivors:]
        active = ranked[:, :survivors]
    accepted[rows, active] = True
    return accepted, sum(spent for spent, _ in rounds)
