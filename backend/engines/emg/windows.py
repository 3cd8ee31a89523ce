"""The evaluation protocol: split by repetition first, then cut windows, so that nothing leaks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from backend.core.errors import InputError
from backend.engines.emg.networks import PATCHES
from backend.engines.emg.recording import RATE, Array, Labels, Recording

LENGTH, HOP = RATE, RATE // 10  # one second, every tenth of a second
TEST_REPETITIONS = (2, 5, 7)
Mask = Any  # a boolean NumPy array: torch takes one as an index, but its annotations do not


@dataclass(frozen=True)
class Windows:
    """A recording's windows. Every scale comes from the `train` windows alone."""

    recording: Recording
    starts: Labels
    gesture: Labels
    test: Mask
    unseen: Mask

    @property
    def train(self) -> Mask:
        """Training repetitions of seen gestures: all that any weight may depend on."""
        return ~self.test & ~self.unseen

    def cut(self, signal: Array) -> Array:
        """(windows, time, channels)."""
        return np.asarray(signal[self.starts[:, None] + np.arange(LENGTH)])

    def envelope(self) -> Array:
        """EMG windows in units of the typical training amplitude, whatever the file's units."""
        emg = self.cut(self.recording.emg)
        return np.asarray(emg / (emg[self.train].mean() or 1.0))

    def emg_patches(self, envelope: Array | None = None) -> Tensor:
        """The logarithm of the envelope (this recording's, unless given), standardised."""
        own = np.log(self.envelope() + 0.05)
        chosen = own if envelope is None else np.log(envelope + 0.05)
        return _patches(standardise(chosen, own[self.train], axis=(0, 1)))

    def pose_patches(self) -> Tensor:
        """The glove, with one scale for all sensors so that those that barely move stay quiet."""
        pose = self.cut(self.recording.pose)
        centred = pose - pose[self.train].mean((0, 1))
        return _patches(centred / (centred[self.train].std() or 1.0))


def _patches(windows: Array) -> Tensor:
    """Each tenth of a second is averaged to two samples of every channel."""
    halves = windows.reshape(len(windows), 2 * PATCHES, -1, windows.shape[2]).mean(2)
    return torch.from_numpy(halves.reshape(len(windows), PATCHES, -1)).float()


def standardise(values: Array, known: Array, axis: int | tuple[int, ...] = 0) -> Array:
    """Z-scores by the mean and spread of `known`. A flat channel is only centred."""
    spread = known.std(axis)
    return np.asarray((values - known.mean(axis)) / np.where(spread > 1e-9, spread, 1))


def split(recording: Recording, unseen: Sequence[int]) -> Windows:
    """Cut windows inside single repetitions. Rest is dropped."""
    label = recording.gesture * 256 + recording.repetition
    edges = [0, *(np.flatnonzero(np.diff(label)) + 1).tolist(), len(label)]
    runs = [(a, b) for a, b in pairwise(edges) if recording.gesture[a]]
    starts = np.array([s for a, b in runs for s in range(a, b - LENGTH + 1, HOP)], dtype=np.int64)
    gesture = recording.gesture[starts]
    test = np.isin(recording.repetition[starts], TEST_REPETITIONS)
    present = np.unique(gesture).tolist()
    if absent := sorted(set(unseen) - set(present)):
        raise InputError(
            f"Gestures {absent} cannot be held out: the gestures that last a second or more in "
            f"this recording are {present}."
        )
    if len(present) - len(unseen) < 2:
        raise InputError(f"Leave two or more of the gestures {present} to train on.")
    for g in present:
        if test[gesture == g].all() or not test[gesture == g].any():
            raise InputError(
                f"Gesture {g} has too few repetitions of a second or more. It needs one of "
                f"repetitions {list(TEST_REPETITIONS)} to test on, and one other."
            )
    return Windows(recording, starts, gesture, test, np.isin(gesture, unseen))
