"""From a budget to an estimator that it can carry, and `shapley_values` on top of that."""

import math
import numbers
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.engines.polyshap import method
from backend.engines.polyshap.adaptive import Adaptive
from backend.engines.polyshap.exact import Enumeration
from backend.engines.polyshap.method import Array, Coalitions, Game

PAIRING_FROM = 2.4  # coalitions per player: with barely one pair each, a paired fit is wild


class Fit(Protocol):
    """Turns a game's values on `coalitions` into answers. `order` is its largest group."""

    coalitions: Coalitions
    order: int

    def __call__(self, values: Array) -> Array:
        """The Shapley values."""

    def interactions(self, values: Array) -> Array | None:
        """Each two players' Shapley interaction, or None if this fit cannot tell."""


@dataclass(frozen=True)
class Request:
    """The arguments of `shapley_values` that choose an estimator."""

    budget: int
    order: int | None = None
    paired: bool | None = None
    seed: int = 0
    frontier: float = 1.0

    def __post_init__(self) -> None:
        whole("budget", self.budget, 2)
        whole("order", 1 if self.order is None else self.order, 1)
        if not (isinstance(self.frontier, numbers.Real) and 0 <= self.frontier <= 1):
            raise InputError(f"frontier must be a share from 0 to 1, not {quote(self.frontier)}.")

    def plan(self, d: int) -> Fit:
        """Draw a sample for d players and factor its fit. An undetermined one is refused."""
        budget = min(int(self.budget), 2**d)
        if self.order is not None:
            tries = [(int(self.order), self.paired is None or bool(self.paired))]
        elif budget == 2**d:
            return Enumeration(d)
        elif self.paired is None:
            tries = [(1, True), (1, False)][budget < PAIRING_FROM * d :]
        else:
            tries = [(1, True)] if self.paired else [(k, False) for k in self._roomy(d, budget)]
        for order, paired in tries:
            if fit := self._fit(d, budget, order, paired):
                return fit
        needed = self._needed(d, order, paired)
        raise InputError(
            f"A budget of {budget:,} coalitions is too small to determine order {order} on {d} "
            f"features, which takes about {needed:,} or more{' in pairs' if paired else ''}. "
            f"Raise the budget{' or lower the order' if order > 1 else ''}."
        )

    def _fit(self, d: int, budget: int, order: int, paired: bool) -> Fit | None:
        if budget < min(self._needed(d, order, paired), 2**d):
            return None
        terms = sum(method.count_terms(d, order, self.frontier))
        config.TERMS.check(terms, f"Order {order} on {d} features")
        rng = np.random.default_rng(self.seed)
        # One row without its partner would undo the pairing.
        sample = method.draw(d, budget - budget % 2 * paired, paired, rng)
        fit = method.Estimator(sample, method.choose_terms(d, order, self.frontier, rng))
        if not fit.determined:
            return None
        return Adaptive(sample, fit, rng) if paired and self.order is None else fit

    def _needed(self, d: int, order: int, paired: bool) -> int:
        """A pair gives one equation, but only terms of odd order then need equations."""
        counts = method.count_terms(d, order, self.frontier)
        return 2 * sum(counts[::2]) if paired else sum(counts) + 1

    def _roomy(self, d: int, budget: int) -> list[int]:
        """Unpaired orders to try. A fit with barely enough rows is wild, so it wants half again."""
        most = min(budget / 1.5, config.TERMS.value)
        return [k for k in (3, 2) if self._needed(d, k, False) <= most] + [1]


def whole(name: str, value: Any, least: int) -> int:
    """The value as an int, if it is a whole number of at least `least`."""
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
    fit = Request(budget, order, paired, seed, frontier).plan(whole("n_players", n_players, 1))
    values = np.asarray(game(fit.coalitions.copy()), dtype=np.float64)
    if values.shape != (len(fit.coalitions),) or not np.isfinite(values).all():
        raise InputError("The game must return one finite number for each coalition.")
    return fit(values)
