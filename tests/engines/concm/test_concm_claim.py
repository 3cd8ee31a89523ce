"""The claim check's order of classes, its metric and its two scorers."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cosine
from scipy.stats import hmean

from backend.core.contract.results import finish
from backend.core.stats import pairing
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.concm import comparison, feature_sets, findings, incremental
from backend.engines.concm.spec import MOST_SHOTS, ConcmShotSettings

FEATURES = feature_sets.creature_features()
ADDED, PICTURES = len(FEATURES.classes) - FEATURES.base, tuple(range(feature_sets.TEST_PICTURES))


@given(st.permutations(range(ADDED)))
def test_a_reordered_class_keeps_its_pictures_name_and_parts(order):
    moved = FEATURES.reordered(order)
    assert list(moved.classes)[: FEATURES.base] == list(FEATURES.classes)[: FEATURES.base]
    for place, name in enumerate(moved.classes):
        before = list(FEATURES.classes).index(name)
        for field in ("train", "test", "mirrored", "class_names", "has_part"):
            assert torch.equal(getattr(moved, field)[place], getattr(FEATURES, field)[before])


def test_tuning_sees_no_test_picture_and_tests_on_none_that_it_trains_on():
    tuning = FEATURES.for_tuning()
    assert torch.equal(torch.cat([tuning.train, tuning.test], 1), FEATURES.train)


@given(st.integers(0, 999))
def test_the_metric_is_scipys_harmonic_mean_of_a_resample(seed):
    rng = np.random.default_rng(seed)
    scores, drawn = rng.random((2, 5, 3, 2)), rng.integers(5, size=5)
    found = comparison.harmonic_accuracy(scores, np.bincount(drawn, minlength=5)[None] * 1.0)
    assert found[0] == pytest.approx(hmean(scores[:, drawn].mean(1), -1).mean(-1))


def test_the_scorer_agrees_with_the_view_and_a_bonus_trades_old_classes_for_new():
    scorer = comparison.IncrementalComparison(FEATURES)
    plain = finish(scorer.accuracies(ScoreRequest(findings.PLAIN, 3, PICTURES)))
    order = pairing.stream(3, "order").permutation(ADDED)
    *_, rows = incremental.compare_methods(
        FEATURES.reordered(order), ConcmShotSettings(seed=3), [findings.PLAIN]
    )
    assert plain.mean(0) == pytest.approx(np.array([[r["base"], r["novel"]] for r in rows[1:]]))
    request = ScoreRequest(findings.FAVOURED, 3, PICTURES, {comparison.BONUS: 0.05})
    gain = finish(scorer.accuracies(request)) - plain
    assert gain[..., comparison.BASE].max() <= 0 <= gain[..., comparison.NOVEL].min()
    assert gain.any()


@pytest.mark.parametrize("seed", [1, 2])
def test_an_item_is_the_same_class_whatever_order_the_seed_draws(seed):
    request = ScoreRequest(findings.TEN_SHOTS_MEAN, seed, tuple(range(ADDED)))
    errors = finish(comparison.IncrementalComparison(FEATURES).mean_errors(request))
    for item, label in enumerate(range(FEATURES.base, len(FEATURES.classes))):
        shots = torch.cat([FEATURES.train[label, :MOST_SHOTS], FEATURES.mirrored[label]])
        others = torch.cat([FEATURES.train[label, MOST_SHOTS:], FEATURES.test[label]])
        assert errors[item, 0] == pytest.approx(cosine(shots.mean(0), others.mean(0)), abs=1e-5)
