import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import backend
from backend.engines.npsq import method

PAIRS = st.lists(st.tuples(st.floats(-80, 0), st.floats(-80, -0.01)), min_size=2, max_size=6)


def test_a_case_worked_by_hand():
    lq, l0 = np.array([-2.0, -6, -3]), np.array([-2.5, -20, -12])
    scores = method.scores(lq, l0, [" a", " bbbbbb", " c"])
    assert scores["npsq"] == pytest.approx([0.2, 0.7, 0.75])
    assert scores["normalised"] == pytest.approx([-2, -1, -3])
    assert [method.best(scores[name]) for name in ("likelihood", "pmi", "npsq")] == [[0], [1], [2]]
    assert method.choice_sensitive(lq, l0)


@given(PAIRS, st.floats(0.1, 10))
def test_npsq_is_at_most_one_and_has_no_unit(pairs, factor):
    lq, l0 = np.array(pairs).T
    score = method.npsq(lq, l0)
    assert (score <= 1).all()
    assert ((score < 0) == (lq < l0)).all()
    assert method.npsq(factor * lq, factor * l0) == pytest.approx(score)


def test_ties_and_certain_choices():
    assert method.best(np.array([0.5, 0.1, 0.5])) == [0, 2]
    assert method.npsq(np.array([0.0]), np.array([0.0])) == [-np.inf]


@pytest.mark.parametrize("form", ["cloze", "symbols", "hybrid"])
def test_only_one_prompt_holds_the_question(form):
    prompts = method.prompts("Why?", ["rain", "sun"], form)
    assert "Why?" in prompts.asked
    assert "Why?" not in prompts.blind
    assert ("B. sun" in prompts.blind) == (form != "cloze")
    assert prompts.continuations == ([" A", " B"] if form == "symbols" else [" rain", " sun"])


def test_the_model_knows_a_capital_in_any_order_of_choices():
    question, choices = "What is the capital of France?", ["Berlin", "Paris", "a large red onion"]
    one, other = (
        backend.run("npsq.question", question=question, choices=c) for c in (choices, choices[::-1])
    )
    assert one.metrics["pick_npsq"] == 1
    scores = [[row["npsq"] for row in result.tables["options"]] for result in (one, other)]
    assert scores[0] == pytest.approx(scores[1][::-1], abs=1e-4)


def test_a_long_question_is_refused_not_cut():
    with pytest.raises(backend.InputError, match="limit is 1,024"):
        backend.run("npsq.question", question="why " * 1100)


def test_the_full_claim_reads_arc_or_says_that_it_is_missing(request):
    with pytest.raises(backend.PaperplayError, match="PAPERPLAY_DATA_DIR is not set"):
        backend.run("npsq.claim", size="full")
    request.getfixturevalue("real_data")
    result = backend.run("npsq.claim", size="full", items=5)
    assert (result.claim.n, result.provenance.data[0].kind) == (5, "real")
