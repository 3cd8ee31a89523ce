"""The calls that a server answers in its own way: its tabs, its lessons and its runs."""

import functools
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from backend.core import catalog
from backend.core.contract.errors import InputError, PaperplayError, quote
from backend.core.contract.lesson import Lesson
from backend.core.contract.results import Result
from backend.core.runtime.jobs import Job
from backend.core.runtime.runner import Runner
from components.draw import status
from components.export import links
from components.page import home, lessons, manifest, presenter, updates
from components.page.calls import Answer, Call, Calls, ExpiredError
from components.page.layout import TabLayout
from components.page.presenter import Asker, Presenter
from components.page.updates import Frame
from components.server import uploads
from components.tabs import tabs

# The quick worker imports this once a first visitor has a picture.
PRELOADED = "backend.core.models.language"


def _asker(call: Call) -> Asker:
    return Asker(call.window, call.owner, call.token, call.pressed, call.opening, call.confirmed)


@functools.cache
def _paper_tab(name: str) -> Answer:
    return {"html": TabLayout(name).write(), "manifest": manifest.describe(name)}


@functools.cache
def _article(name: str) -> Answer:
    from components.page import articles  # its libraries take a while to import

    return dict(articles.write(catalog.paper(name)))


class ServerCalls(Calls):
    """Answers the calls of all pages."""

    def __init__(self, runner: Runner, served: Mapping[str, Lesson] | None = None) -> None:
        self._runner, self._presenter = runner, Presenter(runner)
        self._served = served or lessons.by_address(())

    def _locate(self, sent: Any) -> Path | None:
        return uploads.locate(sent)

    def _job(self, call: Call) -> Job:
        wanted = catalog.find(call.experiment)[1].input
        upload = uploads.gather(call.files, wanted.many if wanted else None)
        return Job.create(call.experiment, call.values, upload, trusted=False)

    def _finished(self, call: Call) -> Result:
        return self._presenter.result(self._job(call), call.window, call.origin)

    def tab(self, call: Call) -> Answer:
        """A tab's HTML, and a paper's manifest."""
        if call.tab == links.HOME:
            return {"html": home.content(tabs(), self._served)}
        return _paper_tab(call.tab)

    def article(self, call: Call) -> Answer:
        """The HTML of a paper's article."""
        return _article(call.tab)

    def play_lesson(self, call: Call) -> Answer:
        """A served lesson, an uploaded one, or a draft, for the player."""
        if call.saved or call.draft is not None:
            return super().play_lesson(call)
        if call.text not in self._served:
            raise InputError(f"This server has no lesson {quote(call.text)}. Home lists its own.")
        return {"lesson": lessons.played(self._served[call.text])}

    def warm(self, _: Call) -> Answer:
        """Start the quick worker ahead of its first job."""
        self._runner.preload(PRELOADED)
        return {}

    def ask(self, call: Call) -> Answer:
        """A view's next frame."""
        if call.saved:
            self._runner.supersede(call.window, call.experiment)
            return asdict(updates.saved(self._saved(call)))
        try:
            return asdict(self._presenter.answer(self._job(call), _asker(call)))
        except ExpiredError:
            raise
        except PaperplayError as error:
            self._runner.supersede(call.window, call.experiment)
            frame = Frame("error", str(error))
        return asdict(presenter.with_any_record(frame, call.experiment) if call.opening else frame)

    def follow(self, call: Call) -> Answer:
        """The next frame of a view's run."""
        return asdict(self._presenter.follow(call.experiment, _asker(call), call.draws))

    def stop(self, call: Call) -> Answer:
        """Stop a view's run."""
        self._presenter.stop(call.experiment, call.window)
        return {}

    def estimate(self, call: Call) -> Answer:
        """How long a sweep of so many runs will take, if each is like this one."""
        job = self._job(call)
        return {"status": status.sweep_estimate(job, self._runner.pace.seconds(job), call.count)}

    def measure(self, call: Call) -> Answer:
        """The metrics of one run of a sweep, or how it stands."""
        return self._presenter.measure(self._job(call), _asker(call))
