from itertools import combinations, permutations

import numpy as np
from hypothesis import strategies as st

from backend.engines.polyshap.exact import ExactEnumeration

SEEDS = st.integers(0, 10**6)


def random_game(d, seed):
    table = np.random.default_rng(seed).normal(size=2**d)
    return lambda coalitions: table[coalitions @ 2 ** np.arange(d)]


def by_permutations(game, d):
    gains = np.zeros(d)
    orders = list(permutations(range(d)))
    for order in orders:
        joined = np.arange(d + 1)[:, None] > np.argsort(order)
        gains[list(order)] += np.diff(game(joined))
    return gains / len(orders)


def exactly(game, d):
    return (exact := ExactEnumeration(d))(game(exact.coalitions))


def polynomial(d, degree, seed=0):
    """A game with a random term for every group up to that size, and its Shapley values."""
    groups = [list(g) for k in range(1, degree + 1) for g in combinations(range(d), k)]
    terms = list(zip(groups, np.random.default_rng(seed).normal(size=len(groups)), strict=True))
    truth = [sum(a / len(g) for g, a in terms if i in g) for i in range(d)]
    return lambda s: sum(a * s[:, g].all(1) for g, a in terms), np.array(truth)
