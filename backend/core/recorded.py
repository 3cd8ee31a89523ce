"""Results that ship with Paperplay, so that a tab can show them before anything has run.

Record one with `python -m backend.core.recorded polyshap.claim size=full`.

A record takes up to an hour to make, so no test repeats it. Beside it lies a fingerprint: numbers
from a smoke run of the same code. The tests repeat that run, and so notice a stale record.
"""

import functools
import json
import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from unittest import mock

from backend.core.contract.errors import UnavailableError
from backend.core.contract.paper import Paper
from backend.core.contract.results import Result, Steps, finish
from backend.core.files import write_whole
from backend.core.runtime import execution
from backend.core.runtime.jobs import Job


def _path(paper: Paper, experiment: str) -> Path:
    return paper.assets / "recorded" / f"{experiment.partition('.')[2]}.json"


def fingerprint_path(paper: Paper, experiment: str) -> Path:
    """Where the fingerprint of an experiment's record is stored."""
    return _path(paper, experiment).with_suffix(".fingerprint.json")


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


def summarise(result: Result) -> dict[str, float]:
    """Reduce a result to its metrics, its effect, and each column's mean absolute value."""
    numbers = {name: value for name, value in result.metrics.items() if value is not None}
    if result.claim:
        numbers["claim.effect"] = result.claim.effect
    columns = defaultdict(list)
    for table, rows in result.tables.items():
        for row in rows:
            for column, cell in row.items():
                if isinstance(cell, int | float):
                    columns[f"{table}.{column}"].append(abs(cell))
    return numbers | {name: statistics.fmean(cells) for name, cells in columns.items()}


def smoke_numbers(name: str, settings: Mapping[str, Any]) -> Steps[dict[str, float]]:
    """Run an experiment for its fingerprint, in float32 so that every processor agrees."""
    with mock.patch.dict(os.environ, PAPERPLAY_DTYPE="float32"):
        return summarise((yield from execution.execute(Job.create(name, settings))))


def _fingerprint(job: Job) -> Steps[bytes]:
    settings = dict(job.experiment.smoke)
    numbers = yield from smoke_numbers(job.experiment.name, settings)
    rounded = {name: float(f"{value:.6g}") for name, value in numbers.items()}
    content = {"fingerprint_format": 1, "settings": settings, "numbers": rounded}
    return json.dumps(content, indent=1).encode() + b"\n"


def record(name: str, assignments: list[str]) -> Steps[None]:
    """Run an experiment afresh, and write its result and fingerprint.

    An experiment that measures time gives other numbers in each run, and so has no fingerprint.
    """
    job = Job.create(name, dict(assignment.split("=", 1) for assignment in assignments))
    if not os.access(job.paper.assets, os.W_OK):
        raise UnavailableError(f"The record cannot be written to {job.paper.assets}.")
    fingerprint = (yield from _fingerprint(job)) if job.experiment.cached else None
    result = yield from execution.execute(job)
    command = " --set ".join([f"paperplay run {name}", *assignments])
    provenance = result.provenance.model_copy(update={"recorded": command})
    text = result.model_copy(update={"provenance": provenance}).to_json()
    write_whole(_path(job.paper, name), text.encode() + b"\n")
    if fingerprint:
        write_whole(fingerprint_path(job.paper, name), fingerprint)
    _open.cache_clear()


if __name__ == "__main__":
    finish(record(sys.argv[1], sys.argv[2:]))
