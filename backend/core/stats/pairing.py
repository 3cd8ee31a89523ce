"""Paired seeds: methods that share a seed get the same start and the same batches."""

import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Make a random generator for one purpose, independent of the seed's other purposes."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def seeds(seed: int, count: int) -> list[int]:
    """The seeds of a claim's runs. Those below 1,000 are left for tuning."""
    return [1000 + 1000 * seed + run for run in range(count)]


def spare_seeds(seed: int, count: int) -> list[int]:
    """A second seed for a claim of one run, since the negative control compares runs."""
    return seeds(seed, 2)[count:]


def batches(
    items: int, size: int, seed: int, purpose: str = "batches"
) -> Iterator[NDArray[np.intp]]:
    """Yield batches of indices without end, using every item once before any comes again."""
    rng, waiting = stream(seed, purpose), np.empty(0, np.intp)
    while True:
        if len(waiting) < size:
            waiting = np.concatenate([waiting, rng.permutation(items)])
        yield waiting[:size]
        waiting = waiting[size:]
