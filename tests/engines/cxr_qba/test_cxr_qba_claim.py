"""The claim check's counts, its baseline of six cues, and its graded answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import matthews_corrcoef

from backend.core.contract.results import finish
from backend.core.models import hub
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.cxr_qba import agreement, comparison, findings, reports, rules
from backend.engines.cxr_qba.comparison import NO, YES
from backend.engines.cxr_qba.vocabulary import CODED_FINDINGS


def report(text, *coded):
    return reports.CodedReport(rules.sentences(text), frozenset(coded))


@given(st.integers(0, 999))
def test_a_resample_of_blocks_has_scikit_learns_mcc(seed):
    rng = np.random.default_rng(seed)
    found, truth = rng.random((2, 4, 3, len(CODED_FINDINGS))) < 0.4
    counts = np.array([[agreement.counts(*block) for block in zip(found, truth, strict=True)]])
    drawn = rng.integers(4, size=4)
    value = comparison.mcc_on(CODED_FINDINGS[:9])(counts, np.bincount(drawn, minlength=4)[None])
    wanted = matthews_corrcoef(truth[drawn, :, :9].ravel(), found[drawn, :, :9].ravel())
    assert value == pytest.approx(wanted)


def test_a_cue_denies_only_what_follows_it_in_its_sentence():
    read = [report("Cardiomegaly without edema or effusion. A nodule. Lungs clear of infiltrate.")]
    (flags,) = agreement.keyword_flags(read, negation=True)
    assert set(np.array(CODED_FINDINGS)[flags]) == {"cardiomegaly", "nodule"}


def test_an_answer_is_right_if_the_codes_or_their_children_bear_it_out():
    read = [
        report("Left lower lobe consolidation. Possible left effusion.", "consolidation"),
        report("No pneumothorax.", "pneumothorax"),
    ]
    scorer = comparison.ExtractorComparison(read, hub.SMOLLM2.name)
    bands = [
        finish(scorer.answers(ScoreRequest(band, 0, (0, 1))))
        for band in findings.FROM_RULES.values()
    ]
    first, second = sum(bands)
    # Consolidation and its parent, airspace disease, are right. The effusion is not coded.
    assert first[YES].tolist() == [2, 3]
    assert second[YES].tolist() == [0, 0]
    assert second[NO, 1] - second[NO, 0] == 1


def test_a_share_of_no_answers_is_undefined():
    counts = np.array([[[[3.0, 4], [0, 0]], [[1, 1], [1, 2]]]])
    weights = np.array([[1.0, 1], [2, 0]])
    assert comparison.share_right(NO, YES)(counts, weights)[:, 0] == pytest.approx([5 / 7, 0.75])
    assert np.isnan(comparison.share_right(YES)(counts, weights)[:, 0]).tolist() == [False, True]
