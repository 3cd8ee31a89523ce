"""The quick view: where the creatures' prototypes lie among their targets, epoch by epoch."""

import functools

import torch
from torch.nn.functional import normalize

from backend.core.contract.results import Outcome, Record, Steps, records
from backend.core.contract.settings import Upload
from backend.core.data.pictures import address
from backend.engines.concm import course, creatures, worlds
from backend.engines.concm.course import Base, Course
from backend.engines.concm.spec import CONCM, FIXED, PLAIN, Shots, Stages


@functools.cache
def _shared() -> tuple[Base, list[Record]]:
    """The base stage is the same for every visitor, and so is each class's portrait."""
    figures = (
        creatures.figure(kind, 0.11 if i < creatures.BASE else 0.56)
        for i, kind in enumerate(creatures.KINDS)
    )
    new = [i >= creatures.BASE for i in range(len(creatures.KINDS))]
    portraits = [address(figure.resize((64, 64))) for figure in figures]
    return Base(worlds.drawn(), 0), records(name=creatures.NAMES, new=new, picture=portraits)


@torch.no_grad()
def _frame(taught: Course, world: worlds.World) -> tuple[Record, Record]:
    """The marks, and `match`: the cosine of each class's target and its mean projected test."""
    assert taught.learner
    projected = taught.learner(world.test[: taught.known])
    match = (normalize(projected.mean(1)) * taught.learner.targets).sum(1).double()
    newest = float(match[-world.per_stage :].mean())
    marks = taught.marks(projected @ taught.learner.targets.T)
    return marks, marks | {"match": match.round(decimals=3), "newest": newest}


@functools.lru_cache(16)
def _outcome(settings: Shots) -> Outcome:
    (base, classes), marks, frames, metrics = _shared(), [], [], {}
    for name in (CONCM, FIXED, PLAIN):
        taught = Course(name, base, settings)
        for over in taught:
            now, *frame = _frame(taught, base.world) if taught.learner else [taught.marks()]
            marks += [now] * over
            frames += frame
        metrics["calibrated_error" if name == CONCM else "plain_error"] = taught.error
    for name, key in ((CONCM, "concm"), (FIXED, "fixed")):
        firsts = {
            f["stage"]: f["newest"] for f in reversed(frames) if f["method"] == name and f["stage"]
        }
        metrics[f"{key}_start"] = sum(firsts.values()) / len(firsts)
    return Outcome(
        metrics=course.summary(marks) | metrics,
        tables={"stages": marks, "frames": frames, "classes": classes},
        data=[base.world.source],
    )


def run(settings: Stages, upload: Upload | None) -> Steps[Outcome]:
    """Every frame is kept, for the page to play."""
    yield from ()
    return _outcome(Shots(**settings.model_dump(exclude={"moment"})))
