import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import backend
from backend.engines.polyshap import baselines, least_squares, method, shapley_values
from backend.engines.polyshap.exact import ExactEnumeration
from backend.engines.polyshap.planning import EstimatorRequest
from tests.engines.polyshap.toys import SEEDS, by_permutations, exactly, polynomial, random_game


def test_a_game_worked_out_in_full():
    values = np.array([0, 1, 2, 5, 0, 1, 4, 10])
    assert shapley_values(lambda s: values[s @ [1, 2, 4]], 3) == pytest.approx([3, 5, 2])


@given(st.integers(1, 5), st.sampled_from([None, 1, 2, 3, 4]), st.booleans(), SEEDS)
def test_a_full_budget_is_exact_at_every_order(d, order, paired, seed):
    game = random_game(d, seed)
    truth = by_permutations(game, d)
    assert shapley_values(game, d, budget=2**d, order=order, paired=paired) == pytest.approx(truth)
    assert exactly(game, d) == pytest.approx(truth)


@given(st.integers(60, 250), st.booleans(), SEEDS)
def test_values_add_up_within_the_budget(budget, paired, seed):
    game, asked = random_game(8, seed), []
    found = shapley_values(
        lambda s: asked.extend(map(bytes, s)) or game(s), 8, budget=budget, paired=paired, seed=seed
    )
    assert len(set(asked)) == len(asked) <= budget
    assert found.sum() == pytest.approx(np.diff(game(np.array([[False] * 8, [True] * 8])))[0])


@given(SEEDS)
def test_with_pairs_order_two_equals_order_one(seed):
    one, two = (shapley_values(random_game(9, seed), 9, budget=200, order=k) for k in (1, 2))
    assert one == pytest.approx(two, abs=1e-10)


def test_an_undetermined_fit_and_a_bad_game_are_refused():
    with pytest.raises(backend.InputError, match="about 260"):
        shapley_values(random_game(10, 0), 10, budget=200, order=3)
    with pytest.raises(backend.InputError, match="one finite number"):
        shapley_values(lambda s: np.full(len(s), np.nan), 4)


@pytest.mark.parametrize(
    ("players", "options", "words"),
    [
        (0, {}, "n_players"),
        (5, {"budget": 1}, "budget"),
        (5, {"budget": math.nan}, "budget"),
        (5, {"order": 0}, "order"),
        (5, {"frontier": 2}, "frontier"),
        (40, {"budget": 30}, "too small"),
        (40, {"budget": 60, "paired": True}, "about 80"),
        (60, {"order": 3, "budget": 10**6}, "PAPERPLAY_MAX_TERMS"),
    ],
)
def test_bad_arguments_are_named_before_the_game_is_asked(players, options, words):
    with pytest.raises(backend.InputError, match=words):
        shapley_values(lambda s: 1 / 0, players, **options)


@pytest.mark.parametrize(
    ("degree", "budget", "order", "paired", "exact"),
    [
        (2, 40, 1, True, True),
        (2, 40, None, None, True),
        (2, 100, 1, False, False),
        (2, 100, 2, False, True),
        (3, 500, 1, True, False),
        (3, 500, 3, True, True),
        (4, 600, 4, False, True),
    ],
)
def test_which_fit_recovers_which_polynomial(degree, budget, order, paired, exact):
    game, truth = polynomial(10, degree)
    found = shapley_values(game, 10, budget=budget, order=order, paired=paired)
    assert np.abs(found - truth).max() < 1e-9 if exact else np.abs(found - truth).max() > 1e-2


@given(SEEDS, st.floats(0, 1), st.sampled_from([40, 200]))
def test_the_theorem_holds_for_any_pairs_and_for_deficient_designs(seed, frontier, budget):
    rng = np.random.default_rng(seed)
    sample = method.sample_coalitions(10, budget, True, rng)
    values, line = random_game(10, seed)(sample.coalitions), method.PolyShapEstimator(sample)
    curve = method.PolyShapEstimator(sample, method.choose_terms(10, 2, frontier, rng))
    assert curve.determined == line.determined
    assert not line.determined or curve(values) == pytest.approx(line(values), abs=1e-10)


@pytest.mark.parametrize("settings", [{}, {"broken": 1}, {"paired": False}], ids=str)
def test_one_broken_pair_separates_the_two_orders(settings):
    gap = backend.run("polyshap.theorem", **settings).metrics["gap"]
    assert gap > 1e-4 if settings else gap < 1e-12


def test_with_pairs_order_four_equals_order_three_at_full_rank():
    three, four = (shapley_values(random_game(10, 0), 10, budget=600, order=k) for k in (3, 4))
    assert three == pytest.approx(four, abs=1e-10)


@given(SEEDS, st.integers(1, 3), st.booleans())
def test_a_fixed_order_is_linear_in_the_game_and_ignores_a_constant(seed, order, paired):
    one, other = random_game(7, seed), random_game(7, seed + 1)
    games = (one, other, lambda s: 2 * one(s) - other(s) + 5)
    a, b, both = (shapley_values(g, 7, budget=120, order=order, paired=paired) for g in games)
    assert both == pytest.approx(2 * a - b, abs=1e-9)


def test_the_border_trick_and_the_weights():
    sample = method.sample_coalitions(10, 256, True, np.random.default_rng(0))
    sizes = sample.coalitions[2:].sum(1)
    border = np.isin(sizes, (1, 9))
    assert border.sum() == 20
    assert sample.weights[border] == pytest.approx(1 / 9)
    drawn = sizes[~border]
    assert sample.weights[~border] == pytest.approx(10 * 7 / (drawn * (10 - drawn) * 234))


def test_a_partial_frontier_keeps_the_lower_orders_and_needs_fewer_coalitions():
    terms = method.choose_terms(10, 3, 0.5, np.random.default_rng(0))
    assert np.bincount(np.unique(terms, axis=0).sum(1)).tolist() == [0, 10, 45, 60]
    fit = EstimatorRequest(200, order=3, frontier=0.5).plan(10)
    assert fit.order == 3


@pytest.mark.parametrize("paired", [True, False])
def test_the_fit_solves_the_constrained_problem_by_either_route(monkeypatch, paired):
    rng = np.random.default_rng(0)
    sample, terms = (
        method.sample_coalitions(9, 300, paired, rng),
        method.choose_terms(9, 3, 0.6, rng),
    )
    y = random_game(9, 0)(sample.coalitions)
    y -= y[0]
    x = (sample.coalitions[2:, None] >= terms).all(2) * 1.0
    ones, weighted = np.ones((1, len(terms))), x.T * sample.weights
    lagrange = np.block([[weighted @ x, ones.T], [ones, np.zeros((1, 1))]])
    expected = np.linalg.solve(lagrange, [*weighted @ y[2:], y[1]])[:-1] / terms.sum(1) @ terms
    assert method.PolyShapEstimator(sample, terms)(y) == pytest.approx(expected, abs=1e-9)
    monkeypatch.setattr(least_squares, "SVD_COLUMNS", 0)
    with monkeypatch.context() as patch:
        patch.delattr(np.linalg, "svd")
        assert method.PolyShapEstimator(sample, terms)(y) == pytest.approx(expected, abs=1e-9)
    few = method.sample_coalitions(10, 200, True, rng)  # more rows than terms, and yet too few
    assert not method.PolyShapEstimator(few, method.choose_terms(10, 3, 1, rng)).determined


def test_exact_interactions_follow_their_definition():
    game, exact = random_game(5, 0), ExactEnumeration(5)
    values = game(exact.coalitions)
    found = exact.interactions(values)
    for i, j in combinations(range(5), 2):
        a, b = 2**i, 2**j
        rest = [s for s in range(32) if not s & (a | b)]
        weights = [1 / (4 * math.comb(3, s.bit_count())) for s in rest]
        gains = [values[s + a + b] - values[s + a] - values[s + b] + values[s] for s in rest]
        assert found[[i, j], [j, i]] == pytest.approx(np.dot(weights, gains))


def test_a_fit_gives_interactions_only_if_it_determines_them():
    (game, _), exact = polynomial(9, 3), ExactEnumeration(9)
    requests = (EstimatorRequest(400, 3), EstimatorRequest(400, 1), EstimatorRequest(40, 2))
    found = [(fit := r.plan(9)).interactions(game(fit.coalitions)) for r in requests]
    assert found[0] == pytest.approx(exact.interactions(game(exact.coalitions)), abs=1e-9)
    assert found[1:] == [None, None]


@given(st.integers(20, 200), SEEDS)
def test_permutation_sampling_keeps_its_budget_and_is_exact_for_pairs(budget, seed):
    (game, truth), asked = polynomial(9, 2), set()
    rng = np.random.default_rng(seed)
    found = baselines.permutation(lambda s: asked.update(map(bytes, s)) or game(s), 9, budget, rng)
    assert found == pytest.approx(truth)
    assert budget - 16 < len(asked) <= budget
