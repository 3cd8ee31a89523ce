"""Decides what a view shows next: a cached or recorded result, a run, or an offer to run."""

import time
from dataclasses import dataclass, replace
from typing import Any

from backend.core import recorded
from backend.core.contract.errors import PaperplayError, StoppedError, UnavailableError
from backend.core.contract.results import Result, finish
from backend.core.runtime.jobs import Job
from backend.core.runtime.runner import Runner, lane_of
from backend.core.runtime.tickets import Wait
from components.draw import status
from components.page import pictures, placement
from components.page.pictures import Origin, Picture
from components.page.runs import Run, Runs
from components.page.updates import Frame

OPENING_SECONDS = 10  # the longest run that opening a tab may start
FOLLOWING_SECONDS = 40  # the longest that moving a control may start
UNASKED_MB = 600  # the largest download that may start without a press of Run
MIN_UPDATE_SECONDS = 0.3  # progress is shown no faster, so that a short run does not flicker
ANSWER_SECONDS = 1.0  # the longest that a request waits for news of a run
INSTANT_SECONDS = 10.0  # the longest that it waits for a slider's result, which has no progress
LONGEST_PAUSE_SECONDS = 10.0  # between the questions of a page whose run is in the queue


@dataclass(frozen=True)
class Asker:
    """Who asks for a view, and why.

    `window` stands for one browser tab, and `owner` for its browser, whose windows share its places
    in the queue. `token` names this request. A view is `opening` until it has had an answer.
    A press is `confirmed` if the visitor has been told that the run takes minutes, or fetches data.
    """

    window: str
    owner: str = ""
    token: str = ""
    pressed: bool = False
    opening: bool = False
    confirmed: bool = False


class Presenter:
    """Answers the views of all pages."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self.runs = runner, Runs(runner)

    def answer(self, job: Job, asker: Asker) -> Frame:
        """Answer a change of the controls, or a press of Run."""
        placed = placement.view(job.experiment.name)
        run = self.runs.get(asker.window, job.experiment.name)
        if run and run.token == asker.token:  # the first answer was lost on its way
            run.drawn = None
            return self._report(run)
        self._runner.supersede(asker.window, job.experiment.name)
        seconds = self._runner.pace.seconds(job)
        if asker.pressed:
            gives_way = lane_of(job) == "background"
            asks = gives_way or job.missing_data
            if asks and not (asker.confirmed or self._runner.recall(job, asker.window)):
                self._runner.check(job)
                return Frame("unconfirmed", status.warning(job, seconds, gives_way))
            return self._report(self._start(job, asker), wait=True)
        shipped = recorded.matching(job)
        if found := self._computed(job, asker.window):
            return Frame("done", status.done(found), _picture(job, found))
        unasked = placed.follows and _affordable(job, asker.opening)
        if shipped and not (unasked and job.lane == "quick"):
            text = f"{status.done(shipped)} {status.estimate(job, seconds)}"
            return Frame("done", text, _picture(job, shipped))
        if shipped:
            picture = _picture(job, shipped)
            self._start(job, asker)
            return Frame("running", "Starting", picture)
        frame = Frame("waiting", status.estimate(job, seconds))
        if unasked:
            frame = self._report(self._start(job, asker), wait=True)
        return with_any_record(frame, job.experiment.name) if asker.opening else frame

    def follow(self, experiment: str, asker: Asker, draws: bool = True) -> Frame:
        """Wait for news of a run. Its partial pictures are sent only if the page `draws` them."""
        run = self.runs.get(asker.window, experiment)
        if not run or run.token != asker.token:
            return Frame("lost", "The run was lost, perhaps because the server was restarted.")
        if asker.opening:
            run.drawn = None
        elif not _pause(self._runner.wait_of(run.ticket)):
            run.ticket.wait(ANSWER_SECONDS, MIN_UPDATE_SECONDS)
        return self._report(run, draws=draws)

    def measure(self, job: Job, asker: Asker) -> dict[str, Any]:
        """Start one run of a sweep, or wait for news of it. It ends with `metrics` or a `failure`.

        The asker's window must not be that of the view, whose own run would be superseded.
        """
        run = self.runs.get(asker.window, job.experiment.name)
        if not run or run.token != asker.token:
            run = self._start(job, asker)
        run.ticket.wait(ANSWER_SECONDS, ANSWER_SECONDS)
        if (outcome := run.ticket.outcome) is None:
            return {"status": self._runner.progress(run.ticket).message}
        self._runner.leave(asker.window)  # so that a sweep crowds out nobody's private results
        return (
            {"metrics": outcome.metrics}
            if isinstance(outcome, Result)
            else {"failure": str(outcome)}
        )

    def stop(self, experiment: str, window: str) -> None:
        """Stop a window's run."""
        self._runner.stop(window, experiment)

    def result(self, job: Job, window: str, origin: Origin) -> Result:
        """The finished result that a view shows for this job, to export it."""
        found = recorded.matching(job) if origin == "recorded" else self._computed(job, window)
        if not found and job.lane == "instant":
            found = finish(self._runner.run(job, f"{window} export"))
        if not found:
            raise UnavailableError("The server no longer holds this result. Run it again first.")
        return found

    def _computed(self, job: Job, window: str) -> Result | None:
        run = self.runs.get(window, job.experiment.name)
        if run and isinstance(run.ticket.outcome, Result) and run.ticket.job == job:
            return run.ticket.outcome
        return self._runner.recall(job, window)

    def _start(self, job: Job, asker: Asker) -> Run:
        ticket = self._runner.start(job, asker.window, asker.owner, fetch=asker.confirmed)
        run = Run(ticket, asker.token, asker.pressed)
        self.runs.add(run)
        return run

    def _report(self, run: Run, wait: bool = False, draws: bool = True) -> Frame:
        ticket, job = run.ticket, run.ticket.job
        placed = placement.view(job.experiment.name)
        if wait:
            patience = {"instant": INSTANT_SECONDS, "quick": ANSWER_SECONDS}
            seconds = patience.get(job.lane, MIN_UPDATE_SECONDS)
            ticket.wait(seconds, seconds)
        if isinstance(outcome := ticket.outcome, PaperplayError):
            return Frame("stopped" if isinstance(outcome, StoppedError) else "error", str(outcome))
        if outcome:
            return Frame("done", status.done(outcome), _picture(job, outcome))
        guarded = run.pressed and (not placed.follows or job.needs.seconds > FOLLOWING_SECONDS)
        if queued := self._runner.wait_of(ticket):
            run.heard = time.monotonic() + (pause := _pause(queued))
            fraction = queued.shared.fraction if queued.shared else None
            said = status.waiting(queued, ticket.seconds)
            return Frame("running", said, None, False, fraction, guarded, pause)
        progress, picture = ticket.progress, None
        if draws and progress.partial and progress.partial is not run.drawn:
            run.drawn = progress.partial
            picture = pictures.draw(placed.view, job.result(progress.partial), "partial")
        return Frame("running", progress.message, picture, False, progress.fraction, guarded)


def _picture(job: Job, result: Result) -> Picture:
    draw = pictures.draw if job.private else pictures.draw_once
    return draw(placement.view(job.experiment.name).view, result)


def _pause(wait: Wait | None) -> float:
    """How long a waiting page may stay silent. Near its turn it listens, so as to lose no time."""
    pause = min(wait.seconds / 4, LONGEST_PAUSE_SECONDS) if wait else 0
    return pause if pause > ANSWER_SECONDS else 0


def _affordable(job: Job, opening: bool) -> bool:
    """Whether a job may start without a press of Run."""
    cheap = job.needs.seconds <= (OPENING_SECONDS if opening else FOLLOWING_SECONDS)
    small = all(0 < model.download_mb <= UNASKED_MB for model in job.missing_models)
    return cheap and small and not job.missing_data


def with_any_record(frame: Frame, experiment: str) -> Frame:
    """Give a frame with no picture the experiment's record, so that no view opens blank."""
    if frame.picture or not (shipped := recorded.first(experiment)):
        return frame
    picture = pictures.draw_once(placement.view(experiment).view, shipped)
    return replace(frame, picture=picture, foreign=True)
