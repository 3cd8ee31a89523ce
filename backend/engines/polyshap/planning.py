"""Choosing an estimator that a budget can determine, and the public `shapley_values`."""

import math
import numbers
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted, number
from backend.engines.polyshap import method
from backend.engines.polyshap.adaptive import AdaptiveEstimator
from backend.engines.polyshap.exact import ExactEnumeration
from backend.engines.polyshap.method import Array, Coalitions, Game, ShapleyEstimator
from backend.engines.polyshap.settings import PolyShapEstimatorSettings

# Coalitions per player. With barely one pair for each player, a paired fit has a huge variance.
PAIRING_FROM = 2.4


@dataclass(frozen=True)
class EstimatorRequest:
    """The arguments of `shapley_values` that choose an estimator."""

    budget: int
    order: int | None = None
    paired: bool | None = None
    seed: int = 0
    frontier: float = 1.0

    def __post_init__(self) -> None:
        _whole_number("budget", self.budget, 2)
        _whole_number("order", 1 if self.order is None else self.order, 1)
        if not (isinstance(self.frontier, numbers.Real) and 0 <= self.frontier <= 1):
            raise InputError(f"frontier must be a share from 0 to 1, not {quote(self.frontier)}.")

    @classmethod
    def from_settings(cls, settings: PolyShapEstimatorSettings) -> Self:
        """With pairing left on, the automatic mode may still find the budget too small for it."""
        paired = None if settings.paired else False
        return cls(
            settings.budget, settings.order or None, paired, settings.seed, settings.frontier
        )

    def plan(self, d: int) -> ShapleyEstimator:
        """Draw a sample for d players and factor its fit. An undetermined fit is refused."""
        budget = min(int(self.budget), 2**d)
        if self.order is None and budget == 2**d:
            return ExactEnumeration(d)
        for order, paired in self._candidates(d, budget):
            if estimator := self._prepare(d, budget, order, paired):
                return estimator
        needed = self._coalitions_needed(d, order, paired)
        raise InputError(
            f"A budget of {number(budget)} coalitions is too small to determine order {order} on "
            f"{counted(d, 'feature')}, which takes about {number(needed)} or "
            f"more{' in pairs' if paired else ''}. Raise the "
            f"budget{' or lower the order' if order > 1 else ''}."
        )

    def _candidates(self, d: int, budget: int) -> list[tuple[int, bool]]:
        """List the order and the pairing of each fit to try, the preferred fit first."""
        if self.order is not None:
            return [(int(self.order), self.paired is None or bool(self.paired))]
        if self.paired is None:
            return [(1, False)] if budget < PAIRING_FROM * d else [(1, True), (1, False)]
        if self.paired:
            return [(1, True)]
        # A fit with barely enough rows has a huge variance, so it must have half as many again.
        affordable = min(budget / 1.5, config.TERMS.value)
        higher = [k for k in (3, 2) if self._coalitions_needed(d, k, False) <= affordable]
        return [(order, False) for order in (*higher, 1)]

    def _prepare(self, d: int, budget: int, order: int, paired: bool) -> ShapleyEstimator | None:
        """Return the estimator, or None if its sample would not determine the Shapley values."""
        if budget < min(self._coalitions_needed(d, order, paired), 2**d):
            return None
        terms = sum(method.count_terms(d, order, self.frontier))
        config.TERMS.check(terms, f"Order {order} on {d} features")
        rng = np.random.default_rng(self.seed)
        estimator = method.prepare(d, budget, order, self.frontier, paired, rng)
        if not estimator.determined:
            return None
        return AdaptiveEstimator(estimator, rng) if paired and self.order is None else estimator

    def _coalitions_needed(self, d: int, order: int, paired: bool) -> int:
        """A pair gives one equation, but only terms of odd order then need equations."""
        counts = method.count_terms(d, order, self.frontier)
        return 2 * sum(counts[::2]) if paired else sum(counts) + 1


def _whole_number(name: str, value: Any, least: int) -> int:
    """Return an argument as an int, or raise unless it is a finite number of `least` or more."""
    if not (isinstance(value, numbers.Real) and least <= float(value) < math.inf):
        raise InputError(f"{name} must be a whole number of {least} or more, not {quote(value)}.")
    return int(float(value))


def shapley_values(
    game: Game,
    n_players: int,
    *,
    budget: int = 2048,
    order: int | None = None,
    paired: bool | None = None,
    seed: int = 0,
    frontier: float = 1.0,
) -> Array:
    """Estimate a game's Shapley values from at most `budget` of its coalitions.

    `game` maps a boolean matrix (coalitions x players) to one value per row, and is called once.
    `order` is the size of the largest group that the paper's polynomial fits, and `frontier` the
    share of the groups of that size which it takes. `paired` follows each coalition with its
    complement; None pairs them, unless the automatic mode finds the budget too small for it.

    With no `order` the mode is automatic: exact if the budget covers every coalition; with pairs,
    a fit of all orders under a learned prior (our addition); without, the highest order up to 3
    that the budget carries. A sample that does not determine the values raises `InputError`.

    >>> shapley_values(lambda s: s[:, 0] + 4.0 * (s[:, 1] & s[:, 2]), 3).round(9).tolist()
    [1.0, 2.0, 2.0]
    """
    request = EstimatorRequest(budget, order, paired, seed, frontier)
    estimator = request.plan(_whole_number("n_players", n_players, 1))

    def checked_game(coalitions: Coalitions) -> Array:
        values = np.asarray(game(coalitions.copy()), dtype=np.float64)
        if values.shape != (len(coalitions),) or not np.isfinite(values).all():
            raise InputError("The game must return one finite number for each coalition.")
        return values

    return method.estimate(estimator, checked_game)
