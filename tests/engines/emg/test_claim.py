from dataclasses import replace

import numpy as np
import pytest

from backend.core.contract.results import finish
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.emg import comparison, findings, method, spec


@pytest.fixture(scope="module")
def scorer():
    return comparison.AcrossPeople(real=False, steps=4)


@pytest.mark.parametrize(
    ("name", "options"),
    [(findings.EMBRIDGE, {"learning rate": 0.003}), (findings.RIDGE, {"penalty": 100})],
)
def test_nothing_is_learned_from_the_people_who_are_tested(scorer, name, options):
    request = ScoreRequest(name, 1000, (1000, 1001), options)
    together = finish(scorer.accuracies(request))
    alone = finish(scorer.accuracies(replace(request, items=(1001,))))
    assert alone == together[1:] != together[:1]


def test_embridge_has_the_papers_queries_and_the_seeds_take_the_folds_in_turn(scorer, monkeypatch):
    seen = []

    def align(model, pairs, *_):
        seen.append((model(pairs.emg[:1]).shape[1], len(pairs.emg)))
        return iter(())

    monkeypatch.setattr(method, "align", align)
    for seed in range(1000, 1004):
        request = ScoreRequest(findings.EMBRIDGE, seed, (1000,), {"learning rate": 0.003})
        finish(scorer.accuracies(request))
    queries, windows = np.array(seen).T
    assert set(queries) == {16}
    assert windows[0] == windows[len(spec.FOLDS)] != windows[1]
