"""Decides what a view shows next: a cached result, a run as it goes, or an offer to run."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

from markupsafe import Markup

from backend.core import recorded
from backend.core.contract.errors import PaperplayError, StoppedError, SupersededError
from backend.core.contract.results import Result
from backend.core.runtime.jobs import Job
from backend.core.runtime.runner import Runner
from components.draw import status

OPENING_SECONDS = 10  # the longest run that opening a tab may start
FOLLOWING_SECONDS = 40  # the longest that moving a control may start
UNASKED_MB = 600  # the largest download that may start without a press of Run
MIN_UPDATE_SECONDS = 0.3  # progress is shown no faster, so that a short run does not flicker


@dataclass
class ViewSession:
    """One visitor's state in one view. `request` counts their requests; only the last may draw.

    `owner` stands for their browser, whose windows share its places in the queue.
    """

    result: Result | None = None
    request: int = 0
    running: bool = False
    owner: str = ""


@dataclass(frozen=True)
class Frame:
    """An update of a view. With no result, the picture stays as it is."""

    status: Markup
    result: Result | None = None
    partial: bool = False
    from_file: bool = False


@dataclass(frozen=True)
class Presenter:
    """Serves one view. If it `follows`, it runs by itself whenever that is cheap."""

    runner: Runner
    experiment: str
    follows: bool

    def frames(
        self, request: Callable[[], Job], visitor: str, session: ViewSession, pressed: bool
    ) -> Iterator[Frame]:
        """Answer a change of the controls, or Run if `pressed`."""
        if session.running and not (pressed or self.follows):
            return
        number = session.request = session.request + 1
        session.running = True
        try:
            for frame in self._answer(request, visitor, session.owner, number == 1, pressed):
                if session.request != number:
                    return
                if frame.result:
                    session.result = None if frame.partial else frame.result
                yield frame
        finally:
            if session.request == number:
                session.running = False

    def saved(self, result: Result, visitor: str, session: ViewSession) -> Frame:
        """Show a result from a file, in place of whatever was running."""
        session.request, session.running, session.result = session.request + 1, False, result
        self.runner.supersede(visitor, self.experiment)
        return Frame(status.from_file(), result, from_file=True)

    def _answer(
        self, request: Callable[[], Job], visitor: str, owner: str, opening: bool, pressed: bool
    ) -> Iterator[Frame]:
        self.runner.supersede(visitor, self.experiment)
        try:
            job = request()
            if pressed or not (frame := self._without_running(job, visitor, opening)):
                yield from self._run(job, visitor, owner)
            else:
                yield frame
        except SupersededError:
            return
        except StoppedError as error:
            yield Frame(status.stopped(str(error)))
        except PaperplayError as error:
            yield Frame(status.failed(str(error)))

    def _without_running(self, job: Job, visitor: str, opening: bool) -> Frame | None:
        shipped = recorded.read(job.paper, self.experiment) if opening else None
        if shipped and not self.follows:
            return Frame(status.waiting(job), shipped)
        if found := self.runner.recall(job, visitor):
            return Frame(status.done(found), found)
        if found := recorded.matching(job):
            return Frame(status.done(found) if self.follows else status.waiting(job), found)
        cheap = job.needs.seconds <= (OPENING_SECONDS if opening else FOLLOWING_SECONDS)
        small = all(0 < model.download_mb <= UNASKED_MB for model in job.missing_models)
        return None if self.follows and cheap and small else Frame(status.waiting(job), shipped)

    def _run(self, job: Job, visitor: str, owner: str) -> Iterator[Frame]:
        drawn, last = None, time.monotonic()
        with closing(self.runner.run(job, visitor, owner)) as steps:
            while True:
                try:
                    progress = next(steps)
                except StopIteration as end:
                    yield Frame(status.done(end.value), end.value)
                    return
                if time.monotonic() - last >= MIN_UPDATE_SECONDS:
                    fresh = progress.partial if progress.partial is not drawn else None
                    drawn, last = progress.partial, time.monotonic()
                    yield Frame(
                        status.running(progress), job.result(fresh) if fresh else None, True
                    )
