import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.core.contract.results import finish
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.polyshap import baselines, comparison, findings, method
from backend.engines.polyshap.exact import ExactEnumeration


def random_game(d, seed):
    table = np.random.default_rng(seed).normal(size=2**d)
    return (lambda coalitions: table[coalitions @ 2 ** np.arange(d)]), ExactEnumeration(d)(table)


@given(st.integers(2, 7), st.integers(0, 1000))
def test_maximum_sample_reuse_is_the_definition_at_a_full_budget(d, seed):
    game, truth = random_game(d, seed)
    sample = method.sample_coalitions(d, 2**d, True, np.random.default_rng(seed))
    assert baselines.maximum_sample_reuse(sample, game(sample.coalitions)) == pytest.approx(truth)


def test_maximum_sample_reuse_converges_on_independent_draws():
    (game, truth), rng, draws = random_game(8, 0), np.random.default_rng(0), 200_000
    sizes = rng.integers(1, 8, draws)
    rows = rng.random((draws, 8)).argsort(1) < sizes[:, None]
    coalitions = np.vstack([np.zeros(8, bool), np.ones(8, bool), rows])
    sample = method.CoalitionSample(coalitions, 8 * 7 / (sizes * (8 - sizes) * draws))
    found = baselines.maximum_sample_reuse(sample, game(coalitions))
    assert found == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize("scale", [1, 1e-9])
def test_the_correction_makes_up_for_poor_trees(scale):
    game, truth = random_game(6, 1)
    sample = method.sample_coalitions(6, 64, True, np.random.default_rng(0))
    found = baselines.regression_msr(sample, scale * game(sample.coalitions), depth=2, trees=3)
    assert found / scale == pytest.approx(truth, abs=1e-6)


def test_the_trees_learn_a_game_that_sampling_alone_estimates_badly():
    sample = method.sample_coalitions(10, 200, True, np.random.default_rng(0))
    values = 6.0 * sample.coalitions[:, :3].all(1)
    truth = [2, 2, 2, *[0] * 7]
    assert baselines.regression_msr(sample, values) == pytest.approx(truth, abs=1e-4)
    assert baselines.maximum_sample_reuse(sample, values) != pytest.approx(truth, abs=0.05)


def test_a_score_does_not_depend_on_what_was_scored_before():
    """A resumed check skips what it has, so no method may draw from a shared generator."""
    scorer, request = comparison.EstimatorScorer(), ScoreRequest(findings.SHAP, 1000, (0,))
    first = finish(scorer.errors(request))
    finish(scorer.errors(ScoreRequest(findings.SHAP, 1000, (4,))))
    assert finish(scorer.errors(request)) == first


def test_the_metric_averages_errors_within_a_case_and_logarithms_across_cases():
    errors = np.array([[1e-2, 1, 1, 1e-6, 0.19, 1, 1, 1e-6]])
    assert comparison.log_mean_error(errors, np.ones((1, 8))) == pytest.approx(-7 / 4)
