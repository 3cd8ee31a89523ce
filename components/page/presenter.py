"""Decides what a view shows next: a cached or recorded result, a run, or an offer to run."""

from dataclasses import dataclass, replace
from typing import Literal

from backend.core import recorded
from backend.core.contract.errors import PaperplayError, StoppedError, UnavailableError
from backend.core.contract.results import Result, finish
from backend.core.runtime import execution
from backend.core.runtime.jobs import Job
from backend.core.runtime.runner import Runner
from components.draw import status
from components.page import pictures, placement
from components.page.pictures import Origin, Picture
from components.page.reopening import Reopened
from components.page.runs import Run, Runs

OPENING_SECONDS = 10  # the longest run that opening a tab may start
FOLLOWING_SECONDS = 40  # the longest that moving a control may start
UNASKED_MB = 600  # the largest download that may start without a press of Run
MIN_UPDATE_SECONDS = 0.3  # progress is shown no faster, so that a short run does not flicker
ANSWER_SECONDS = 1.0  # the longest that a request waits for news of a run


@dataclass(frozen=True)
class Asker:
    """Who asks for a view, and why.

    `window` stands for one browser tab, and `owner` for its browser, whose windows share its places
    in the queue. `token` names this request. A view is `opening` until it has had an answer.
    """

    window: str
    owner: str = ""
    token: str = ""
    pressed: bool = False
    opening: bool = False


@dataclass(frozen=True)
class Frame:
    """An update of a view. With no picture, the one that it has stays.

    A `foreign` picture was made with other settings than those asked for. A `guarded` run goes on
    when the controls change. A run is `lost` if this server does not know it.
    """

    state: Literal["done", "running", "waiting", "stopped", "error", "lost"]
    status: str
    picture: Picture | None = None
    foreign: bool = False
    fraction: float | None = None
    guarded: bool = False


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
        if asker.pressed:
            return self._report(self._start(job, asker), wait=True)
        shipped = recorded.matching(job)
        if found := self._computed(job, asker.window):
            return Frame("done", status.done(found), pictures.draw(placed.view, found))
        unasked = placed.follows and _affordable(job, asker.opening)
        if shipped and not (unasked and job.lane == "quick"):
            text = f"{status.done(shipped)} {status.estimate(job)}"
            return Frame("done", text, pictures.draw(placed.view, shipped))
        if shipped:
            picture = pictures.draw(placed.view, shipped)
            self._start(job, asker)
            return Frame("running", "Starting", picture)
        frame = Frame("waiting", status.estimate(job))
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
        else:
            run.ticket.wait(ANSWER_SECONDS, MIN_UPDATE_SECONDS)
        return self._report(run, draws=draws)

    def stop(self, experiment: str, window: str) -> None:
        """Stop a window's run."""
        self._runner.stop(window, experiment)

    def result(self, job: Job, window: str, origin: Origin) -> Result:
        """The finished result that a view shows for this job, to export it."""
        found = recorded.matching(job) if origin == "recorded" else self._computed(job, window)
        if not found and job.lane == "instant":
            found = finish(execution.execute(job))
        if not found:
            raise UnavailableError("The server no longer holds this result. Run it again first.")
        return found

    def _computed(self, job: Job, window: str) -> Result | None:
        run = self.runs.get(window, job.experiment.name)
        if run and isinstance(run.ticket.outcome, Result) and run.ticket.job == job:
            return run.ticket.outcome
        return self._runner.recall(job, window)

    def _start(self, job: Job, asker: Asker) -> Run:
        run = Run(self._runner.start(job, asker.window, asker.owner), asker.token, asker.pressed)
        if job.lane != "instant":
            self.runs.add(run)
        return run

    def _report(self, run: Run, wait: bool = False, draws: bool = True) -> Frame:
        ticket, job = run.ticket, run.ticket.job
        placed = placement.view(job.experiment.name)
        if wait:
            seconds = ANSWER_SECONDS if job.lane == "quick" else MIN_UPDATE_SECONDS
            ticket.wait(seconds, seconds)
        if isinstance(outcome := ticket.outcome, PaperplayError):
            return Frame("stopped" if isinstance(outcome, StoppedError) else "error", str(outcome))
        if outcome:
            return Frame("done", status.done(outcome), pictures.draw(placed.view, outcome))
        progress, picture = self._runner.progress(ticket), None
        if draws and progress.partial and progress.partial is not run.drawn:
            run.drawn = progress.partial
            picture = pictures.draw(placed.view, job.result(progress.partial), "partial")
        guarded = run.pressed and (not placed.follows or job.needs.seconds > FOLLOWING_SECONDS)
        return Frame("running", progress.message, picture, False, progress.fraction, guarded)


def _affordable(job: Job, opening: bool) -> bool:
    """Whether a job may start without a press of Run."""
    cheap = job.needs.seconds <= (OPENING_SECONDS if opening else FOLLOWING_SECONDS)
    return cheap and all(0 < model.download_mb <= UNASKED_MB for model in job.missing_models)


def with_any_record(frame: Frame, experiment: str) -> Frame:
    """Give a frame with no picture the experiment's record, so that no view opens blank."""
    if frame.picture or not (shipped := recorded.first(experiment)):
        return frame
    picture = pictures.draw(placement.view(experiment).view, shipped)
    return replace(frame, picture=picture, foreign=True)


def saved(result: Result) -> Frame:
    """Show a result that the visitor opened from a file."""
    picture, reopened = (
        pictures.draw(placement.view(result.experiment).view, result, "saved"),
        Reopened.of(result),
    )
    settings = reopened.values | {name: result.settings[name] for name in reopened.lost}
    return Frame("done", status.FROM_FILE, replace(picture, settings=settings), bool(reopened.lost))
