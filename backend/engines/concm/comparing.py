"""All five methods on one world, and the claim check over many seeds."""

from collections.abc import Iterator

import numpy as np

from backend.core.contract.results import Outcome, Progress, Record, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.concm import course, worlds
from backend.engines.concm.course import Base, Course
from backend.engines.concm.spec import FIXED, KEYS, PAPER, PLAIN, Check, Compare, Shots
from backend.engines.concm.worlds import World


def _world(real: bool) -> Steps[World]:
    return (yield from stage(worlds.cifar(), 0, 0.5)) if real else worlds.drawn()


def _marks(world: World, settings: Shots, names: list[str]) -> Iterator[list[Record]]:
    """The accuracies so far, after each stage of each method."""
    base, marks = Base(world, settings.seed), []
    for name in names:
        for over in (taught := Course(name, base, settings)):
            if over:
                marks.append(taught.marks())
                yield marks


def run(settings: Compare, upload: Upload | None) -> Steps[Outcome]:
    """The quickest method goes first."""
    world = yield from _world(settings.dataset == "cifar")
    stages = (len(world.classes) - world.base) // world.per_stage
    for marks in _marks(world, settings, list(reversed(KEYS))):
        outcome = Outcome(
            metrics=course.summary(marks), tables={"stages": marks}, data=[world.source]
        )
        share = len(marks) / len(KEYS) / (stages + 1)
        yield Progress(message=marks[-1]["method"], fraction=share, partial=outcome)
    return outcome


def _verdict(runs: list[Record], world: World) -> Outcome:
    scores = {
        n: [run[f"{k}_harmonic"] for run in runs]
        for n, k in KEYS.items()
        if f"{k}_harmonic" in runs[0]
    }
    claim, methods = pairing.compare(PAPER.claim.statement, scores, [PLAIN])
    means = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
    return Outcome(
        metrics={"effect": claim.effect} | means,
        tables={"methods": methods, "runs": runs},
        claim=claim,
        data=[world.source],
    )


def claim(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """A seed draws the shots, the first weights, the fixed targets and the samples."""
    world, runs = (yield from _world(settings.size == "full")), list[Record]()
    for done, seed in enumerate(seeds := pairing.seeds(settings.seed, settings.runs)):
        report = {"message": f"Seed {done + 1} of {len(seeds)}", "fraction": done / len(seeds)}
        for marks in _marks(world, Shots.model_construct(seed=seed), list(KEYS)):
            early = not done and marks[-1]["method"] == FIXED and marks[-1]["stage"]
            yield Progress(
                **report, partial=_verdict([course.summary(marks)], world) if early else None
            )
        runs.append(course.summary(marks))
        yield Progress(**report, partial=_verdict(runs, world))
    return _verdict(runs, world)
