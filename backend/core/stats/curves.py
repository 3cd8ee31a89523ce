"""A swept setting's curve: each value's mean over seeds, with its interval. It needs no SciPy."""

import math
import statistics
from collections.abc import Iterable
from typing import NamedTuple

# The 97.5% quantile of Student's t, for 1 to 9 degrees of freedom.
T_QUANTILES = (
    12.706205,
    4.302653,
    3.182446,
    2.776445,
    2.570582,
    2.446912,
    2.364624,
    2.306004,
    2.262157,
)
MOST_SEEDS = len(T_QUANTILES) + 1


class SweptValue(NamedTuple):
    """The mean of `n` runs at one value, and the half-width of its 95% interval if it has one."""

    value: float
    mean: float
    reach: float | None
    n: int


def curve(runs: Iterable[tuple[float, float | None]]) -> list[SweptValue]:
    """Summarise pairs of a setting's value and a run's metric. A missing metric is left out."""
    by_value: dict[float, list[float]] = {}
    for value, metric in runs:
        if metric is not None:
            by_value.setdefault(value, []).append(metric)
    points = []
    for value, metrics in sorted(by_value.items()):
        n = len(metrics)
        reach = T_QUANTILES[n - 2] * statistics.stdev(metrics) / math.sqrt(n) if n > 1 else None
        points.append(SweptValue(value, statistics.fmean(metrics), reach, n))
    return points
