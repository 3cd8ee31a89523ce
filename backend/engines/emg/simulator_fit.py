"""Fits the simulator's statistics to real recordings. Each is a median or a mean over people."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import nnls

from backend.engines.emg import glove
from backend.engines.emg.features import FLOOR
from backend.engines.emg.recording import RATE, Array, EmgRecording, movements
from backend.engines.emg.simulator import ForearmStatistics
from backend.engines.emg.spec import GESTURES

_PATH_POINTS = 21  # at which the path of a repetition is sampled
_LAG = 3  # rows, at which the noise's autocorrelation is measured


def _repetitions_by_gesture(recording: EmgRecording) -> list[list[slice]]:
    spans = list(movements(recording.gesture, recording.repetition))
    return [[span for span in spans if recording.gesture[span.start] == g] for g in GESTURES]


def _std_between_repetitions(values: Array) -> Array:
    """Reduce (gestures, repetitions, …) to the median gesture's standard deviation."""
    return np.asarray(np.median(values.std(1, ddof=1), axis=0))


def _hand_statistics(recording: EmgRecording) -> dict[str, Array]:
    """Fit the fields of `ForearmStatistics` that describe how one person's hand moves."""
    rest = np.median(recording.pose, axis=0)
    gestures = _repetitions_by_gesture(recording)

    def path(span: slice) -> Array:
        rows = np.linspace(span.start, span.stop - 1, _PATH_POINTS).astype(int)
        return np.asarray(recording.pose[rows])

    # (gestures, repetitions, points, sensors)
    paths = np.array([[path(span) for span in spans] for spans in gestures]) - rest
    # A gesture's shape is its mean displacement in the middle third of a repetition.
    shapes = paths[:, :, _PATH_POINTS // 3 : -_PATH_POINTS // 3].mean((1, 2))
    # Each path is its projection onto that shape, and a residual.
    progress = np.einsum("grps,gs->grp", paths, shapes) / (shapes**2).sum(1)[:, None, None]
    residual = paths - progress[..., None] * shapes[:, None, None]
    seconds = [(span.stop - span.start) / RATE for spans in gestures for span in spans]
    return {
        "seconds": np.array([np.mean(seconds), np.std(seconds)]),
        "profile": progress.mean((0, 1)),
        "reach": _std_between_repetitions(progress.mean(2) / progress.mean((1, 2))[:, None]),
        "rest": rest,
        "shapes": shapes,
        "slack": _std_between_repetitions(residual.mean(2)),
        "tremor": np.median(residual.std(2), axis=(0, 1)),
    }


def _shared_and_individual(log_residuals: Array) -> Array:
    """Put the electrodes' mean in column 0, and each electrode's deviation from it after that."""
    shared = log_residuals.mean(1, keepdims=True)
    return np.concatenate([shared, log_residuals - shared], axis=1)


def _muscle_statistics(recording: EmgRecording, shapes: Array) -> dict[str, Array]:
    """Fit the fields of `ForearmStatistics` that describe how one person's EMG follows the pose."""
    volts = recording.emg.mean()
    emg = recording.emg / volts
    displacement = recording.pose - np.median(recording.pose, axis=0)
    activations = glove.muscle_activations(glove.joints(displacement, shapes))
    pickup = np.stack([nnls(activations, channel)[0] for channel in emg.T], axis=1)
    residual = _shared_and_individual(np.log((emg + FLOOR) / (activations @ pickup + FLOOR)))
    repetition_means = np.array(
        [[residual[span].mean(0) for span in spans] for spans in _repetitions_by_gesture(recording)]
    )
    # What changes over more than half a second is mostly the misfit of so simple a model.
    noise = residual - uniform_filter1d(residual, RATE // 2, axis=0)
    # Noise smoothed over σ rows has autocorrelation exp(−lag² / 4σ²).
    autocorrelation = (noise[_LAG:] * noise[:-_LAG]).mean(0) / noise.var(0)
    return {
        "pickup": pickup,
        "effort": _std_between_repetitions(repetition_means),
        "hiss": noise.std(0),
        "memory": _LAG / 2 / np.sqrt(-np.log([autocorrelation[0], autocorrelation[1:].mean()])),
        "volts": np.array(volts),
    }


def _medians(people: Sequence[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.median([person[name] for person in people], axis=0) for name in people[0]}


def fit(people: Sequence[EmgRecording]) -> ForearmStatistics:
    """Fit the typical hand and muscles of these people, and how much their muscles differ."""
    statistics = _medians([_hand_statistics(person) for person in people])
    muscles = [_muscle_statistics(person, statistics["shapes"]) for person in people]
    statistics |= _medians(muscles)
    pickups = np.array([person["pickup"] for person in muscles])
    statistics["pickup"] = pickups.mean(0)
    statistics["anatomy"] = pickups.var(0, ddof=1).sum() / (pickups.mean(0) ** 2).sum()
    return ForearmStatistics(**statistics)
