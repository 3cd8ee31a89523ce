import numpy as np
import pytest

import backend
from backend.core.contract.results import finish
from backend.core.models import hub, language
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.npsq import comparison, question_sets
from backend.engines.npsq.settings import SCORES, NpsqClaimSettings


@pytest.mark.slow
def test_the_claim_counts_what_the_benchmark_counts():
    name = hub.FLAN_T5.name
    scorer = comparison.PlantedQuestions(
        finish(language.load(name)), question_sets.built_in().entries
    )
    summary = backend.run("npsq.benchmark", model=name, limit=3, all_formats=True, seed=7)
    shares = {
        (r["format"], r["score"], r["measure"]): r["value"] for r in summary.tables["summary"]
    }
    for score, method in SCORES.items():
        measured = finish(scorer.measures(ScoreRequest(method, 7, (0, 1, 2)))).mean(0)
        for form, column in comparison.RIGHT.items():
            assert measured[column] == pytest.approx(shares[form, score, "accuracy"])
        for plant, form in comparison.PLANTED_IN.items():
            assert measured[comparison.TAKEN[plant]] == pytest.approx(shares[form, score, plant])


def test_one_format_at_chance_decides_the_positive_control():
    right = np.array([[[1, 1, 1], [1, 0, 1], [1, 0, 0], [1, 0, 1]]], dtype=float)
    assert comparison.lowest_accuracy(right, np.ones((1, 4))).item() == 0.25


def test_only_the_model_that_guesses_is_replaced():
    assert NpsqClaimSettings().asked_model == hub.FLAN_T5_BASE.name
    assert NpsqClaimSettings(stronger_model=False).asked_model == hub.SMOLLM2.name
    assert NpsqClaimSettings(model=hub.GPT2.name).asked_model == hub.GPT2.name
