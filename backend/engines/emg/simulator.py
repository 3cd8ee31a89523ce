"""A made-up person in NinaPro DB1's layout. It shows that the code works, not the method.

The pose drives it. Six joints each have a muscle that bends them and one that lifts them, and each
electrode hears a mixture of those twelve. `fitting.py` takes every constant from real recordings.
"""

import functools
import json
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from backend.core.contract.results import Source
from backend.engines.emg import glove
from backend.engines.emg.features import FLOOR
from backend.engines.emg.recording import RATE, Array, Recording
from backend.engines.emg.spec import ELECTRODES, GESTURES, PAPER

SOURCE = Source(name="A made-up forearm, fitted to NinaPro DB1", kind="simulated")
FITTED = PAPER.assets / "simulator.json"


@dataclass(frozen=True)
class Statistics:
    """What real recordings are like. EMG is in units of its mean, and its spreads are of logs."""

    seconds: Array  # of a repetition: mean and spread
    profile: Array  # how far the hand has moved, over a repetition
    reach: Array  # the spread of that from one repetition to the next
    rest: Array  # the usual pose
    shapes: Array  # (gestures, sensors): displacement from it
    slack: Array  # each sensor's spread between repetitions
    tremor: Array  # and within one
    pickup: Array  # (pulls, electrodes)
    anatomy: Array  # its variance between people, over its square
    effort: Array  # spread between repetitions: shared by the electrodes, then each one's own
    hiss: Array  # the same, within a repetition
    memory: Array  # the rows over which the shared hiss, and an electrode's own, change
    volts: Array  # the mean of the EMG

    @classmethod
    @functools.cache
    def load(cls) -> Self:
        """Those that ship."""
        stored = json.loads(FITTED.read_text(encoding="utf-8"))
        return cls(**{name: np.array(values) for name, values in stored.items()})


def _wobble(rng: np.random.Generator, shape: tuple[int, int], rows: float) -> Array:
    """Noise of about unit variance that changes over about `rows` rows."""
    smooth = gaussian_filter1d(rng.standard_normal(shape), rows, axis=0)
    return np.asarray(smooth * np.sqrt(2 * np.sqrt(np.pi) * rows))


class Forearm:
    """One simulated person."""

    def __init__(self, person: int) -> None:
        self._person, self._like = person, Statistics.load()
        variance, usual = self._like.anatomy, self._like.pickup
        self._pickup = np.random.default_rng(person).gamma(1 / variance, variance * usual)

    def _move(self, amounts: Array, rng: np.random.Generator) -> Array:
        like = self._like
        rows = round(RATE * np.clip(rng.normal(*like.seconds), 2, 6))
        path = np.interp(
            np.linspace(0, 1, rows), np.linspace(0, 1, len(like.profile)), like.profile
        )
        goal = amounts @ like.shapes * np.exp(rng.normal(0, like.reach))
        tremor = like.tremor * _wobble(rng, (rows, glove.SENSORS), RATE / 2)
        return np.asarray(path[:, None] * goal + rng.normal(0, like.slack) + tremor)

    def _hear(self, displacement: Array, rng: np.random.Generator) -> Array:
        like, rows = self._like, len(displacement)
        heard = glove.pulls(glove.joints(displacement, like.shapes)) @ self._pickup
        shared = _wobble(rng, (rows, 1), like.memory[0])
        own = _wobble(rng, (rows, ELECTRODES), like.memory[1])
        noise = rng.normal(0, like.effort) + like.hiss * np.concatenate([shared, own], axis=1)
        level = (heard + FLOOR) * np.exp(noise[:, :1] + noise[:, 1:]) - FLOOR
        return np.asarray(like.volts * level.clip(FLOOR / 4))

    def perform(self, gestures: dict[int, Array], repetitions: int = 10) -> Recording:
        """Make each numbered gesture, given as how far to go in each of NinaPro's twelve."""
        moves, signals, marks = [], [], []
        for number, amounts in gestures.items():
            for repetition in range(1, repetitions + 1):
                rng = np.random.default_rng([self._person, number, repetition])
                moves.append(self._move(amounts, rng))
                signals.append(self._hear(moves[-1], rng))
                marks.append(np.tile([number, repetition], (len(moves[-1]), 1)))
        pose = (self._like.rest + np.concatenate(moves)).round()
        gesture, counted = np.concatenate(marks).T
        return Recording(np.concatenate(signals), pose, gesture, counted, SOURCE)

    def record(self, repetitions: int = 10) -> Recording:
        """NinaPro's twelve finger movements."""
        return self.perform(dict(zip(GESTURES, np.eye(len(GESTURES)), strict=True)), repetitions)
