"""What runs in the static edition's Web Worker, under Pyodide. `worker.js` calls `answer`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from backend.core.contract.errors import PaperplayError, UnavailableError
from backend.core.contract.results import Result, finish
from backend.core.runtime import execution
from backend.core.runtime.jobs import Job
from components.draw import status
from components.page import pictures, placement, updates
from components.page.calls import Answer, Call, Calls, ExpiredError
from components.page.updates import Frame

UPLOADS = Path("/uploads")  # in the worker's own memory
FULL_APP = "This needs the full app, which “paperplay serve” starts."


class BrowserCalls(Calls):
    """Computes instant views, and answers whatever else `host.js` has no file for."""

    def _locate(self, sent: Any) -> Path | None:
        path = Path(sent["path"]) if sent else None
        if path and not (path.is_relative_to(UPLOADS) and path.is_file()):
            raise ExpiredError("This page no longer has that file. Choose it again.")
        return path

    def _job(self, call: Call) -> Job:
        if len(call.files) > 1:
            raise UnavailableError(FULL_APP)
        upload = self._locate(next(iter(call.files), None))
        return Job.create(call.experiment, call.values, upload, trusted=False)

    def _finished(self, call: Call) -> Result:
        if (job := self._job(call)).lane != "instant":
            raise UnavailableError(FULL_APP)
        return finish(execution.execute(job))

    def _explain(self, error: Exception) -> str:
        if isinstance(error, ModuleNotFoundError):
            return f"A browser lacks {error.name}, a library for this. {FULL_APP}"
        return super()._explain(error)

    def ask(self, call: Call) -> Answer:
        """A view's picture."""
        if call.saved:
            return asdict(updates.saved(self._saved(call)))
        result = self._finished(call)
        picture = pictures.draw(placement.view(call.experiment).view, result)
        return asdict(Frame("done", status.done(result, "in your browser"), picture))

    def estimate(self, call: Call) -> Answer:
        """How long a sweep of so many runs will take."""
        job = self._job(call)
        return {"status": status.sweep_estimate(job, job.needs.seconds, call.count)}

    def measure(self, call: Call) -> Answer:
        """The metrics of one run of a sweep."""
        try:
            return {"metrics": self._finished(call).metrics}
        except ExpiredError:
            raise
        except PaperplayError as error:
            return {"failure": str(error)}


def answer(sent: str) -> str:
    """Answer one call, as JSON to JSON."""
    return json.dumps(BrowserCalls().answer(json.loads(sent)))
