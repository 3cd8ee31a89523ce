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
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from backend.engines.polyshap.solving import LeastSquares

Array = NDArray[np.float64]
Coalitions = NDArray[np.bool_]  # (coalitions, players)
Game = Callable[[Coalitions], ArrayLike]


@dataclass(frozen=True)
class Sample:
    """Coalitions to evaluate: the empty one, the full one, then those that `weights` is for."""

    coalitions: Coalitions
    weights: Array

    @cached_property
    def pairs(self) -> NDArray[np.intp]:
        """The row numbers (pairs, 2) of coalitions that are each other's complement."""
        where = {row.tobytes(): i for i, row in enumerate(self.coalitions)}
        found = [(i, where.get(row.tobytes(), -1)) for i, row in enumerate(~self.coalitions)]
        return np.array([pair for pair in found if pair[0] < pair[1]])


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


def count_terms(d: int, order: int, frontier: float = 1.0) -> list[int]:
    """How many terms of each size from 1: C(d,k), but only the share `frontier` of the top size."""
    counts = [math.comb(d, k) for k in range(1, min(order, d) + 1)]
    if len(counts) > 1 and frontier < 1:
        counts[-1] = math.floor(counts[-1] * frontier + 1e-9)
    return counts


def choose_terms(d: int, order: int, frontier: float, rng: np.random.Generator) -> Coalitions:
    """The groups T that get a term. A partial top size is drawn uniformly."""
    groups: list[tuple[int, ...]] = []
    for k, count in enumerate(count_terms(d, order, frontier), 1):
        if count == math.comb(d, k):
            groups += combinations(range(d), k)
            continue
        drawn: set[tuple[int, ...]] = set()
        while len(drawn) < count:
            drawn.add(tuple(sorted(rng.permutation(d)[:k].tolist())))
        groups += sorted(drawn)
    return np.array([_members(d, group) for group in groups])


def pair_shares(terms: Coalitions, coefficients: Array) -> Array:
    """The Shapley interaction of each two players: I_ij = Σ_{T ∋ i,j} a_T / (|T| − 1)."""
    shares = (terms.T * (coefficients / np.maximum(terms.sum(1) - 1, 1))) @ terms
    np.fill_diagonal(shares, 0)
    return np.asarray(shares)


class Estimator:
    """The fit for one sample. It does not depend on the game, so it is factored only once.

    `terms` defaults to the single players, which is KernelSHAP.
    """

    def __init__(self, sample: Sample, terms: Coalitions | None = None) -> None:
        self.coalitions = sample.coalitions
        self._terms = np.eye(self.coalitions.shape[1], dtype=bool) if terms is None else terms
        sizes = self._terms.sum(1)
        self.order = int(sizes.max())
        # X[S,T] = 1 if T ⊆ S
        design = (self.coalitions[2:].astype(np.float32) @ self._terms.T == sizes).astype(float)
        # Minimise Σ w(S)·(y(S) − X·a)² subject to Σ a = t, by writing a = u + t/p with Σ u = 0.
        self._root, self._row_means = np.sqrt(sample.weights), design.mean(1)
        design -= self._row_means[:, None]
        design *= self._root[:, None]
        self._solver = LeastSquares(design)
        # φ_i = Σ_{T ∋ i} a_T / |T|
        self._shares = self._terms.T / sizes  # (d, p)
        self.determined = self._solver.determines(self._shares)

    def _coefficients(self, values: Array) -> Array:
        y = values - values[0]
        total = y[1]
        u = self._solver.solve(self._root * (y[2:] - total * self._row_means))
        return np.asarray(u + total / len(u))

    def __call__(self, values: Array) -> Array:
        """Shapley values from the game's values on `coalitions`."""
        return np.asarray(self._shares @ self._coefficients(values))

    def interactions(self, values: Array) -> Array | None:
        """The polynomial's interactions, if it has any and the sample settles them."""
        if self.order < 2 or not self._solver.full_rank:
            return None
        return pair_shares(self._terms, self._coefficients(values))
