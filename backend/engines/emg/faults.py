"""Faults of an electrode band, applied to a clean envelope of shape (rows, channels)."""

import math

import numpy as np

from backend.engines.emg.recording import Array
from backend.engines.emg.spec import RING


def rotate_band(emg: Array, electrodes: float) -> Array:
    """Rotate the ring of electrodes around the forearm, interpolating between whole positions."""
    whole_steps = math.floor(electrodes)
    before = np.roll(emg[:, :RING], whole_steps, axis=1)
    after = np.roll(emg[:, :RING], whole_steps + 1, axis=1)
    ring = before + (electrodes - whole_steps) * (after - before)
    return np.concatenate([ring, emg[:, RING:]], axis=1)


def add_noise(emg: Array, std: float, seed: int) -> Array:
    """Add Gaussian noise, and rectify the sum."""
    return np.asarray(np.abs(emg + std * np.random.default_rng(seed).standard_normal(emg.shape)))


def silence(emg: Array, electrode: int) -> Array:
    """Set one electrode, counted from 1, to zero. Electrode 0 leaves the signal as it is."""
    return np.where(np.arange(1, emg.shape[1] + 1) == electrode, 0.0, emg)
