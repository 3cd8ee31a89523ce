"""A recorded result must still be what today's code computes. See `backend/core/recorded.py`."""

import json

import pytest

from backend.core import catalog, recorded
from backend.core.contract.results import finish
from backend.core.runtime.marking import LOOSE, TIGHT
from backend.engines.align_sam import method as align_sam

EXPERIMENTS = [(paper, e) for paper in catalog.papers() for e in paper.experiments if e.cached]
RECORDED = [e.name for paper, e in EXPERIMENTS if recorded.read(paper, e.name)]
WITH_EXAMPLES = [e.name for paper, e in EXPERIMENTS if recorded.examples(paper, e.name)]


def stale_numbers(name, examples=False):
    """The numbers of the record's fingerprint that today's code gives differently."""
    path = recorded.fingerprint_path(catalog.find(name)[0], name, examples)
    stored = json.loads(path.read_text("utf-8"))
    assert stored["fingerprint_format"] == 1
    assert stored["numbers"]
    now = finish(recorded.smoke_numbers(name, stored["settings"]))
    tolerance = LOOSE if catalog.find(name)[1].magnifies_rounding else TIGHT
    return {
        key: (value, now.get(key))
        for key, value in stored["numbers"].items()
        if now.get(key) != pytest.approx(value, **tolerance)
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", RECORDED)
def test_the_code_still_computes_what_was_recorded(name):
    command = recorded.read(catalog.find(name)[0], name).provenance.recorded
    again = command.replace("paperplay run", "python -m backend.core.recorded")
    assert stale_numbers(name) == {}, f"The record is stale. Run: {again.replace(' --set', '')}"


@pytest.mark.slow
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_code_still_computes_the_recorded_examples(name):
    again = f"python -m backend.core.recorded --examples {name}"
    assert stale_numbers(name, examples=True) == {}, f"The examples are stale. Run: {again}"


def test_the_recorded_examples_are_those_of_todays_defaults_and_presets():
    for paper, experiment in EXPERIMENTS:
        wanted = [job.settings.model_dump() for job in recorded.wanted_examples(experiment.name)]
        found = [result.settings for result in recorded.examples(paper, experiment.name)]
        assert found == wanted, f"Run: python -m backend.core.recorded --examples {experiment.name}"


def test_a_change_in_the_mathematics_is_noticed(monkeypatch):
    assert stale_numbers("align-sam.claim") == {}
    right = align_sam.perturbation
    monkeypatch.setattr(align_sam, "perturbation", lambda *given: 1.1 * right(*given))
    assert stale_numbers("align-sam.claim")
