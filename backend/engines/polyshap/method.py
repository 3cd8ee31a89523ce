"""PolySHAP: estimate Shapley values by fitting a polynomial to a sample of coalitions.

Fumagalli, Witter and Musco, ICLR 2026, arXiv 2601.18608.

A game gives each coalition S of d players a value v(S). Exact Shapley values need all 2^d of
them. KernelSHAP fits a straight line to a weighted sample instead. PolySHAP adds terms for
groups of players, so that interactions stop being noise, and then shares out each term's
coefficient equally among its members.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from backend.core import config
from backend.core.errors import InputError

Array = NDArray[np.float64]
Coalitions = NDArray[np.bool_]  # (coalitions, players)
Game = Callable[[Coalitions], ArrayLike]


@dataclass(frozen=True)
class Sample:
    """Coalitions to evaluate: the empty one, the full one, then those that `weights` is for."""

    coalitions: Coalitions
    weights: Array


def draw(d: int, budget: int, paired: bool, rng: np.random.Generator) -> Sample:
    """Spend a budget evenly over coalition sizes. `paired` follows each with its complement."""
    left = min(budget, 2**d) - 2
    sizes = list(range(1, d))
    rows, weights = [np.zeros(d, bool), np.ones(d, bool)], []
    # The border trick: a size with no more coalitions than its share is listed in full.
    while whole := [s for s in sizes if left >= len(sizes) * math.comb(d, s)]:
        for s in whole:
            rows += [_members(d, chosen) for chosen in combinations(range(d), s)]
            # μ(s) = d / (C(d,s)·s·(d−s))
            weights += [d / (math.comb(d, s) * s * (d - s))] * math.comb(d, s)
            left -= math.comb(d, s)
            sizes.remove(s)
    drawn: dict[bytes, NDArray[np.bool_]] = {}
    while len(drawn) < left:
        row = rng.permutation(d) < sizes[rng.integers(len(sizes))]
        for candidate in (row, ~row) if paired else (row,):
            if len(drawn) < left:
                drawn.setdefault(candidate.tobytes(), candidate)
    # w = μ(s) divided by the chance of being drawn = d·L / (s·(d−s)·R)
    weights += [d * len(sizes) / (r.sum() * (d - r.sum()) * left) for r in drawn.values()]
    return Sample(np.array([*rows, *drawn.values()]), np.array(weights, dtype=np.float64))


def _members(d: int, chosen: tuple[int, ...]) -> NDArray[np.bool_]:
    row = np.zeros(d, bool)
    row[list(chosen)] = True
    return row


def count_terms(d: int, order: int) -> int:
    """p = C(d,1) + … + C(d,k)."""
    return sum(math.comb(d, k) for k in range(1, min(order, d) + 1))


class Estimator:
    """The fit for one sample. It does not depend on the game, so it is factored only once."""

    def __init__(self, sample: Sample, order: int) -> None:
        d = sample.coalitions.shape[1]
        config.TERMS.check(count_terms(d, order), f"Order {order} on {d} features")
        self.sample, self.order = sample, order
        groups = (t for k in range(1, min(order, d) + 1) for t in combinations(range(d), k))
        terms = np.array([_members(d, group) for group in groups], dtype=np.float64)  # (p, d)
        # X[S,T] = 1 if T ⊆ S
        design = (sample.coalitions[2:] @ terms.T == terms.sum(1)).astype(np.float64)
        # φ_i = Σ_{T ∋ i} a_T / |T|
        share = terms.T / terms.sum(1)  # (d, p)
        # Minimise Σ w(S)·(y(S) − X·a)² subject to Σ a = t, by writing a = u + t/p with Σ u = 0.
        root = np.sqrt(sample.weights)
        centred = root[:, None] * (design - design.mean(1, keepdims=True))
        left, singular, right = np.linalg.svd(centred, full_matrices=False)
        rank = int((singular > 1e-10 * singular.max(initial=0)).sum())
        left, singular, right = left[:, :rank], singular[:rank], right[:rank]
        self._from_rows: Array = (share @ right.T / singular) @ left.T * root  # (d, rows)
        self._from_total: Array = share.mean(1) - self._from_rows @ design.mean(1)
        # φ is determined if every change of u that the rows cannot see leaves it unchanged.
        unseen = share - share.mean(1, keepdims=True) - share @ right.T @ right
        self.determined = bool(np.abs(unseen).max() < 1e-7)

    def __call__(self, values: Array) -> Array:
        """Shapley values from the game's values on `sample.coalitions`."""
        y = values - values[0]
        return np.asarray(self._from_rows @ y[2:] + self._from_total * y[1])


def plan(d: int, budget: int, order: int | None, paired: bool, seed: int) -> Estimator:
    """Draw a sample and factor its fit. With no order, take the highest that the budget carries."""
    if d < 1 or budget < 2 or (order is not None and order < 1):
        raise InputError(
            "PolySHAP needs a player, a budget of 2 or more and an order of 1 or more."
        )
    if paired and budget < 2**d:
        budget -= budget % 2  # one row without its partner would undo the pairing
    sample = draw(d, budget, paired, np.random.default_rng(seed))
    for k in [order] if order else _affordable(d, budget, paired):
        if (estimator := Estimator(sample, k)).determined:
            return estimator
    raise InputError(
        f"A budget of {budget:,} coalitions is too small to determine order {order or 1} on {d} "
        f"features, which takes about {_rows_needed(d, order or 1, paired):,} or more. "
        "Raise the budget or lower the order."
    )


def _rows_needed(d: int, order: int, paired: bool) -> int:
    """A pair gives one equation, but only terms of odd order then need equations."""
    if paired:
        return 2 * sum(math.comb(d, k) for k in range(1, min(order, d) + 1, 2))
    return count_terms(d, order) + 1


def _affordable(d: int, budget: int, paired: bool) -> list[int]:
    """Orders to try. A fit with barely enough rows is wild, so each wants half as many again.

    Paired order 2 equals paired order 1 (Theorem 5.1), and every order is exact at full budget.
    """
    higher = () if budget >= 2**d else (3,) if paired else (3, 2)
    fits = [k for k in higher if count_terms(d, k) <= config.TERMS.value]
    return [k for k in fits if budget >= 1.5 * _rows_needed(d, k, paired)] + [1]


def shapley_values(
    game: Game,
    n_players: int,
    *,
    budget: int = 2048,
    order: int | None = None,
    paired: bool = True,
    seed: int = 0,
) -> Array:
    """Estimate a game's Shapley values from at most `budget` of its coalitions.

    `game` maps a boolean matrix (coalitions x players) to one value per row. `order` is the size
    of the largest interaction fitted; None chooses it from the budget. A budget that does not
    determine the values raises `InputError`.

    >>> shapley_values(lambda s: s[:, 0] + 4.0 * (s[:, 1] & s[:, 2]), 3).round(9).tolist()
    [1.0, 2.0, 2.0]
    """
    order = None if order is None else int(order)
    estimator = plan(int(n_players), int(budget), order, paired, seed)
    coalitions = estimator.sample.coalitions
    values = np.asarray(game(coalitions), dtype=np.float64)
    if values.shape != (len(coalitions),) or not np.isfinite(values).all():
        raise InputError("The game must return one finite number for each coalition.")
    return estimator(values)


def every_coalition(d: int) -> Coalitions:
    """All 2^d coalitions. Player i is in row r if bit i of r is set."""
    return (np.arange(2**d)[:, None] >> np.arange(d) & 1).astype(bool)


def exact(values: Array) -> Array:
    """Shapley values by their definition, from the game's values on `every_coalition`."""
    d = len(values).bit_length() - 1
    members = every_coalition(d)
    # φ_i = Σ_{S ∌ i} |S|!·(d−1−|S|)!/d! · (v(S + i) − v(S))
    weight = np.array([1 / (d * math.comb(d - 1, s)) for s in range(d)])
    without = [np.flatnonzero(~members[:, i]) for i in range(d)]
    return np.array(
        [weight[members[s].sum(1)] @ (values[s + 2**i] - values[s]) for i, s in enumerate(without)]
    )
