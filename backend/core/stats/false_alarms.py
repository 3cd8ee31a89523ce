"""The negative control: how often a test finds an effect where there can be none."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Progress, Steps
from backend.core.stats.design import Design, Metric, Scores, SeedValues, Weights

SPLITS = 1000
MOST_RUNS = 20
HIGHEST_RATE = 0.05
_REPORT_EVERY = 20


def in_split_runs(design: Design, runs: Scores) -> Steps[float]:
    """Split runs of one method into random halves. Returns how often one half seems better."""
    rng, half = np.random.default_rng(0), len(runs) // 2
    design = replace(design, metric=_by_run_number(design.metric, runs))
    orders = np.array([rng.permutation(len(runs)) for _ in range(SPLITS)], dtype=np.float64)
    return _alarm_rate(design, orders, lambda order: (order[:half], order[half : 2 * half]))


def _by_run_number(metric: Metric, runs: Scores) -> Metric:
    """A metric that takes the numbers of runs in place of their scores, and computes each once.

    Every split resamples the items alike, so a few rows are enough to recognise the weights.
    """
    known: dict[tuple[int, bytes], SeedValues] = {}

    def look_up(numbers: Scores, weights: Weights) -> SeedValues:
        key = (len(weights), weights[:3].tobytes())
        if key not in known:
            known[key] = metric(runs, weights)
        return known[key][:, numbers.astype(np.intp)]

    return look_up


def in_swapped_items(design: Design, first: Scores, second: Scores) -> Steps[float]:
    """For methods with no seeds, swap their scores at random within each group of items."""
    group_of = design.group_of
    swaps = np.random.default_rng(0).random((SPLITS, group_of.max() + 1)) < 0.5

    def swapped(swap: NDArray[np.bool_]) -> tuple[Scores, Scores]:
        one, other, items = first.copy(), second.copy(), swap[group_of]
        one[:, items], other[:, items] = second[:, items], first[:, items]
        return one, other

    return _alarm_rate(design, swaps, swapped)


def _alarm_rate(
    design: Design, draws: NDArray[Any], pair: Callable[[NDArray[Any]], tuple[Scores, Scores]]
) -> Steps[float]:
    """The share of draws whose first scores seem better. A draw that recurs is tested once."""
    distinct, counts = np.unique(draws, axis=0, return_counts=True)
    alarms = 0
    for i, (draw, count) in enumerate(zip(distinct, counts, strict=True)):
        if i % _REPORT_EVERY == 0:
            yield Progress(message="Running the negative control", fraction=i / len(distinct))
        low = design.difference(*pair(draw)).low
        alarms += int(count) if low is not None and low > 0 else 0
    return alarms / SPLITS
