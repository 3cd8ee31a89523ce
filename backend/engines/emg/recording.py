"""A recording of muscle activity, with the hand's pose if it was measured."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Source

Array = NDArray[np.float64]
Labels = NDArray[np.int64]
Mask = NDArray[np.bool_]
RATE = 100  # Hz


@dataclass(frozen=True)
class Recording:
    """Rows at `RATE`: the EMG envelope, pose sensors, gesture (0 is rest) and repetition.

    `pose` has no columns if there was none. `names` are those that a file gave its gestures.
    """

    emg: Array
    pose: Array
    gesture: Labels
    repetition: Labels
    source: Source
    notes: list[str] = field(default_factory=list)
    names: Mapping[int, str] = field(default_factory=dict)


def movements(gesture: Labels, repetition: Labels) -> Iterator[slice]:
    """The stretches of rows that each hold one repetition of one gesture."""
    changes = np.flatnonzero((np.diff(gesture) != 0) | (np.diff(repetition) != 0)) + 1
    edges = [0, *changes.tolist(), len(gesture)]
    return (slice(start, end) for start, end in pairwise(edges) if gesture[start])
