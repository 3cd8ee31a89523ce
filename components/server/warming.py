"""Work done once the server is up, so that the first visitor to a tab does not wait for it."""

from backend.core import catalog, recorded
from backend.core.contract.results import finish
from backend.core.runtime import execution, logs
from backend.core.runtime.jobs import Job
from components.page import pictures, placement


def draw_openings() -> None:
    """Draw what each tab opens on, which imports and loads all that it takes. No worker starts."""
    for paper in catalog.PAPERS:
        for view in placement.tab(paper).views:
            try:
                job = Job.create(view.experiment.name, {})
                instant = job.lane == "instant"
                if result := finish(execution.execute(job)) if instant else recorded.matching(job):
                    pictures.draw(view, result)
            except Exception as error:  # its tab will say so, and the others still work
                logs.fault(error)
