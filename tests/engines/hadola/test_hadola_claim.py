"""The claim check's equal labels, its thirds and its scorer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import entropy

from backend.core.contract.results import finish
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.hadola import comparison, digits, findings, spec, thirds
from backend.engines.hadola.learners import FIT_RATE, SeedLearner
from backend.engines.hadola.spec import HadolaLoopSettings

TASK = digits.task(1.0, 0.5)


def test_every_method_with_a_seed_trains_on_the_same_labels():
    names = (findings.HADOLA, findings.PLAIN, findings.SFT, findings.NO_TRIGGER)
    first, *others = (SeedLearner(name, TASK, HadolaLoopSettings()).seed_items for name in names)
    assert len(first) == round(0.05 * len(TASK.train))
    assert all(np.array_equal(first.x, other.x) for other in others)


def test_plain_fine_tuning_is_the_seed_alone_without_peoples_confidences():
    plain = SeedLearner(findings.SFT, TASK, HadolaLoopSettings()).weights
    assert np.array_equal(
        plain, SeedLearner(findings.SEED, TASK, HadolaLoopSettings(human=0)).weights
    )
    assert not np.allclose(plain, SeedLearner(findings.SEED, TASK, HadolaLoopSettings()).weights)


@given(st.integers(0, 999), st.integers(1, 2000))
def test_the_thirds_are_equal_apart_and_in_order_of_confidence(seed, size):
    parts = thirds.split(TASK.train, size, seed, by_answer=False)
    assert {len(part) for part in parts} == {min(size, len(TASK.train) // 3)}
    assert len(set(np.concatenate(parts))) == 3 * len(parts[0])
    assert (np.diff(TASK.train.hud[np.concatenate(parts)]) < 1e-6).all()


@given(st.integers(0, 999))
def test_ranked_by_answer_each_third_has_the_same_answers(seed):
    parts = thirds.split(TASK.train, 200, seed, by_answer=True)
    assert np.ptp([TASK.train.labels[part].sum(0) for part in parts], axis=0).max() <= 2
    surest, middle, doubtful = (TASK.train.hud[part].mean() for part in parts)
    assert surest > middle > doubtful


def test_a_temperature_changes_the_kl_as_scipy_finds_and_no_answer():
    methods, blocks = comparison.HadolaComparison(TASK, 0.04), tuple(range(comparison.BLOCKS))
    options = {FIT_RATE: 0.1, comparison.TEMPERATURE: 2}
    plain = finish(methods.measures(ScoreRequest(findings.SFT, 3, blocks, {FIT_RATE: 0.1})))
    warm = finish(methods.measures(ScoreRequest(findings.TEMPERED_SFT, 3, blocks, options)))
    logits = TASK.test.x @ methods.weights(findings.SFT, 3, {FIT_RATE: 0.1})
    wanted = entropy(TASK.test.human_distribution, softmax(logits / 2, 1), axis=1)
    assert warm[:, comparison.KL] == pytest.approx(wanted.reshape(len(blocks), -1).mean(1), 1e-4)
    assert np.array_equal(warm[:, comparison.ACCURACY], plain[:, comparison.ACCURACY])


@pytest.mark.parametrize("path", [spec.ACCURACY_TUNING, spec.KL_TUNING], ids=lambda p: p.stem)
def test_the_tuning_had_equal_trials_and_no_best_at_an_edge(path):
    tuning = GridSearch.read(path)
    methods = [trial.method for trial in tuning.trials]
    assert len(set(map(methods.count, methods))) == 1
    assert tuning.edges() == []
