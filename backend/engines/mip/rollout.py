"""The quick view: three policies, one start."""

import functools
import math

import numpy as np

from backend.core.contract.results import Outcome, Record, Steps
from backend.core.contract.settings import Upload
from backend.engines.mip import data, method, pushing
from backend.engines.mip.spec import NAMES, Rollout


@functools.lru_cache(64)
def _pushed(variant: str, start: tuple[float, ...], steps: int, noise: int | None) -> pushing.Push:
    return pushing.push(pushing.shipped(variant), np.array([start]), steps, noise)[0]


def run(settings: Rollout, upload: Upload | None) -> Steps[Outcome]:
    """Every step and plan is kept, for the page to play."""
    yield from ()
    start = (
        settings.pusher_x,
        settings.pusher_y,
        settings.x,
        settings.y,
        math.radians(settings.angle),
    )
    scores: list[Record] = []
    episodes: list[Record] = []
    metrics: dict[str, float | None] = {}
    for variant in ("regression", "mip", settings.third):
        own = (settings.passes, settings.seed if settings.sampled else None)
        push = _pushed(variant, start, *(own if variant == "flow" else (method.FLOW_STEPS, None)))
        found = {"score": push.score, "seconds": (len(push.states) - 1) / 10}
        metrics |= {f"{variant}_{key}": value for key, value in found.items()}
        scores.append({"method": NAMES[variant]} | found)
        path = {"states": push.states.round(2), "coverage": push.coverage.round(3)}
        episodes.append({"method": NAMES[variant], "plans": push.plans.round().astype(int)} | path)
    return Outcome(
        metrics=metrics, tables={"scores": scores, "episodes": episodes}, data=[data.PEOPLE]
    )
