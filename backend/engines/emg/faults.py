"""What goes wrong with a band of electrodes, done to a clean envelope (rows, channels)."""

import math

import numpy as np

from backend.engines.emg.recording import Array
from backend.engines.emg.spec import RING


def turn(emg: Array, electrodes: float) -> Array:
    """Turn the ring around the forearm. An electrode between two places hears some of both."""
    whole = math.floor(electrodes)
    near, far = (np.roll(emg[:, :RING], whole + step, axis=1) for step in (0, 1))
    return np.concatenate([near + (electrodes - whole) * (far - near), emg[:, RING:]], axis=1)


def add_noise(emg: Array, size: float, seed: int) -> Array:
    """Gaussian noise, rectified with the signal."""
    return np.asarray(np.abs(emg + size * np.random.default_rng(seed).standard_normal(emg.shape)))


def silence(emg: Array, electrode: int) -> Array:
    """An electrode, counted from 1, hears nothing. 0 is none."""
    return np.where(np.arange(1, emg.shape[1] + 1) == electrode, 0.0, emg)
