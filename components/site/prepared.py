"""Which results the static edition plays: each view's openings, presets, lesson steps and grid."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from backend.core import catalog, recorded
from backend.core.contract.errors import InputError
from backend.core.contract.lesson import Lesson
from backend.core.contract.paper import Paper
from backend.core.contract.settings import Choice, Control, Number, Text
from backend.core.runtime import lessons
from backend.core.runtime.jobs import Job
from components.draw.view import grid
from components.page import manifest
from components.page.placement import PlacedView

MOST_POINTS = 200  # of a grid that no tab declared, for each text
MOST_STOPS, FEWEST_STOPS = 9, 3
Values = Mapping[str, Any]


@dataclass(frozen=True)
class PreparedRun:
    """A job, with the values that the page asks for it by, and the id of any lesson's file.

    The site is not written if a run fails that is not `optional`.
    """

    job: Job
    values: Values
    file: str | None = None
    optional: bool = False


def _stops(control: Control, usual: Any, count: int) -> list[Any]:
    if isinstance(control, Choice):
        return list(control.options)
    if not (isinstance(control, Number) and control.step):
        return [False, True] if isinstance(usual, bool) else [usual]
    steps = round((float(control.high) - control.low) / control.step)
    places = (round(i * steps / (count - 1)) for i in range(count))
    stops = sorted({type(usual)(round(control.low + at * control.step, 10)) for at in places})
    stops.remove(min(stops, key=lambda stop: abs(stop - usual)))
    return sorted([*stops, usual])


def _usual_grid(paper: Paper, placed: PlacedView) -> Iterator[Values]:
    """Every combination of the main controls, as fine as is affordable, for each preset's text."""
    own = placed.experiment.settings.controls()
    for count in range(MOST_STOPS, FEWEST_STOPS - 1, -1):
        axes = {
            name: _stops(own[name], paper.defaults[name], count)
            for name in placed.controls
            if name in own and not isinstance(own[name], Text)
        }
        if math.prod(map(len, axes.values())) <= MOST_POINTS:
            points = grid(**axes)
            break
    else:
        points = [{name: value} for name, values in axes.items() for value in values]
    for preset in ({}, *paper.preset_values.values()):
        texts = {name: value for name, value in preset.items() if isinstance(own.get(name), Text)}
        yield from (texts | point for point in points)


def _run(paper: Paper, placed: PlacedView, given: Values, optional: bool = False) -> PreparedRun:
    settings, opening = placed.experiment.settings, manifest.opening(paper)
    movable = settings.model_fields.keys() - settings.file_only()
    values = {name: opening[name] for name in settings.controls()}
    values |= {name: settings.parse_one(name, given[name]) for name in given if name in movable}
    job = Job.create(placed.experiment.name, values, trusted=False)
    return PreparedRun(job, values, optional=optional)


def grid_runs(paper: Paper, placed: PlacedView) -> Iterator[PreparedRun]:
    """A view's grid. It leaves out real data, which a site may have no right to publish."""
    declared, is_quick = placed.view.prepared, placed.experiment.lane == "quick"
    for point in declared or (_usual_grid(paper, placed) if is_quick else ()):
        with suppress(InputError):  # not every combination is allowed
            run = _run(paper, placed, point, optional=True)
            if not run.job.needs.data and (declared or run.job.lane == "quick"):
                yield run


def _lesson_runs(lesson: Lesson, placed: PlacedView) -> Iterator[PreparedRun]:
    for number, step in enumerate(lesson.steps, 1):
        if step.view != placed.experiment.name:
            continue
        variants = step.variants(lessons.MOST_PREPARED)
        if not variants and placed.experiment.lane != "instant":
            raise InputError(
                f"Step {number} of “{lesson.title}” needs a model, so a site must prepare each "
                f"student's result. List its personal values: {lessons.MOST_PREPARED} at most."
            )
        for values in (state | personal for state in step.states for personal in variants):
            asked = {name: values.get(name, usual) for name, usual in lessons.usual(step).items()}
            file = f"{lesson.digest} {step.file}" if step.file else None  # as `player.js` names it
            yield PreparedRun(lessons.job(lesson, step, values), asked, file)


def _all_runs(placed: PlacedView, taught: Sequence[Lesson]) -> Iterator[PreparedRun]:
    paper = catalog.find(placed.experiment.name)[0]
    examples: Iterable[Values] = paper.examples if placed.follows else ()
    yield from (_run(paper, placed, values) for values in ({}, *examples))
    for lesson in (*taught, *([lessons.checked(paper.tour)] if paper.tour else [])):
        yield from _lesson_runs(lesson, placed)
    if record := recorded.read(paper, placed.experiment.name):
        with suppress(InputError):  # its data set may not be on offer
            yield _run(paper, placed, record.settings, optional=True)
    if placed.follows and placed.experiment.lane == "quick":  # it is on show beside other steps
        steps = (s for one in taught for s in one.steps if s.paper == paper.id and not s.file)
        yield from (_run(paper, placed, state, True) for step in steps for state in step.states)
    yield from grid_runs(paper, placed)


def runs(placed: PlacedView, taught: Sequence[Lesson]) -> list[PreparedRun]:
    """All that is prepared for a view, with its opening first and nothing twice."""
    found: dict[tuple[Any, ...], PreparedRun] = {}
    for run in _all_runs(placed, taught):
        found.setdefault((run.file, *run.values.values()), run)
    return list(found.values())
