"""The negative control: how often a test finds an effect where there can be none."""

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.stats.design import Design, Scores

SPLITS = 1000
MOST_RUNS = 20
HIGHEST_RATE = 0.05
_REPORT_EVERY = 20


def in_split_runs(design: Design, runs: Scores) -> Steps[float]:
    """Split runs of one method into random halves. Returns how often one half seems better."""
    rng, half, alarms = np.random.default_rng(0), len(runs) // 2, 0
    for split in range(SPLITS):
        shuffled = rng.permutation(runs)
        alarms += _seems_better(design, shuffled[:half], shuffled[half : 2 * half])
        yield from _report(split)
    return alarms / SPLITS


def in_swapped_items(design: Design, first: Scores, second: Scores) -> Steps[float]:
    """For methods with no seeds, swap their scores at random within each group of items."""
    rng, group_of, alarms = np.random.default_rng(0), design.group_of, 0
    for split in range(SPLITS):
        swapped = (rng.random(group_of.max() + 1) < 0.5)[group_of]
        one, other = np.where(swapped, second, first), np.where(swapped, first, second)
        alarms += _seems_better(design, one, other)
        yield from _report(split)
    return alarms / SPLITS


def _seems_better(design: Design, first: Scores, second: Scores) -> bool:
    low = design.difference(first, second).low
    return low is not None and low > 0


def _report(split: int) -> Steps[None]:
    if split % _REPORT_EVERY == 0:
        yield Progress(message="Running the negative control", fraction=split / SPLITS)
