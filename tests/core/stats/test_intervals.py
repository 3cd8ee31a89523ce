import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as reference
from sklearn.metrics import roc_auc_score

from backend.core.stats import intervals

VALUES = np.random.default_rng(0).normal(0.3, 1, 60)


def test_student_matches_scipy():
    found = intervals.student_t(VALUES)
    expected = reference.ttest_1samp(VALUES, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)


def test_bootstrap_matches_scipy():
    found = intervals.bootstrap_mean(VALUES, 0)
    expected = reference.bootstrap([VALUES], np.mean, method="percentile", rng=1)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.03)


@given(st.lists(st.integers(0, 5), min_size=2, max_size=30))
def test_auroc_matches_scikit_learn_with_ties(scores):
    positive = np.arange(len(scores)) % 2
    assert intervals.auroc(scores, positive) == pytest.approx(roc_auc_score(positive, scores))


@pytest.mark.parametrize(
    ("low", "high", "n", "verdict"),
    [
        (0.1, 2, 5, "holds"),
        (-2, -0.1, 5, "reversed"),
        (0, 2, 50, "unresolved"),
        (0.1, 2, 4, "unresolved"),
        (None, None, 1, "unresolved"),
    ],
)
def test_the_verdict_follows_the_interval(low, high, n, verdict):
    assert intervals.judge("", intervals.Estimate(1, low, high, n)).verdict == verdict


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_a_proportion_has_wilsons_interval(hits):
    found = intervals.proportion(np.arange(20) < hits)
    expected = reference.binomtest(hits, 20).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-12)
