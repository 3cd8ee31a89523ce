import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from backend.engines.polyshap import adaptive, method, shapley_values
from backend.engines.polyshap.exact import ExactEnumeration, every_coalition
from backend.engines.polyshap.planning import EstimatorRequest
from benchmarks.polyshap import games
from tests.engines.polyshap.toys import SEEDS, exactly, polynomial, random_game


def network(d, seed=0):
    rng = np.random.default_rng(seed)
    first, last = rng.normal(size=(d, 8)) * np.geomspace(1, 0.1, d)[:, None], rng.normal(size=8)
    return lambda s: np.tanh(s @ first + 0.3) @ last


@pytest.mark.parametrize("max_pairs", [8192, 25])
def test_the_kernel_is_ridge_regression_on_every_odd_group(monkeypatch, max_pairs):
    d, rng, theta = 7, np.random.default_rng(0), np.linspace(0.1, 0.6, 7)
    monkeypatch.setattr(adaptive, "MAX_PAIRS", max_pairs)
    monkeypatch.setattr(
        adaptive.AdaptiveEstimator, "_prior", lambda *_: adaptive._InteractionPrior(theta, 0.05)
    )
    sample, game = method.sample_coalitions(d, 80, True, rng), random_game(d, 0)
    linear, values = method.PolyShapEstimator(sample), game(sample.coalitions)
    fit = adaptive.AdaptiveEstimator(linear, rng)

    groups = every_coalition(d)[every_coalition(d).sum(1) % 2 == 1]
    single = groups.sum(1) == 1
    covariance = np.cosh(theta).prod() * np.where(groups, np.tanh(theta), 1).prod(1)
    covariance[single] -= groups[single] @ theta
    covariance /= np.sinh(theta.sum()) - theta.sum()

    def parities(s):
        return (-1.0) ** (~s @ groups.T.astype(int))

    rows, variance = fit._z[:max_pairs] > 0, covariance + adaptive.LINEAR_VARIANCE * single
    x, y = parities(rows), (game(rows) - game(~rows) - (2 * rows - 1) @ linear(values)) / 2
    ridge = np.linalg.solve(x.T @ x + np.diag(0.05 / variance), x.T @ y) * covariance / variance
    curve = parities(sample.coalitions) @ ridge
    expected = exactly(lambda s: parities(s) @ ridge, d) + linear(values - curve)
    assert fit(values) == pytest.approx(expected, abs=1e-9)


def test_the_likelihoods_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    given = (rng.choice([-1.0, 1.0], (40, 6)), rng.normal(size=40), rng.uniform(0.1, 0.5, 6))
    logs = np.log(rng.uniform(0.05, 0.6, 7))
    numeric = approx_fprime(logs, lambda at: adaptive.negative_log_posterior(at, *given)[0], 1e-6)
    assert adaptive.negative_log_posterior(logs, *given)[1] == pytest.approx(numeric, abs=1e-4)


@given(SEEDS, st.sampled_from([1e-9, 1.0, -1e9]))
def test_units_and_offsets_do_not_matter_and_a_seed_repeats(seed, unit):
    game = network(8, seed)
    plain, again = (shapley_values(game, 8, budget=160, seed=seed) for _ in range(2))
    scaled = shapley_values(lambda s: unit * (game(s) + 3), 8, budget=160, seed=seed)
    assert (plain == again).all()
    assert scaled / unit == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("budget", [128, 512])
def test_it_beats_paired_kernelshap_on_the_same_coalitions(budget):
    def error(seed, order):
        game = network(11, seed)
        found = shapley_values(game, 11, budget=budget, order=order, seed=seed)
        return np.square(found - exactly(game, 11)).mean()

    automatic, linear = (np.mean([error(seed, k) for seed in range(10)]) for k in (None, 1))
    assert automatic < linear / 1.5


def test_it_closes_in_on_a_cubic_and_on_its_interactions():
    (game, truth), exact = polynomial(10, 3), ExactEnumeration(10)
    values = game((fit := EstimatorRequest(512).plan(10)).coalitions)
    assert fit(values) == pytest.approx(truth, abs=1e-2)
    expected = exact.interactions(game(exact.coalitions))
    assert fit.interactions(values) == pytest.approx(expected, abs=2e-2)


def test_a_budget_too_small_for_pairs_goes_unpaired():
    slopes = np.arange(30.0)
    assert shapley_values(lambda s: s @ slopes, 30, budget=50) == pytest.approx(slopes)
    assert shapley_values(lambda s: np.ones(len(s)), 30).tolist() == [0] * 30


@pytest.mark.parametrize("kind", ["forest", "boosting", "svm"])
def test_the_benchmarks_closed_forms_match_enumeration(kind):
    x = np.random.default_rng(0).normal(size=(80, 6)).round(1)
    case = games._case(x, x[:, 0] * x[:, 1] > x[:, 2], kind, 0)
    assert case.truth(case.rows[0]) == pytest.approx(exactly(case.game(case.rows[0]), 6))
