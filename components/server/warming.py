"""Work done once the server is up, so that the first visitor to a tab does not wait for it."""

from backend.core import catalog, recorded
from backend.core.contract import config
from backend.core.contract.results import finish
from backend.core.runtime import logs
from backend.core.runtime.jobs import Job
from backend.core.runtime.runner import Runner
from components.page import pictures
from components.page.presenter import OPENING_SECONDS
from components.tabs import tab_of

VISITOR = "warming"


def warm(runner: Runner) -> None:
    """Draw what each tab opens on. A Space restarts with nothing, so it loads models as well."""
    every = (e for paper in catalog.papers() for e in paper.experiments)
    runner.rehearse([experiment.name for experiment in every if experiment.lane == "instant"])
    for paper in catalog.PAPERS:
        for view in tab_of(paper).views:
            try:
                job = Job.create(view.experiment.name, {})
                instant = job.lane == "instant"
                if (
                    result := finish(runner.run(job, VISITOR))
                    if instant
                    else recorded.matching(job)
                ):
                    pictures.draw_once(view, result)
            except Exception as error:  # its tab will say so, and the others still work
                logs.fault(error)
    if config.is_space():
        _load_models(runner)


def _load_models(runner: Runner) -> None:
    """Run the first tabs' openings one at a time, so that a visitor waits behind one at most."""
    for paper in catalog.GROUPS[""]:
        for view in tab_of(paper).views:
            job = Job.create(view.experiment.name, {})
            if job.needs.seconds <= OPENING_SECONDS and not job.missing_models:
                try:
                    finish(runner.run(job, VISITOR))
                except Exception as error:
                    logs.fault(error)
