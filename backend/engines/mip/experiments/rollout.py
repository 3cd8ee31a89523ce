"""`mip.rollout`: let three shipped policies play Push-T from one start."""

import functools
import math
from typing import Literal

import numpy as np

from backend.core.contract.results import Outcome, Steps
from backend.core.contract.settings import Upload
from backend.engines.mip import closed_loop
from backend.engines.mip.demonstrations import SHIPPED_POLICIES
from backend.engines.mip.outputs import (
    SCORE_METRICS,
    MipEpisodeRow,
    MipRolloutMetrics,
    MipRolloutRow,
    RolloutOutcome,
)
from backend.engines.mip.spec import NAMES, STEPS_PER_SECOND, MipRolloutSettings
from backend.engines.mip.variants import FLOW_STEPS

SecondsMetric = Literal[
    "mip_seconds", "regression_seconds", "flow_seconds", "noise_seconds", "iteration_seconds"
]
SECONDS_METRICS: dict[str, SecondsMetric] = {
    "mip": "mip_seconds",
    "regression": "regression_seconds",
    "flow": "flow_seconds",
    "noise": "noise_seconds",
    "iteration": "iteration_seconds",
}


@functools.lru_cache(64)
def _episode(
    variant: str,
    start: tuple[float, ...],
    flow_steps: int = FLOW_STEPS,
    noise_seed: int | None = None,
) -> closed_loop.PushTEpisode:
    policy = closed_loop.shipped_policy(variant)
    return closed_loop.roll_out(policy, np.array([start]), flow_steps, noise_seed)[0]


def run(settings: MipRolloutSettings, upload: Upload | None) -> Steps[RolloutOutcome]:
    """Play the episodes, and return every step and plan for the page to animate."""
    yield from ()
    angle = math.radians(settings.angle)
    start = (settings.pusher_x, settings.pusher_y, settings.x, settings.y, angle)
    metrics: MipRolloutMetrics = {}
    scores: list[MipRolloutRow] = []
    episodes: list[MipEpisodeRow] = []
    for variant in ("regression", "mip", settings.third):
        if variant == "flow":
            noise_seed = settings.seed if settings.sampled else None
            episode = _episode(variant, start, settings.passes, noise_seed)
        else:
            episode = _episode(variant, start)
        seconds = (len(episode.states) - 1) / STEPS_PER_SECOND
        metrics[SCORE_METRICS[variant]] = episode.score
        metrics[SECONDS_METRICS[variant]] = seconds
        scores.append({"method": NAMES[variant], "score": episode.score, "seconds": seconds})
        episodes.append(
            {
                "method": NAMES[variant],
                "plans": episode.plans.round().astype(int).tolist(),
                "states": episode.states.round(2).tolist(),
                "coverage": episode.coverage.round(3).tolist(),
            }
        )
    return Outcome(
        metrics=metrics, tables={"scores": scores, "episodes": episodes}, data=[SHIPPED_POLICIES]
    )
