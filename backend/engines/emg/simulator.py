"""A made-up person in NinaPro DB1's layout. It shows that the code works, not the method.

Six joints move: the four fingers, and the thumb sideways and in flexion. Each has two muscles
that pull opposite ways. Neighbouring fingers are dragged along, every repetition is a little
different, and each electrode hears a blur of the muscles near it.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from backend.core.results import Source
from backend.engines.emg.recording import RATE, Array, Recording

SOURCE = Source(name="A made-up forearm", kind="simulated")
JOINTS = ("index", "middle", "ring", "little", "thumb_across", "thumb")
ELECTRODES = 10
_SENSORS = ((4, 5), (7, 8), (11, 12), (15, 16), (2, 3), (0, 1))  # glove columns of each joint
_REST, _RANGE = 110.0, 45.0
_HOLD, _PAUSE = 5 * RATE // 2, RATE // 2


def simulate(person: int, repetitions: int = 10) -> Recording:
    """Twelve gestures: joint j bends in gesture 2j + 1 and stretches in gesture 2j + 2."""
    rng = np.random.default_rng(person)
    drag = np.eye(6) + 0.25 * (np.eye(6, k=1) + np.eye(6, k=-1))
    drag[3, 4] = drag[4, 3] = 0
    rise = np.clip(3 * np.sin(np.linspace(0, np.pi, _HOLD)), 0, 1)
    moves, gesture, repetition = [], [], []
    for g in range(12):
        for r in range(repetitions):
            goal = (-1) ** g * drag[g // 2] * rng.uniform(0.7, 1) + rng.normal(0, 0.12, 6)
            moves += [rise[:, None] * goal, np.zeros((_PAUSE, 6))]
            gesture += [g + 1] * _HOLD + [0] * _PAUSE
            repetition += [r + 1] * _HOLD + [0] * _PAUSE
    angles = np.concatenate(moves)
    angles += 0.05 * _wobble(rng, angles.shape, 25)

    effort = np.concatenate([angles.clip(0), (-angles).clip(0)], 1)  # (time, 12 muscles)
    effort += 0.15 * np.roll(effort, 6, axis=1)  # the opposing muscle braces
    around = (np.arange(12) + rng.normal(0, 0.3, 12))[:, None] / 12 - np.arange(
        ELECTRODES
    ) / ELECTRODES
    pickup = np.exp(8 * (np.cos(2 * np.pi * around) - 1)) * rng.uniform(0.5, 1.5, ELECTRODES)
    heard = (effort * np.exp(0.3 * _wobble(rng, effort.shape, 40))) @ pickup + 0.02
    emg = heard * np.exp(0.3 * _wobble(rng, heard.shape, 3))

    glove = _REST + rng.normal(0, 1, (len(angles), 22))
    for joint, sensors in enumerate(_SENSORS):
        glove[:, sensors] += _RANGE * angles[:, [joint]]
    return Recording(emg, glove.round(), np.array(gesture), np.array(repetition), SOURCE)


def _wobble(rng: np.random.Generator, shape: tuple[int, ...], rows: float) -> Array:
    """Noise of unit variance that changes over about `rows` rows."""
    smooth = gaussian_filter1d(rng.standard_normal(shape), rows, axis=0)
    return np.asarray(smooth / smooth.std())


def joint_angles(glove: Array) -> dict[str, float]:
    """One row of the simulated glove as joints, from −1 (stretched) to 1 (bent)."""
    return {
        joint: float((glove[list(sensors)].mean() - _REST) / _RANGE)
        for joint, sensors in zip(JOINTS, _SENSORS, strict=True)
    }
