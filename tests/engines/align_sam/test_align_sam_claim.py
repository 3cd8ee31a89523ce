"""The claim check's controls: the borrowed radii, the equally long push and the few digits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.core.contract.results import finish
from backend.core.data import labelled
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.align_sam import classifier, comparison, findings, method
from backend.engines.align_sam.comparison import MAIN_RADIUS, RADIUS, RIGHT, WEIGHT
from backend.engines.align_sam.spec import TUNING, AlignSamTrainSettings

TUNED = GridSearch.read(TUNING)
TEST = tuple(comparison.on_digits([0]).items)


def measures(name, options=None, steps=12):
    scorer = comparison.OptimiserComparison(steps, TUNED)
    return finish(scorer.measures(ScoreRequest(name, 5, TEST, options or {})))


@given(st.integers(0, 999), st.floats(0, 2), st.floats(1, 8))
def test_the_equal_push_is_as_long_as_align_sams_perturbation(seed, rho, weight):
    main, auxiliary = np.random.default_rng(seed).normal(size=(2, 6))
    length = np.linalg.norm(method.perturbation(main, auxiliary, rho, weight))
    cosine = method.agreement(main, auxiliary)
    assert comparison.push_length(rho, weight, cosine) == pytest.approx(length, abs=1e-9)


def test_the_pair_at_one_radius_has_the_best_radius_at_the_papers_weight():
    rho = comparison.papers_radius(TUNED)
    tried = [t.options[MAIN_RADIUS] / 2 for t in TUNED.trials if t.method == findings.ALIGN]
    assert min(tried) < rho < max(tried)
    assert np.array_equal(
        measures(findings.SAME_RADIUS), measures(findings.TUNED_SAM, {RADIUS: rho})
    )
    assert np.array_equal(
        measures(findings.PAPERS_ALIGN), measures(findings.ALIGN, {MAIN_RADIUS: 2 * rho, WEIGHT: 2})
    )


def test_the_score_on_few_digits_is_the_test_accuracy_after_250_right_labels():
    task, settings = (
        labelled.digits(),
        AlignSamTrainSettings(seed=5, updates=12, noise=0, share=0.25),
    )
    rows, wrong = classifier.with_label_noise(task, settings)
    model = classifier.network(task, 5)
    list(classifier.train(findings.SGD, model, rows, settings))
    assert (len(rows.y), int(wrong.sum())) == (250, 0)
    accuracy = measures(findings.SCARCE_SGD)[:, RIGHT].mean()
    assert accuracy == pytest.approx(labelled.accuracy(model, task.test))
