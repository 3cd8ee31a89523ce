"""Getting a paper ready for use with no network."""

from collections.abc import Mapping, Sequence
from typing import Any

from backend.core import recorded
from backend.core.contract.errors import UnavailableError
from backend.core.contract.lesson import Lesson
from backend.core.contract.needs import Checkpoint, Needs
from backend.core.contract.paper import Experiment, Paper
from backend.core.contract.results import Progress, Steps, stage
from backend.core.contract.settings import Choice
from backend.core.data import fetching, manifest
from backend.core.models import hub
from backend.core.runtime import execution, lessons
from backend.core.runtime.jobs import Job


def _wanted(paper: Paper, experiment: Experiment) -> list[Mapping[str, Any]]:
    """List the settings to prepare. A tour's steps count only for views that follow controls."""
    toured = experiment.lane != "long" or experiment.follows_controls
    return [{}, *(paper.examples if toured else (preset.values for preset in paper.presets))]


def preset_jobs(paper: Paper) -> list[Job]:
    """Each experiment at its defaults, presets and steps of the tour, with no job twice."""
    jobs = [Job.within(e, values) for e in paper.experiments for values in _wanted(paper, e)]
    return list(dict.fromkeys(jobs))


def _offered(paper: Paper) -> list[Needs]:
    """What each option that a visitor can choose would need."""
    needs = []
    for experiment in paper.experiments:
        default = experiment.settings()
        needs.append(default.needs(None))
        for name, control in default.controls().items():
            for option in control.options if isinstance(control, Choice) else ():
                needs.append(default.model_copy(update={name: option}).needs(None))
    return needs


def offered_models(paper: Paper) -> list[Checkpoint]:
    """Every model that a visitor can reach from the paper's tab."""
    return list(dict.fromkeys(model for needs in _offered(paper) for model in needs.models))


def offered_data(paper: Paper) -> list[str]:
    """Every path of real data that a visitor can reach from the paper's tab."""
    return list(dict.fromkeys(path for needs in _offered(paper) for path in needs.data))


def fetch_automatic_data(paper: Paper) -> Steps[list[str]]:
    """Fetch the sets that the tab's runs would download by themselves.

    No preset needs them, so failures are only returned. A set is given up at its first failure.
    """
    failures: dict[str, str] = {}
    for relative in offered_data(paper):
        for data_set in manifest.holding([relative]):
            if data_set.automatic and data_set.name not in failures:
                try:
                    yield from fetching.obtain(relative)
                except UnavailableError as error:
                    failures[data_set.name] = str(error)
    return list(failures.values())


def prepare(paper: Paper) -> Steps[int]:
    """Fetch the paper's models and cache its examples' results. Returns how many results."""
    for model in offered_models(paper):
        yield from hub.fetch(model)
    return (yield from cache_results(preset_jobs(paper)))


def cache_results(every: Sequence[Job]) -> Steps[int]:
    """Run those of some jobs whose results can be cached. Returns how many there are."""
    jobs = [job for job in every if job.experiment.cached]
    for i, job in enumerate(jobs):
        label = f"{job.experiment.name}, result {i + 1} of {len(jobs)}"
        yield Progress(message=label, fraction=i / len(jobs))
        yield from stage(execution.run(job), i / len(jobs), (i + 1) / len(jobs), label)
    return len(jobs)


def prepare_lesson(lesson: Lesson) -> Steps[int]:
    """Fetch a lesson's models, and cache those of its steps' results that no record has."""
    for step in lesson.steps:
        for model in (
            m for state in step.states for m in lessons.job(lesson, step, state).needs.models
        ):
            yield from hub.fetch(model)
    jobs = lessons.known_jobs(lesson)
    return (
        yield from cache_results([j for j in jobs if j.lane != "long" or not recorded.matching(j)])
    )
