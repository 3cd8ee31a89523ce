"""Results that ship with Paperplay, so that a tab can show them before anything has run.

Record one with `python -m backend.core.recorded polyshap.claim size=full`. An experiment may also
have examples: the results that its tab opens on and that its presets give. Record those with
`python -m backend.core.recorded --examples polyshap.explain`.

A record takes up to an hour to make, so no test repeats it. Beside it lies a fingerprint: numbers
from a smoke run of the same code. The tests repeat that run, and so notice a stale record.
"""

import functools
import json
import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from backend.core import catalog
from backend.core.contract.errors import UnavailableError
from backend.core.contract.paper import Paper
from backend.core.contract.results import Result, Steps, finish
from backend.core.contract.settings import ClaimSettings, Text
from backend.core.files import write_whole
from backend.core.runtime import execution
from backend.core.runtime.jobs import Job

RecordFiles = tuple[bytes, bytes | None]  # the results, and their fingerprint


def _path(paper: Paper, experiment: str, examples: bool = False) -> Path:
    """Where a record is. An experiment's examples share one file, with a result in each line."""
    ending = ".examples.jsonl" if examples else ".json"
    return paper.assets / "recorded" / (experiment.partition(".")[2] + ending)


def fingerprint_path(paper: Paper, experiment: str, examples: bool = False) -> Path:
    """Where the fingerprint of an experiment's record, or of its examples, is stored."""
    return _path(paper, experiment, examples).with_suffix(".fingerprint.json")


@functools.cache
def _open(path: Path) -> tuple[Result, ...]:
    lines = path.read_bytes().splitlines() if path.exists() else []
    return tuple(_with_later_settings(Result.from_json(line)) for line in lines)


def _with_later_settings(result: Result) -> Result:
    """A setting's default changes no result, so a record holds for any that it does not name."""
    fields = catalog.find(result.experiment)[1].settings.model_fields
    added = {name: field.default for name, field in fields.items() if name not in result.settings}
    return result.model_copy(update={"settings": result.settings | added})


def read(paper: Paper, experiment: str) -> Result | None:
    """The experiment's recorded result, if it has one."""
    return next(iter(_open(_path(paper, experiment))), None)


def examples(paper: Paper, experiment: str) -> tuple[Result, ...]:
    """The experiment's recorded examples."""
    return _open(_path(paper, experiment, examples=True))


def _all(paper: Paper, experiment: str) -> tuple[Result, ...]:
    return _open(_path(paper, experiment)) + examples(paper, experiment)


def first(experiment: str) -> Result | None:
    """The experiment's record, or else its first example."""
    return next(iter(_all(catalog.find(experiment)[0], experiment)), None)


def matching(job: Job) -> Result | None:
    """The record or example that was made with this job's settings, if there is one."""
    shipped = () if job.upload else _all(job.paper, job.experiment.name)
    settings = job.settings.model_dump()
    return next((result for result in shipped if result.settings == settings), None)


def wanted_examples(experiment: str) -> list[Job]:
    """The jobs that a tab needs recorded to open at once, other than that of the main record.

    They are the defaults, and for a view that follows the controls, every preset.
    """
    paper, found = catalog.find(experiment)
    if found.lane == "instant" or not found.cached or issubclass(found.settings, ClaimSettings):
        return []
    follows = found.lane == "quick" or found.follows_controls
    main, presets = read(paper, experiment), paper.presets if follows else ()
    jobs = (Job.within(found, values) for values in [{}, *(preset.values for preset in presets)])
    return [
        job
        for job in dict.fromkeys(jobs)
        if not (main and main.settings == job.settings.model_dump())
    ]


def summarise(result: Result) -> dict[str, float]:
    """Reduce a result to its metrics, its effect, and each column's mean absolute value."""
    numbers = {name: value for name, value in result.metrics.items() if value is not None}
    if result.claim:
        numbers["claim.effect"] = result.claim.effect
    numbers |= {f"claims.{f.id}": f.effect for f in result.claims if f.effect is not None}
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


def _computed(commands: Sequence[tuple[Job, str]]) -> Steps[RecordFiles]:
    """Run jobs of one experiment afresh, for their results and the fingerprint.

    An experiment that measures time gives other numbers in each run, and so has no fingerprint.
    """
    leading, lines = commands[0][0], []
    fingerprint = (yield from _fingerprint(leading)) if leading.experiment.cached else None
    for job, command in commands:
        result = yield from execution.execute(job)
        lines.append(stamped(job, result, command).to_json() + "\n")
    return "".join(lines).encode(), fingerprint


def _check_writable(paper: Paper) -> None:
    if not os.access(paper.assets, os.W_OK):
        raise UnavailableError(f"The record cannot be written to {paper.assets}.")


def store(job: Job, files: RecordFiles, examples: bool = False) -> None:
    """Write the record of a job's experiment, or its examples."""
    results, fingerprint = files
    write_whole(_path(job.paper, job.experiment.name, examples), results)
    if fingerprint:
        write_whole(fingerprint_path(job.paper, job.experiment.name, examples), fingerprint)
    _open.cache_clear()


def job_to_record(name: str, assignments: Sequence[str]) -> Job:
    """The job with these settings, each written as `name=value`, if its record can be written."""
    job = Job.create(name, dict(assignment.split("=", 1) for assignment in assignments))
    _check_writable(job.paper)
    return job


def compute(message: Mapping[str, Any]) -> RecordFiles:
    """Make the record of the job in a message, wherever an executor calls this."""
    job = Job.from_message(message)
    return finish(_computed([(job, _command(job))]))


def record(name: str, assignments: list[str]) -> Steps[None]:
    """Record an experiment with these settings, each written as `name=value`."""
    job = job_to_record(name, assignments)
    command = " --set ".join([f"paperplay run {name}", *assignments])
    store(job, (yield from _computed([(job, command)])))


def _command(job: Job) -> str:
    """The command that repeats a job. A text is left as a placeholder, for its length."""
    changed = [
        f"{name}={'…' if isinstance(job.paper.controls[name], Text) else value}"
        for name, value in job.settings
        if value != job.paper.defaults[name]
    ]
    command = " --set ".join([f"paperplay run {job.experiment.name}", *changed])
    return command + (" --input …" if job.upload else "")


def stamped(job: Job, result: Result, command: str | None = None) -> Result:
    """A job's result, marked as recorded with this command, or else with one that repeats it."""
    command = command or result.provenance.recorded or _command(job)
    provenance = result.provenance.model_copy(update={"recorded": command})
    return result.model_copy(update={"provenance": provenance})


def record_examples(name: str) -> Steps[None]:
    """Record the examples that an experiment needs, if it needs any."""
    if jobs := wanted_examples(name):
        _check_writable(jobs[0].paper)
        files = yield from _computed([(job, _command(job)) for job in jobs])
        store(jobs[0], files, examples=True)


if __name__ == "__main__":
    if sys.argv[1] == "--examples":
        for named in sys.argv[2:] or [e.name for p in catalog.papers() for e in p.experiments]:
            finish(record_examples(named))
    else:
        finish(record(sys.argv[1], sys.argv[2:]))
