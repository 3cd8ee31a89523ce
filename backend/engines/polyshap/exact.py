"""Shapley values and interactions by their definitions, from every coalition."""

import math

import numpy as np

from backend.engines.polyshap.method import Array, Coalitions, pair_interactions


def every_coalition(d: int) -> Coalitions:
    """Return all 2^d coalitions. Player i is in row r if bit i of r is set."""
    return (np.arange(2**d)[:, None] >> np.arange(d) & 1).astype(bool)


class ExactEnumeration:
    """The exact answer, in the form of an estimator whose sample is every coalition."""

    def __init__(self, d: int) -> None:
        self.coalitions, self.order = every_coalition(d), d

    def __call__(self, values: Array) -> Array:
        """φ_i = Σ_{S ∌ i} |S|!·(d−1−|S|)!/d! · (v(S + i) − v(S))."""
        d, sizes = self.order, self.coalitions.sum(1)
        weight = np.array([1 / (d * math.comb(d - 1, s)) for s in range(d)])
        without = (np.flatnonzero(~column) for column in self.coalitions.T)
        return np.array(
            [weight[sizes[s]] @ (values[s + 2**i] - values[s]) for i, s in enumerate(without)]
        )

    def interactions(self, values: Array) -> Array:
        """Return exact interactions. Differencing along each player gives the coefficients a_T."""
        coefficients = values.copy()
        for i in range(self.order):
            halves = coefficients.reshape(-1, 2, 2**i)
            halves[:, 1] -= halves[:, 0]
        return pair_interactions(self.coalitions, coefficients)
