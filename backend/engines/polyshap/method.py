"""PolySHAP: estimate Shapley values by fitting a polynomial to a sample of coalitions.

Fumagalli, Witter and Musco, ICLR 2026, arXiv 2601.18608.

A game gives each coalition S of d players a value v(S). Exact Shapley values need all 2^d of
them. KernelSHAP fits a straight line to a weighted sample instead. PolySHAP adds terms for
groups T of players, so that interactions stop being noise:

1. Sample coalitions S, each with a weight w(S).
2. Choose p terms T: the single players, and the groups up to some size, the order.
3. Build the design matrix, X[S,T] = 1 if T ⊆ S.
4. Ask the game for v(S) on the sample.
5. Fit v(S) − v(∅) ≈ Σ_{T ⊆ S} a_T by weighted least squares, exactly at the full coalition.
6. Share out each coefficient equally among its members: φ_i = Σ_{T ∋ i} a_T / |T|.

Steps 1 to 3 (`prepare`) do not depend on the game, so many predictions can share them. Steps 4 to
6 are `estimate`. Both functions are at the end of this file. Order 1 is KernelSHAP.

We depart from the authors' code in two ways. A partial top order is drawn uniformly, and a sample
that does not determine φ is flagged, where their code returns the shortest solution. The page's
automatic mode is not the paper's method, and is in `adaptive.py`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from backend.engines.polyshap.least_squares import ZeroSumLeastSquares

Array = NDArray[np.float64]
Coalitions = NDArray[np.bool_]  # (coalitions, d): True where a player is present
Game = Callable[[Coalitions], ArrayLike]  # gives v(S) for each row


@dataclass(frozen=True)
class CoalitionSample:
    """The m coalitions that the game is asked about, and their weights in the regression."""

    coalitions: Coalitions  # (m, d): the empty one, the full one, then the regression's rows
    weights: Array  # (m − 2,)


def _indicator(d: int, members: tuple[int, ...]) -> NDArray[np.bool_]:
    row = np.zeros(d, bool)
    row[list(members)] = True
    return row


def sample_coalitions(
    d: int, budget: int, paired: bool, rng: np.random.Generator
) -> CoalitionSample:
    """Spend a budget evenly over coalition sizes, with no coalition twice.

    `paired` follows each coalition with its complement. Order 1 then gives the same values as
    order 2 (the paper's Theorem 5.1).
    """
    remaining = min(budget, 2**d) - 2  # R: the budget that is left
    open_sizes = list(range(1, d))  # L counts these: the sizes not yet listed in full
    rows = [np.zeros(d, bool), np.ones(d, bool)]
    weights = []

    # The border trick: a size with no more coalitions than its share R/L is listed in full.
    while listed := [s for s in open_sizes if remaining >= len(open_sizes) * math.comb(d, s)]:
        for s in listed:
            rows += [_indicator(d, members) for members in combinations(range(d), s)]
            # w = μ(s) = d / (C(d,s)·s·(d−s)), the Shapley kernel
            weights += [d / (math.comb(d, s) * s * (d - s))] * math.comb(d, s)
            remaining -= math.comb(d, s)
            open_sizes.remove(s)

    # Leverage-score sampling: a uniform size, then a uniform coalition of that size.
    drawn: dict[bytes, NDArray[np.bool_]] = {}
    while len(drawn) < remaining:
        row = rng.permutation(d) < open_sizes[rng.integers(len(open_sizes))]
        for candidate in (row, ~row) if paired else (row,):
            if len(drawn) < remaining:
                drawn.setdefault(candidate.tobytes(), candidate)
    for row in drawn.values():
        s = int(row.sum())
        # w = μ(s) divided by the chance of being drawn = d·L / (s·(d−s)·R)
        weights.append(d * len(open_sizes) / (s * (d - s) * remaining))
        rows.append(row)
    return CoalitionSample(np.array(rows), np.array(weights, dtype=np.float64))


def count_terms(d: int, order: int, frontier: float = 1.0) -> list[int]:
    """Count the terms of each size k from 1: C(d,k), or the share `frontier` of it at the top."""
    counts = [math.comb(d, k) for k in range(1, min(order, d) + 1)]
    if len(counts) > 1 and frontier < 1:
        counts[-1] = math.floor(counts[-1] * frontier + 1e-9)
    return counts


def choose_terms(d: int, order: int, frontier: float, rng: np.random.Generator) -> Coalitions:
    """Return the groups T that get a term, as (p, d). A partial top size is drawn uniformly."""
    groups: list[tuple[int, ...]] = []
    for k, count in enumerate(count_terms(d, order, frontier), 1):
        if count == math.comb(d, k):
            groups += combinations(range(d), k)
            continue
        drawn: set[tuple[int, ...]] = set()
        while len(drawn) < count:
            drawn.add(tuple(sorted(rng.permutation(d)[:k].tolist())))
        groups += sorted(drawn)
    return np.array([_indicator(d, group) for group in groups])


def pair_interactions(terms: Coalitions, coefficients: Array) -> Array:
    """Return the (d, d) Shapley interactions of a polynomial, which the page's heat maps show."""
    # I_ij = Σ_{T ∋ i,j} a_T / (|T| − 1)
    interactions = (terms.T * (coefficients / np.maximum(terms.sum(1) - 1, 1))) @ terms
    np.fill_diagonal(interactions, 0)
    return np.asarray(interactions)


class ShapleyEstimator(Protocol):
    """Turns a game's values on `coalitions` into Shapley values. `order` is its largest group."""

    coalitions: Coalitions
    order: int

    def __call__(self, values: Array) -> Array:
        """Return the d Shapley values, from one value of the game for each coalition."""

    def interactions(self, values: Array) -> Array | None:
        """Return each two players' Shapley interaction, or None if the fit cannot tell."""


class PolyShapEstimator:
    """The paper's regression on one sample, factored once for any number of games.

    `terms` defaults to the single players, which is KernelSHAP. `determined` says whether every
    least-squares solution gives the same Shapley values.
    """

    def __init__(self, sample: CoalitionSample, terms: Coalitions | None = None) -> None:
        self.coalitions = sample.coalitions
        self._terms = np.eye(self.coalitions.shape[1], dtype=bool) if terms is None else terms
        sizes = self._terms.sum(1)
        self.order = int(sizes.max())

        # X[S,T] = 1 if T ⊆ S, that is, if |S ∩ T| = |T|. Its shape is (m − 2, p).
        design = (self.coalitions[2:].astype(np.float32) @ self._terms.T == sizes).astype(float)
        # The constraint Σ a = t goes away with a = u + t/p and Σ u = 0, since then
        # X·a = (X − x̄)·u + t·x̄, where x̄ holds the mean of each row of X.
        self._row_means = design.mean(1)
        self._root_weights = np.sqrt(sample.weights)
        design -= self._row_means[:, None]
        design *= self._root_weights[:, None]
        self._solver = ZeroSumLeastSquares(design)

        self._shares = self._terms.T / sizes  # (d, p): 1/|T| where i ∈ T, and else 0
        self.determined = self._solver.determines(self._shares)

    def coefficients(self, values: Array) -> Array:
        """Return the a that minimises Σ_S w(S)·(y(S) − Σ_T X[S,T]·a_T)², subject to Σ a = t."""
        # y(S) = v(S) − v(∅), and t is y of the full coalition.
        y = values - values[0]
        total = y[1]
        u = self._solver.solve(self._root_weights * (y[2:] - total * self._row_means))
        return np.asarray(u + total / len(u))

    def __call__(self, values: Array) -> Array:
        """Fit the polynomial to the game's values on `coalitions`, and read off φ."""
        # φ_i = Σ_{T ∋ i} a_T / |T|
        return np.asarray(self._shares @ self.coefficients(values))

    def interactions(self, values: Array) -> Array | None:
        """Return the polynomial's interactions, if it has any and the sample determines them."""
        if self.order < 2 or not self._solver.full_rank:
            return None
        return pair_interactions(self._terms, self.coefficients(values))


def prepare(
    d: int, budget: int, order: int, frontier: float, paired: bool, rng: np.random.Generator
) -> PolyShapEstimator:
    """Steps 1 to 3: sample coalitions, choose the terms, and build the design matrix."""
    if paired:
        budget -= budget % 2  # one coalition without its complement would undo the pairing
    sample = sample_coalitions(d, budget, paired, rng)
    terms = choose_terms(d, order, frontier, rng)
    return PolyShapEstimator(sample, terms)


def estimate(estimator: ShapleyEstimator, game: Game) -> Array:
    """Steps 4 to 6: ask the game, fit the polynomial, and share out its coefficients."""
    values = np.asarray(game(estimator.coalitions), dtype=np.float64)
    return estimator(values)
