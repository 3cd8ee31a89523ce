"""Results that ship with Paperplay, so that a tab can show them before anything has run.

Record one with `python -m backend.core.recorded polyshap.claim size=full`.
"""

import functools
import os
import sys
from pathlib import Path

from backend.core.contract.errors import UnavailableError
from backend.core.contract.paper import Paper
from backend.core.contract.results import Result, Steps, finish
from backend.core.files import write_whole
from backend.core.runtime import execution
from backend.core.runtime.jobs import Job


def _path(paper: Paper, experiment: str) -> Path:
    return paper.assets / "recorded" / f"{experiment.partition('.')[2]}.json"


@functools.cache
def _open(path: Path) -> Result | None:
    return Result.from_json(path.read_bytes()) if path.exists() else None


def read(paper: Paper, experiment: str) -> Result | None:
    """The experiment's recorded result, if it has one."""
    return _open(_path(paper, experiment))


def matching(job: Job) -> Result | None:
    """The recorded result, if it was made with this job's settings."""
    found = read(job.paper, job.experiment.name)
    same = found and job.upload is None and found.settings == job.settings.model_dump()
    return found if same else None


def record(name: str, assignments: list[str]) -> Steps[None]:
    """Run an experiment afresh and write its result, with the command that repeats it."""
    job = Job.create(name, dict(assignment.split("=", 1) for assignment in assignments))
    path = _path(job.paper, name)
    if not os.access(job.paper.assets, os.W_OK):
        raise UnavailableError(f"The record cannot be written to {job.paper.assets}.")
    result = yield from execution.execute(job)
    command = " --set ".join([f"paperplay run {name}", *assignments])
    provenance = result.provenance.model_copy(update={"recorded": command})
    text = result.model_copy(update={"provenance": provenance}).to_json()
    write_whole(path, text.encode() + b"\n")
    _open.cache_clear()


if __name__ == "__main__":
    finish(record(sys.argv[1], sys.argv[2:]))
