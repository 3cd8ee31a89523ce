"""Windows as the networks see them: five patches of 0.2 s, each a few numbers per channel (ours).

The paper embeds raw samples, and has hundreds of hours to learn features from.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from backend.engines.emg.recording import Array
from backend.engines.emg.windows import Windows

PATCHES = 5
EMG_FEATURES, POSE_FEATURES = 4, 2  # for each channel
FLOOR = 0.05  # of the typical amplitude; it keeps the logarithm of silence finite
_OUTLIER = 6  # standard deviations


@dataclass(frozen=True)
class Scale:
    """Z-scores by the mean and spread of the values that it was fitted to."""

    mean: Array
    spread: Array

    @classmethod
    def fit(cls, known: Array) -> Self:
        """One scale for each feature, the last axis. A flat one is only centred."""
        rows = known.reshape(-1, known.shape[-1])
        spread = rows.std(0)
        varies = spread > 1e-9 * np.abs(rows).max(0) + 1e-12
        return cls(rows.mean(0), np.where(varies, spread, np.inf))

    def __call__(self, values: Array) -> Array:
        return (values - self.mean) / self.spread


def _patched(windows: Array) -> Array:
    return windows.reshape(len(windows), PATCHES, -1, windows.shape[2])


def amplitude(cut: Windows) -> float:
    """The typical size of the training EMG. Dividing by it takes away the file's units."""
    return float(cut.cut(cut.recording.emg, cut.train).mean()) or 1.0


class EmgFeatures:
    """Each channel's level on two scales, and how much and how fast that level wavers."""

    def __init__(self, cut: Windows) -> None:
        self.unit = amplitude(cut)
        self._scale = Scale.fit(self._measure(cut.cut(cut.recording.emg, cut.train)))

    def _measure(self, windows: Array) -> Array:
        envelope = _patched(windows / self.unit)
        level = np.log(envelope + FLOOR)
        steps = np.abs(np.diff(level, axis=2))
        parts = (level.mean(2), np.sqrt(envelope).mean(2), steps.mean(2), level.std(2))
        return np.concatenate(parts, axis=2)

    def __call__(self, windows: Array) -> Tensor:
        scaled = self._scale(self._measure(windows)).clip(-_OUTLIER, _OUTLIER)
        return torch.from_numpy(scaled).float()


class PoseFeatures:
    """Where each sensor is, and whether it moves more than the others do.

    Positions are squashed, since an unseen gesture takes some sensor far outside its training
    range, and that one sensor would otherwise decide every cosine.
    """

    def __init__(self, cut: Windows) -> None:
        known = _patched(cut.cut(cut.recording.pose, cut.train))
        self._position = Scale.fit(known.mean(2))
        self._squashed = Scale.fit(self._squash(known))
        self._floor = 0.3 * known.std(2).mean((0, 1)) + 1e-12
        self._motion = Scale.fit(self._move(known))

    def _squash(self, patches: Array) -> Array:
        return np.asarray(np.tanh(self._position(patches.mean(2)) / 1.5))

    def _move(self, patches: Array) -> Array:
        return np.asarray(np.log(patches.std(2) + self._floor))

    def __call__(self, windows: Array) -> Tensor:
        patches = _patched(windows)
        motion = self._motion(self._move(patches))
        parts = (self._squashed(self._squash(patches)), motion - motion.mean(2, keepdims=True))
        return torch.from_numpy(np.concatenate(parts, axis=2)).float()


@dataclass(frozen=True)
class Pairs:
    """EMG patches, each with its pose's."""

    emg: Tensor
    pose: Tensor


@dataclass(frozen=True)
class Study:
    """A split recording, ready for the networks. It holds no pose of a test window."""

    cut: Windows
    emg: Tensor  # of every window
    gallery: Tensor  # the poses of all but the test windows
    pairs: Pairs  # the training windows

    @classmethod
    def of(cls, cut: Windows) -> Self:
        """Fit the scales to the training windows, and apply them."""
        emg = EmgFeatures(cut)(cut.cut(cut.recording.emg))
        gallery = PoseFeatures(cut)(cut.cut(cut.recording.pose, ~cut.test))
        pairs = Pairs(rows(emg, cut.train), rows(gallery, cut.train[~cut.test]))
        return cls(cut, emg, gallery, pairs)


def rows(values: Tensor, chosen: np.ndarray) -> Tensor:
    """The rows that a NumPy mask picks."""
    return values[torch.from_numpy(chosen)]
