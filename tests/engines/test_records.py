"""A recorded result must still be what today's code computes. See `backend/core/recorded.py`."""

import json

import pytest

from backend.core import catalog, recorded
from backend.core.contract.results import finish

RECORDED = [
    experiment.name
    for paper in catalog.papers()
    for experiment in paper.experiments
    if experiment.cached and recorded.read(paper, experiment.name)
]


def stale_numbers(name):
    """The numbers of the record's fingerprint that today's code gives differently."""
    path = recorded.fingerprint_path(catalog.find(name)[0], name)
    stored = json.loads(path.read_text("utf-8"))
    assert stored["fingerprint_format"] == 1
    assert stored["numbers"]
    now = finish(recorded.smoke_numbers(name, stored["settings"]))
    # Processors and libraries round differently, and a few steps of training magnify that.
    return {
        key: (value, now.get(key))
        for key, value in stored["numbers"].items()
        if now.get(key) != pytest.approx(value, rel=1e-3, abs=1e-5)
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", RECORDED)
def test_the_code_still_computes_what_was_recorded(name):
    command = recorded.read(catalog.find(name)[0], name).provenance.recorded
    again = command.replace("paperplay run", "python -m backend.core.recorded")
    assert stale_numbers(name) == {}, f"The record is stale. Run: {again.replace(' --set', '')}"
