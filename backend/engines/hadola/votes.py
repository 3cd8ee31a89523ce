"""Items with their votes, as arrays."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Source
from backend.engines.hadola import method
from backend.engines.hadola.method import Array, Features

Tally = Mapping[str, tuple[int, float]]
MOST_ANSWERS = 100


@dataclass(frozen=True)
class Votes:
    """`x` ends in a constant. `counts` (out of ten) and `confidences` are items x answers."""

    x: Features
    counts: Array
    confidences: Array
    tier: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.tier)

    def __getitem__(self, rows: NDArray[np.intp]) -> Self:
        return dataclasses.replace(
            self, **{f.name: getattr(self, f.name)[rows] for f in dataclasses.fields(self)}
        )

    @cached_property
    def labels(self) -> Array:
        """The commonest answer, as a one among zeros."""
        return one_hot(self.counts)

    @cached_property
    def humans(self) -> Array:
        """H: the confidences, as a distribution."""
        return np.asarray(self.confidences / self.confidences.sum(1, keepdims=True))

    @cached_property
    def earned(self) -> Array:
        """Each answer's HU-accuracy."""
        return method.hu_accuracy(self.counts, self.confidences)


@dataclass(frozen=True)
class Task:
    """`read` turns a typed question into features, and `describe` gives a test item's look."""

    train: Votes
    test: Votes
    answers: list[str]
    source: Source
    rate: float  # a factor on every method's learning rate
    read: Callable[[str], Features]
    describe: Callable[[int], dict[str, object]]
    columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def one_hot(chances: Array) -> Array:
    """Each row's largest."""
    return np.asarray(np.eye(chances.shape[1], dtype=chances.dtype)[chances.argmax(1)])


def majority(tally: Tally) -> str:
    """The commonest answer."""
    return max(tally, key=lambda answer: tally[answer][0])


def commonest(tallies: Sequence[Tally]) -> list[str]:
    """The answers that are learned."""
    return [answer for answer, _ in Counter(map(majority, tallies)).most_common(MOST_ANSWERS)]


def arranged(x: Features, tallies: Sequence[Tally], answers: Sequence[str]) -> Votes:
    """An answer that is not learned still counts towards its item's uncertainty."""
    places, found = (
        {answer: i for i, answer in enumerate(answers)},
        np.zeros((2, len(tallies), len(answers)), np.float32),
    )
    for row, tally in enumerate(tallies):
        total = sum(count for count, _ in tally.values())
        for answer in tally.keys() & places.keys():
            found[:, row, places[answer]] = 10 * tally[answer][0] / total, tally[answer][1]
    hud = [sum(confidence for _, confidence in tally.values()) / len(tally) for tally in tallies]
    return Votes(x, found[0], found[1], method.tiers(np.array(hud)))
