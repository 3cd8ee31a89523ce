from contextlib import closing

import pytest

from backend.core.models import hub
from backend.core.runtime.jobs import Job
from backend.core.runtime.runner import Runner
from components.page.presenter import Presenter, ViewSession


@pytest.fixture
def show(monkeypatch):
    """The last frame for a change of controls, with a runner that must not start anything."""
    with closing(Runner()) as runner:
        monkeypatch.setattr(runner, "run", lambda *args: pytest.fail("a run was started"))

        def last(name, follows, **values):
            presenter = Presenter(runner, name, follows)
            *_, frame = presenter.frames(
                lambda: Job.create(name, values), "ann", ViewSession(), False
            )
            return frame

        yield last


def test_opening_a_tab_starts_no_long_run(show):
    frame = show("diffusion-blend.images", True, images=8)
    assert "It takes about" in frame.status
    assert frame.result.provenance.recorded


def test_opening_a_tab_starts_no_large_download(show, monkeypatch):
    monkeypatch.setattr(hub, "local_folder", lambda model: None)
    assert "download of 2,673 MB" in show("moe.quality", True, gamma=1).status


def test_the_claim_opens_on_its_recorded_full_run(show):
    assert show("moe.claim", False).result.settings["size"] == "full"


def test_bad_settings_keep_the_picture_and_stay_text(show):
    frame = show("moe.latency", True, policy="<b>")
    assert frame.result is None
    assert "&lt;b&gt;" in frame.status
