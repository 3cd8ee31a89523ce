"""Paired seeds: methods that share a seed get the same start and the same batches."""

import zlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Claim
from backend.core.contract.rows import MethodRow, Role
from backend.core.stats import intervals


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Make a random generator for one purpose, independent of the seed's other purposes."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def seeds(seed: int, count: int) -> list[int]:
    """The seeds of a claim's runs. Those below 1,000 are left for tuning."""
    return [1000 + 1000 * seed + run for run in range(count)]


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


def methods(
    scores: Mapping[str, Sequence[float]], method: str, references: Sequence[str] = ()
) -> list[MethodRow]:
    """Build a claim check's `methods` table, even before the paper's `method` has a score.

    `references` are shown only for context. Every other method is a baseline.
    """
    roles: dict[str, Role] = {method: "paper"}
    roles.update(dict.fromkeys(references, "reference"))
    return [
        intervals.method_row(name, roles.get(name, "baseline"), intervals.student_t(values))
        for name, values in scores.items()
    ]


def compare(
    statement: str, scores: Mapping[str, Sequence[float]], references: Sequence[str] = ()
) -> tuple[Claim, list[MethodRow]]:
    """Test whether the first method beats the second, paired by seed, and tabulate them all."""
    method, baseline, *_ = scores
    effect = intervals.student_t(np.subtract(scores[method], scores[baseline]))
    return intervals.judge(statement, effect), methods(scores, method, references)
