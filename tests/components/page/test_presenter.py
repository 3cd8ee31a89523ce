import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from backend.core import catalog, recorded
from backend.core.contract.errors import UnavailableError
from backend.core.models import hub
from backend.core.runtime.jobs import Job
from backend.core.runtime.pool import Pool
from backend.core.runtime.runner import Runner
from components.page import placement, runs
from components.page.presenter import Asker, Presenter

ANN = Asker("ann", token="first", opening=True)
PRESSING = Asker("ann", token="first", pressed=True)


@pytest.fixture
def served(monkeypatch):
    """A presenter whose jobs are queued and never start."""
    queued = []
    monkeypatch.setattr(Pool, "submit", lambda pool, ticket: queued.append(ticket))
    monkeypatch.setattr(Pool, "tickets", lambda pool: queued)
    monkeypatch.setattr("components.page.presenter.ANSWER_SECONDS", 0.01)
    monkeypatch.setattr("components.page.presenter.MIN_UPDATE_SECONDS", 0.01)
    with closing(Runner()) as runner, closing((presenter := Presenter(runner)).runs):
        yield SimpleNamespace(presenter=presenter, queued=queued)


def test_opening_a_tab_starts_no_long_run_and_marks_the_record_as_foreign(served):
    frame = served.presenter.answer(Job.create("diffusion-blend.images", {"images": 8}), ANN)
    assert (frame.state, frame.picture.origin, frame.foreign) == ("waiting", "recorded", True)
    assert served.queued == []


def test_opening_a_tab_starts_no_large_download(served, monkeypatch):
    monkeypatch.setattr(hub, "local_folder", lambda model: None)
    frame = served.presenter.answer(Job.create("moe.quality", {"gamma": 1}), ANN)
    assert "download of 2,673 MB" in frame.status
    assert served.queued == []


@pytest.mark.parametrize("paper", catalog.papers(), ids=lambda paper: paper.id)
def test_a_server_that_was_never_prepared_has_every_opening_and_preset_at_once(served, paper):
    for placed in placement.views(paper.id)[:-1]:
        fields = placed.experiment.settings.model_fields
        for values in [{}, *(preset.values for preset in paper.presets if placed.follows)]:
            job = Job.create(
                placed.experiment.name, {n: v for n, v in values.items() if n in fields}
            )
            frame = served.presenter.answer(job, Asker("ann", token=str(values), opening=True))
            assert (frame.picture.settings, frame.foreign) == (job.settings.model_dump(), False)


def test_a_repeated_request_rejoins_its_run_and_nobody_else_can(served):
    job = Job.create("moe.claim", {})
    first, again = (served.presenter.answer(job, PRESSING) for _ in range(2))
    assert (first.state, first.guarded, again.state, len(served.queued)) == (
        "running",
        True,
        "running",
        1,
    )
    assert served.presenter.follow("moe.claim", PRESSING).state == "running"
    for other in (Asker("bob", token="first"), Asker("ann", token="second")):
        assert served.presenter.follow("moe.claim", other).state == "lost"


def test_a_run_waits_thirty_seconds_for_its_page_and_no_longer(served):
    served.presenter.answer(Job.create("moe.claim", {}), PRESSING)
    served.presenter.runs.sweep(time.monotonic() + 30)
    assert served.presenter.follow("moe.claim", PRESSING).state == "running"
    served.presenter.runs.sweep(time.monotonic() + runs.REJOIN_SECONDS + 1)
    assert "away for too long" in served.presenter.follow("moe.claim", PRESSING).status
    served.presenter.runs.sweep(time.monotonic() + runs.KEPT_SECONDS + 1)
    assert served.presenter.follow("moe.claim", PRESSING).state == "lost"


def test_only_the_result_of_the_very_job_is_exported(served):
    job, shipped = Job.create("moe.quality", {}), recorded.first("moe.quality")
    assert served.presenter.result(job, "ann", "recorded") == shipped
    served.presenter.answer(job, PRESSING)
    served.queued[0].end(shipped)
    assert served.presenter.result(job, "ann", "computed") == shipped
    for other, window in ((Job.create("moe.quality", {"gamma": 1}), "ann"), (job, "bob")):
        with pytest.raises(UnavailableError, match="Run it again"):
            served.presenter.result(other, window, "computed")
