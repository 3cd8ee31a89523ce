"""The claim check: our five policies from the same starts, and the time that each takes to plan."""

import statistics
import time

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps, records
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.mip import data, framing, pushing
from backend.engines.mip.spec import MADE, NAMES, PAPER, Check

TOGETHER, TIMED = 5, 50


def milliseconds(variant: str) -> float:
    """Of the network's work for each action that is made: the median, with one robot at a time."""
    policy, seen = pushing.shipped(variant), framing.observe(np.tile(pushing.start(0), (1, 2, 1)))
    times = []
    for _ in range(TIMED):
        start = time.perf_counter()
        policy.ideas(seen)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times) / MADE


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """A seed draws where the pusher and the T start."""
    seeds, times = (
        pairing.seeds(settings.seed, settings.count(quick=50, full=500)),
        list(map(milliseconds, NAMES)),
    )
    scores: dict[str, list[float]] = {name: [] for name in NAMES.values()}
    for done in range(0, len(seeds), TOGETHER):
        starts = np.array(list(map(pushing.start, seeds[done : done + TOGETHER])))
        for variant, name in NAMES.items():
            scores[name] += [push.score for push in pushing.push(pushing.shipped(variant), starts)]
        claim, methods = pairing.compare(PAPER.claim.statement, scores)
        means = [np.mean(own) for own in scores.values()]
        outcome = Outcome(
            metrics={"effect": claim.effect} | dict(zip(NAMES, means, strict=True)),
            tables={
                "methods": methods,
                "times": records(method=list(scores), score=means, milliseconds=times),
            },
            claim=claim,
            data=[data.PEOPLE],
        )
        yield Progress(
            message=f"Start {done + 1} of {len(seeds)}", fraction=done / len(seeds), partial=outcome
        )
    return outcome
