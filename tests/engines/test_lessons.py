"""The answers of the tours and of the shipped lessons are what happens."""

import pytest

from backend.core import catalog, recorded
from backend.core.contract.results import finish
from backend.core.runtime import execution, lessons

WAYS = {"rises": "up", ">": "up", "falls": "down", "<": "down", "stays": "same", "is": "same"}
ALL = {paper.id: paper.tour for paper in catalog.papers()}
ALL |= {name: lessons.shipped(name) for name in lessons.SHIPPED}


def numbers(job):
    """A run's metrics, and the ends of each finding's interval as `low_1`, `high_1` and so on."""
    result = recorded.matching(job) or finish(execution.run(job))
    ends = {
        f"{end}_{number}": getattr(finding, end)
        for number, finding in enumerate(result.claims, 1)
        for end in ("low", "high")
    }
    return {**result.metrics, **ends}


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.slow] if n == "diffusion-blend" else []) for n in ALL],
)
def test_the_answers_are_what_happens(name):
    lesson = ALL[name]
    assert lesson.hand_in or all(step.check for step in lesson.steps)
    for step in lesson.steps:
        for condition in filter(None, step.check.split(";")):
            subject, verb, *number = condition.split()
            view, _, metric = subject.rpartition(".")
            on = step.model_copy(update={"view": f"{step.paper}.{view}"}) if view else step
            before, after = (numbers(lessons.job(lesson, on, s))[metric] for s in step.states)
            against = float(number[0]) if number else before
            same = after == pytest.approx(against, rel=1e-6)
            way = "same" if same else "up" if after > against else "down"
            assert way == WAYS[verb], (step.title, condition, before, after)


@pytest.mark.parametrize("name", lessons.SHIPPED)
def test_a_shipped_lesson_crosses_papers_and_waits_for_no_long_run(name):
    lesson = ALL[name]
    assert len({step.paper for step in lesson.steps}) > 1
    assert 20 <= lesson.minutes <= 45
    assert all((lesson.aim, lesson.mistakes, lesson.takeaway))
    long_runs = [job for job in lessons.known_jobs(lesson) if job.experiment.lane == "long"]
    assert all(map(recorded.matching, long_runs))


def test_not_and_bad_are_more_positive_together():
    strongest = max(
        recorded.first("polyshap.text").tables["interactions"], key=lambda r: r["value"]
    )
    assert (strongest["first"], strongest["second"]) == ("not", "bad")
