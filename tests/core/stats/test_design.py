import math
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from backend.core.stats import decisions, intervals
from backend.core.stats.design import Design
from tests.core.stats.simulated import BOTH, ITEMS, SEEDS, differences

TRIALS = 2000


def effect(d, **how):
    design = Design(seeds=range(len(d)), items=range(d.shape[1]), **how)
    return design.difference(d, np.zeros_like(d))


def rights_and_wrongs(rng):
    """Two equally good methods, each with its own luck on each seed and each item."""
    first, second = (differences(rng, 10, 60, (0.3, 1, 1)) > -0.8 for _ in range(2))
    return effect(first.astype(float) - second)


def people(rng):
    """Twelve people with five items each, whose items are alike."""
    d = np.repeat(differences(rng, 10, 12, BOTH), 5, axis=1) + rng.normal(size=(10, 60))
    return effect(d, groups=[f"person {item // 5}" for item in range(60)])


NO_EFFECT = {
    "seeds and items": lambda rng: effect(differences(rng, 10, 40, BOTH)),
    "mostly seeds": lambda rng: effect(differences(rng, 10, 40, SEEDS)),
    "mostly items": lambda rng: effect(differences(rng, 10, 40, ITEMS)),
    "five seeds": lambda rng: effect(differences(rng, 5, 40, SEEDS)),
    "no seeds": lambda rng: effect(rng.normal(size=(1, 20))),
    "fresh items": lambda rng: effect(differences(rng, 10, 12, (1, 0, 2)), fresh_items=True),
    "right or wrong": rights_and_wrongs,
    "people": people,
}


@pytest.mark.slow
@pytest.mark.parametrize("case", NO_EFFECT)
def test_intervals_cover_the_truth_and_seldom_support_an_effect_that_is_not_there(case):
    """An interval moves with the effect (see below), so these trials stand for any effect."""
    rng = np.random.default_rng(0)
    with threadpool_limits(1):  # the products are small, so more threads only wait
        found = [NO_EFFECT[case](rng) for _ in range(TRIALS)]
    covered = np.mean([one.low <= 0 <= one.high for one in found])
    supported = np.mean(
        [decisions.decide("superiority", 0, one, controlled=True) == "supported" for one in found]
    )
    print(f"{case}: covered {covered:.1%}, supported {supported:.1%}")
    assert 0.93 <= covered <= 0.99
    assert supported <= 0.05


@given(st.integers(1, 6), st.integers(2, 12), st.floats(-5, 5), st.integers(0, 1000))
def test_an_interval_moves_with_the_effect_and_turns_with_its_sign(seeds, items, shift, seed):
    d = differences(np.random.default_rng(seed), seeds, items, BOTH)
    value, low, high, n = astuple(effect(d))
    assert astuple(effect(d + shift)) == pytest.approx(
        (value + shift, low + shift, high + shift, n)
    )
    assert astuple(effect(-d)) == pytest.approx((-value, -high, -low, n))
    assert n == (min(seeds, items) if seeds > 1 else items)


def test_with_many_seeds_it_is_the_plain_multi_bootstrap():
    d = differences(np.random.default_rng(0), 80, 100, BOTH)
    plain = stats.bootstrap(
        (np.arange(80), np.arange(100)),
        lambda seeds, items: d[np.ix_(seeds, items)].mean(),
        vectorized=False,
        method="percentile",
        rng=np.random.default_rng(1),
    ).confidence_interval
    found = effect(d)
    assert (found.low, found.high) == pytest.approx(plain, abs=0.05 * (plain.high - plain.low))


def test_items_that_all_seeds_share_are_counted():
    d = differences(np.random.default_rng(0), 10, 40, ITEMS)
    both, seeds_alone = effect(d), intervals.student_t(d.mean(1))
    assert both.high - both.low > 5 * (seeds_alone.high - seeds_alone.low)
    assert astuple(effect(d, fresh_items=True)) == pytest.approx(astuple(seeds_alone))


def test_copies_of_an_item_in_one_group_add_nothing():
    d = differences(np.random.default_rng(0), 10, 8, BOTH)
    copied = effect(np.repeat(d, 3, axis=1), groups=[str(item // 3) for item in range(24)])
    assert astuple(copied) == pytest.approx(astuple(effect(d)))


def test_a_metric_that_is_no_mean_is_computed_again_for_each_resample():
    rng = np.random.default_rng(0)
    positive = np.arange(80) < 40
    scores = positive + rng.normal(size=(1, 80))

    def auroc(scores, weights):
        wins = scores[:, positive, None] > scores[:, None, ~positive]
        ones, zeros = weights[:, positive], weights[:, ~positive]
        won = np.einsum("bp,spn,bn->bs", ones, wins, zeros)
        return won / (ones.sum(1) * zeros.sum(1))[:, None]

    found = Design(seeds=[0], items=range(80), metric=auroc).estimate(scores)
    resamples = np.random.default_rng(1).integers(80, size=(2000, 80))
    looped = np.quantile(
        [intervals.auroc(scores[0, i], positive[i]) for i in resamples], [0.025, 0.975]
    )
    assert found.value == pytest.approx(roc_auc_score(positive, scores[0]))
    assert (found.low, found.high) == pytest.approx(tuple(looped), abs=0.02)


def test_equal_scores_give_an_interval_of_no_width_and_one_score_gives_none():
    assert astuple(effect(np.zeros((10, 20)))) == (0, 0, 0, 10)
    assert astuple(effect(np.ones((1, 1)))) == (1, None, None, 1)


@pytest.mark.parametrize("differing", range(1, 15))
def test_methods_that_differ_on_few_items_seldom_seem_to_differ_by_chance(differing):
    design, alarms = Design(seeds=[0], items=range(200)), 0
    for wins in range(differing + 1):  # every way that the differences can fall, with its chance
        gaps = np.zeros((1, 200))
        gaps[0, :differing] = np.where(np.arange(differing) < wins, 1, -1)
        if design.difference(gaps, np.zeros_like(gaps)).low > 0:
            alarms += math.comb(differing, wins) / 2**differing
    assert alarms <= 0.05
