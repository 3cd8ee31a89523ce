"""Fits the simulator's statistics to real recordings. Each is a median or a mean over people."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import nnls

from backend.engines.emg import glove
from backend.engines.emg.features import FLOOR
from backend.engines.emg.recording import RATE, Array, Recording, movements
from backend.engines.emg.simulator import Statistics
from backend.engines.emg.spec import GESTURES

_POINTS, _LAG = 21, 3


def _repetitions(recording: Recording) -> list[list[slice]]:
    spans = list(movements(recording.gesture, recording.repetition))
    return [[span for span in spans if recording.gesture[span.start] == g] for g in GESTURES]


def _spread(by_gesture: Array) -> Array:
    """The standard deviation between one gesture's repetitions, for the typical gesture."""
    return np.asarray(np.median(by_gesture.std(1, ddof=1), axis=0))


def _hand(recording: Recording) -> dict[str, Array]:
    rest, spans = np.median(recording.pose, axis=0), _repetitions(recording)
    paths = np.array(  # (gestures, repetitions, points, sensors)
        [
            [recording.pose[np.linspace(s.start, s.stop - 1, _POINTS).astype(int)] for s in own]
            for own in spans
        ]
    )
    paths = paths - rest
    shapes = paths[:, :, _POINTS // 3 : -_POINTS // 3].mean((1, 2))
    along = np.einsum("grps,gs->grp", paths, shapes) / (shapes**2).sum(1)[:, None, None]
    astray = paths - along[..., None] * shapes[:, None, None]
    seconds = [(span.stop - span.start) / RATE for own in spans for span in own]
    return {
        "seconds": np.array([np.mean(seconds), np.std(seconds)]),
        "profile": along.mean((0, 1)),
        "reach": _spread(along.mean(2) / along.mean((1, 2))[:, None]),
        "rest": rest,
        "shapes": shapes,
        "slack": _spread(astray.mean(2)),
        "tremor": np.median(astray.std(2), axis=(0, 1)),
    }


def _split(logs: Array) -> Array:
    """What the electrodes share, and then what is each one's own."""
    shared = logs.mean(1, keepdims=True)
    return np.concatenate([shared, logs - shared], axis=1)


def _muscles(recording: Recording, shapes: Array) -> dict[str, Array]:
    volts = recording.emg.mean()
    displacement = recording.pose - np.median(recording.pose, axis=0)
    pulls, emg = glove.pulls(glove.joints(displacement, shapes)), recording.emg / volts
    pickup = np.stack([nnls(pulls, channel)[0] for channel in emg.T], axis=1)
    left, spans = _split(np.log((emg + FLOOR) / (pulls @ pickup + FLOOR))), _repetitions(recording)
    # What changes more slowly than this is mostly the misfit of so simple a model, not noise.
    within = left - uniform_filter1d(left, RATE // 2, axis=0)
    # Noise smoothed over σ rows has autocorrelation exp(−lag² / 4σ²).
    kept = (within[_LAG:] * within[:-_LAG]).mean(0) / within.var(0)
    return {
        "pickup": pickup,
        "effort": _spread(np.array([[left[span].mean(0) for span in own] for own in spans])),
        "hiss": within.std(0),
        "memory": _LAG / 2 / np.sqrt(-np.log([kept[0], kept[1:].mean()])),
        "volts": np.array(volts),
    }


def fit(people: Sequence[Recording]) -> Statistics:
    """The typical hand and muscles of these people, and how much their muscles differ."""
    hands = [_hand(person) for person in people]
    found = {name: np.median([hand[name] for hand in hands], axis=0) for name in hands[0]}
    arms = [_muscles(person, found["shapes"]) for person in people]
    found |= {name: np.median([arm[name] for arm in arms], axis=0) for name in arms[0]}
    pickups = np.array([arm["pickup"] for arm in arms])
    variance = pickups.var(0, ddof=1).sum() / (pickups.mean(0) ** 2).sum()
    found |= {"pickup": pickups.mean(0), "anatomy": variance}
    return Statistics(**found)
