"""`mip.claim`: score the five shipped policies from the same starts, and time their planning."""

import statistics
import time

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.mip import block_frame, closed_loop
from backend.engines.mip.demonstrations import SHIPPED_POLICIES
from backend.engines.mip.outputs import ClaimOutcome, MipTimeRow
from backend.engines.mip.spec import EXECUTED, NAMES, PAPER, MipClaimSettings

EPISODES_PER_BATCH, TIMED_PLANS = 5, 50


def milliseconds_per_action(variant: str) -> float:
    """Time the network's work for one robot: the median plan, over the actions that it executes."""
    policy = closed_loop.shipped_policy(variant)
    observation = block_frame.observe(np.tile(closed_loop.random_start(0), (1, 2, 1)))
    times = []
    for _ in range(TIMED_PLANS):
        start = time.perf_counter()
        policy.predict(observation)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times) / EXECUTED


def run(settings: MipClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Play one episode for each seed, which draws where the pusher and the T start."""
    seeds = pairing.seeds(settings.seed, settings.count(quick=50, full=500))
    times = {variant: milliseconds_per_action(variant) for variant in NAMES}
    scores: dict[str, list[float]] = {name: [] for name in NAMES.values()}
    for done in range(0, len(seeds), EPISODES_PER_BATCH):
        batch = seeds[done : done + EPISODES_PER_BATCH]
        starts = np.array([closed_loop.random_start(seed) for seed in batch])
        for variant, name in NAMES.items():
            episodes = closed_loop.roll_out(closed_loop.shipped_policy(variant), starts)
            scores[name] += [episode.score for episode in episodes]
        claim, methods = pairing.compare(PAPER.claim.statement, scores)
        means = {variant: float(np.mean(scores[name])) for variant, name in NAMES.items()}
        outcome: ClaimOutcome = Outcome(
            metrics={
                "effect": claim.effect,
                "mip": means["mip"],
                "regression": means["regression"],
                "flow": means["flow"],
                "noise": means["noise"],
                "iteration": means["iteration"],
            },
            tables={
                "methods": methods,
                "times": [
                    MipTimeRow(method=name, score=means[variant], milliseconds=times[variant])
                    for variant, name in NAMES.items()
                ],
            },
            claim=claim,
            data=[SHIPPED_POLICIES],
        )
        message = f"Start {done + 1} of {len(seeds)}"
        yield Progress(message=message, fraction=done / len(seeds), partial=outcome)
    return outcome
