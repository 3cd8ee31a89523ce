"""Marking what students hand in: hand-in format 1, against the lesson and against fresh runs."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.lesson import Lesson, LessonStep, check_format, plain_name
from backend.core.contract.results import Record
from backend.core.runtime import batches, distributing, lessons
from backend.core.runtime.jobs import Job, saved_text

Metrics = Mapping[str, float | None]
# How far another processor's rounding may move a number, and how far in a run that magnifies it.
TIGHT, LOOSE = {"rel": 1e-3, "abs": 1e-5}, {"rel": 0.05, "abs": 0.02}
USUAL_TOLERANCE = 0.05  # of the right number, where a step states none
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


class _HandedIn(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class HandedRun(_HandedIn):
    """The result that a student saw."""

    settings: dict[str, Any]
    metrics: dict[str, float | None]


class HandedStep(_HandedIn):
    """A student's answer as they typed or chose it, and their result, if they saw one."""

    answer: Annotated[str, Field(max_length=4000)] = ""
    result: HandedRun | None = None


class HandIn(_HandedIn):
    """One student's work on the lesson whose digest it names."""

    hand_in_format: Literal[1]
    lesson: str
    digest: str
    name: Annotated[str, Field(min_length=1, max_length=100)]
    steps: list[HandedStep]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Open a hand-in, or say why it is none."""
        config.LESSON_MB.check(path.stat().st_size / 1e6, "The file")
        text = saved_text(path)
        try:
            check_format(json.loads(text), "hand-in")
            return cls.model_validate_json(text)
        except InputError:
            raise
        except (ValueError, RecursionError):
            raise InputError("This is not a Paperplay hand-in, or it is damaged.") from None


@dataclass(frozen=True)
class _Submission:
    """A file, with its hand-in and each step's run for that name, or else with its `fault`."""

    file: str
    work: HandIn | None = None
    jobs: tuple[Job, ...] = ()
    fault: str = ""


def files_in(folder: Path, apart_from: list[Path]) -> list[Path]:
    """The files in a folder and below it, but for the hidden ones that systems and archives add."""
    if not folder.is_dir():
        raise InputError(f"{quote(folder.name)} is not a folder. Unpack the hand-ins into one.")
    skipped = {path.resolve() for path in apart_from}
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and path.resolve() not in skipped
        and path.name not in ("Thumbs.db", "desktop.ini")
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    if not found:
        raise InputError(f"The folder {quote(folder.name)} holds no file.")
    return found


def _submission(lesson: Lesson, path: Path, folder: Path) -> _Submission:
    file = path.relative_to(folder).as_posix()
    try:
        work = HandIn.read(path)
        is_other = work.digest != lesson.digest and work.lesson != lesson.title
        if is_other or len(work.steps) != len(lesson.steps):
            steps = f"with {len(work.steps)} steps"
            raise InputError(f"It is for another lesson: {quote(work.lesson)}, {steps}.")
        jobs = (lessons.job(lesson, s, s.states[1] | s.picked_by(work.name)) for s in lesson.steps)
        return _Submission(file, work, tuple(jobs))
    except (InputError, OSError) as error:
        return _Submission(file, fault=distributing.message(error))


def _agree(job: Job, seen: Metrics, right: Metrics) -> bool:
    loose = job.experiment.magnifies_rounding or job.experiment.lane == "long"
    allowed = LOOSE if loose else TIGHT

    def close(one: float | None, other: float | None) -> bool:
        if one is None or other is None:
            return one is other
        return math.isclose(one, other, rel_tol=allowed["rel"], abs_tol=allowed["abs"])

    # A hand-in of an earlier release may lack a metric, but not all of them.
    shared = seen.keys() & right.keys()
    return bool(shared or not right) and all(close(seen[name], right[name]) for name in shared)


def _flags(
    step: LessonStep, job: Job, seen: HandedRun | None, right: Metrics | str
) -> Iterator[str]:
    if isinstance(right, str):
        yield f"could not be recomputed ({right})"
    if seen is None:
        yield "no result was seen"
        return
    differing = [name for name, value in job.settings if seen.settings.get(name, value) != value]
    if personal := [name for name in differing if name in step.personal]:
        yield f"not this name's {' or '.join(personal)}"
    elif differing:
        yield f"not the lesson's {' or '.join(differing)}"
    elif (
        job.experiment.cached
        and not isinstance(right, str)
        and not _agree(job, seen.metrics, right)
    ):
        yield "the result does not follow from its settings"


def readings(typed: str, in_percent: bool) -> list[float]:
    """All that a student's number can mean. `cards.js` reads it alike.

    A comma is a decimal mark, or groups thousands as the page does. A per cent sign may stand for
    a share, unless the key is already `in_percent`.
    """
    digits = typed.strip().removesuffix("%").strip().replace("−", "-")
    spellings = [digits.replace(",", ".")]
    if _GROUPED.fullmatch(digits):
        spellings.append(digits.replace(",", ""))
    found = []
    for spelling in spellings:
        with suppress(ValueError):
            found.append(float(spelling))
    may_be_share = "%" in typed and not in_percent
    return found + [value / 100 for value in found if may_be_share]


def _mark(step: LessonStep, answer: str, right: Metrics | str) -> int | None:
    """1 or 0, or None if the step has no key or its key cannot be computed."""
    if step.options:
        return None if step.answer is None else int(answer == step.answer)
    key = step.answer
    if step.metric and not isinstance(right, str):
        if step.metric not in right:
            raise InputError(
                f"{step.view} has no metric {quote(step.metric)}. It has: {', '.join(right)}."
            )
        key = (value := right[step.metric]) and value * (100 if step.percent else 1)
    if not isinstance(key, int | float):
        return None
    tolerance = USUAL_TOLERANCE * abs(key) if step.tolerance is None else step.tolerance
    allowed = tolerance + 1e-9 * (1 + abs(key))
    return int(any(abs(given - key) <= allowed for given in readings(answer, step.percent)))


def _row(
    lesson: Lesson, one: _Submission, results: Mapping[Job, Metrics | str], twice: bool
) -> Record:
    row: Record = {"name": "", "marks": None, "out of": None, "flags": one.fault, "file": one.file}
    if not (work := one.work):
        return row
    flags = ["Another file has this name too."] if twice else []
    if work.digest != lesson.digest:
        flags.append("It was made with another version of the lesson.")
    marks = []
    for number, (step, given, job) in enumerate(
        zip(lesson.steps, work.steps, one.jobs, strict=True), 1
    ):
        flags += [
            f"Step {number}: {flag}." for flag in _flags(step, job, given.result, results[job])
        ]
        if step.kind:
            row[f"step {number} answer"] = given.answer
        if step.answer is not None or step.metric:
            marks.append(_mark(step, given.answer, results[job]))
            row[f"step {number} mark"] = marks[-1]
    given_marks = [mark for mark in marks if mark is not None]
    total = {"marks": sum(given_marks), "out of": len(given_marks)}
    return row | total | {"name": work.name, "flags": " ".join(flags)}


def mark(lesson: Lesson, folder: Path, files: list[Path]) -> list[Record]:
    """A row for each file: by name, and then those that are no hand-in of this lesson."""
    submissions = [_submission(lesson, path, folder) for path in files]
    found = batches.results((job for one in submissions for job in one.jobs), "Recomputing")
    results = {job: one if isinstance(one, str) else one.metrics for job, one in found.items()}
    names = Counter(plain_name(one.work.name) for one in submissions if one.work)
    rows = [
        _row(lesson, one, results, bool(one.work and names[plain_name(one.work.name)] > 1))
        for one in submissions
    ]
    return sorted(rows, key=lambda row: (not row["name"], plain_name(row["name"])))
