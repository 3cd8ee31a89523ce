"""Lessons held against the papers: opening one, the jobs of its steps, and those that we ship."""

import functools
import hashlib
import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from backend.core import catalog
from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.lesson import Lesson, LessonStep
from backend.core.contract.settings import Upload
from backend.core.runtime import jobs
from backend.core.runtime.jobs import Job

SHIPPED = ("explaining-a-model", "can-we-trust-a-score", "how-a-claim-is-tested")
MOST_PREPARED = 40  # of one step's personal variants
_FILE_NAME = re.compile(r"(?!\.+$)[^/\\:\x00-\x1f]{1,120}")


def usual(step: LessonStep) -> dict[str, Any]:
    """The view's settings where the step names none. With a file, no error is planted."""
    paper, experiment = catalog.find(step.view)
    neutral = experiment.input.neutral if step.file and experiment.input else {}
    return {
        name: neutral.get(name, paper.defaults[name]) for name in experiment.settings.controls()
    }


def job(lesson: Lesson, step: LessonStep, values: Mapping[str, Any]) -> Job:
    """The run of a step's view at one of its states, checked as a visitor's would be."""
    settings = {name: values.get(name, default) for name, default in usual(step).items()}
    upload = Upload(step.file, lesson.files[step.file].content) if step.file else None
    return Job.create(step.view, settings, upload, trusted=False)


def _checked_step(lesson: Lesson, step: LessonStep) -> LessonStep:
    paper, experiment = catalog.find(step.view)
    step = step.with_preset(paper.preset_values)
    for name in (*step.start, *step.change, *step.personal, *(step.controls or ())):
        if name not in paper.owners:
            raise InputError(f"Its tab has no setting {quote(name)}.")
    if step.file and step.file not in lesson.files:
        raise InputError(f"The lesson holds no file {quote(step.file)}.")
    if strays := step.personal.keys() - experiment.settings.model_fields.keys():
        raise InputError(f"The personal setting {quote(min(strays))} is not one of its view's.")

    def parsed(name: str, value: Any) -> Any:
        return paper.owners[name].parse_one(name, value)

    start, change = ({n: parsed(n, v) for n, v in one.items()} for one in (step.start, step.change))
    personal = {name: [parsed(name, v) for v in values] for name, values in step.personal.items()}
    step = step.model_copy(update={"start": start, "change": change, "personal": personal})
    for state in step.states:
        job(lesson, step, state | step.picked_by(""))
    return step


def checked(lesson: Lesson) -> Lesson:
    """The lesson with each setting in its own type, or an error that names a faulty step."""
    if bad := [name for name in lesson.files if not _FILE_NAME.fullmatch(name)]:
        raise InputError(f"A lesson's file has a plain name, with no folder: not {quote(bad[0])}.")
    if lesson.next:
        catalog.paper(lesson.next)
    steps = []
    for number, step in enumerate(lesson.steps, 1):
        try:
            steps.append(_checked_step(lesson, step))
        except InputError as error:
            raise InputError(f"Step {number}: {error}") from None
    return lesson.model_copy(update={"steps": steps})


def read(path: Path) -> Lesson:
    """Open a lesson's file, and check it."""
    return checked(Lesson.parse(jobs.saved_text(path)))


@functools.cache
def shipped(name: str) -> Lesson:
    """One of the lessons that cross papers."""
    return read(config.ASSETS / "lessons" / f"{name}.toml")


def named(name: str) -> Lesson:
    """The lesson in the file of that name, or else the shipped one."""
    try:
        return shipped(name) if name in SHIPPED and not Path(name).is_file() else read(Path(name))
    except InputError as error:
        raise InputError(f"{Path(name).name}: {error}") from None


def publish(lesson: Lesson) -> None:
    """Take a lesson's files and texts as public, so that a class can share their cached results."""
    jobs.published.update(
        hashlib.sha256(file.content).hexdigest() for file in lesson.files.values()
    )
    for step in lesson.steps:
        values = itertools.chain(step.start.values(), step.change.values(), *step.personal.values())
        jobs.published.update(value for value in values if isinstance(value, str))


def known_jobs(lesson: Lesson) -> list[Job]:
    """Every run that is known before any name is. A personal seed cannot be."""
    found = (
        job(lesson, step, state | personal)
        for step in lesson.steps
        for personal in step.variants(MOST_PREPARED)
        for state in step.states
    )
    return list(dict.fromkeys(found))
