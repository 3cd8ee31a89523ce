"""The rounds of self-labelling, for HaDola and for what it is compared with."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from backend.core.contract import stopping
from backend.core.contract.results import Record
from backend.core.stats import pairing
from backend.engines.hadola import method
from backend.engines.hadola.method import Array, Features, Mask
from backend.engines.hadola.spec import (
    ALL,
    COMMONEST,
    NO_TERMS,
    NO_TRIGGER,
    NO_WINDOW,
    PLAIN,
    SEED,
    Loop,
)
from backend.engines.hadola.votes import Task, Votes, one_hot

FIT_STEPS, FIT_RATE, ROUND_STEPS, FEWEST = 40, 0.1, 8, 10
RATE, PLAIN_RATE = 0.01, 0.03  # each the best of four, on VQA questions that are not reported


def descend(weights: Array, x: Features, targets: Array, steps: int, rate: float) -> Array:
    """Adam, on all the items at once."""
    first, second = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(1, steps + 1):
        stopping.check()
        slope = method.gradient(x, weights, targets)
        first += 0.1 * (slope - first)
        second += 0.001 * (slope * slope - second)
        weights = weights - rate * math.sqrt(1 - 0.999**step) / (1 - 0.9**step) * first / (
            np.sqrt(second) + 1e-8
        )
    return weights


def fit(task: Task, items: Votes, weight: float) -> Array:
    """To people's labels and confidences.

    It stops early, or the seed's gradient would be only noise.
    """
    start = np.zeros((items.x.shape[1], len(task.answers)), np.float32)
    return descend(
        start, items.x, items.labels + weight * items.humans, FIT_STEPS, FIT_RATE * task.rate
    )


def marks(task: Task, weights: Array) -> Record:
    """On the test."""
    chances = method.predict(task.test.x, weights)
    accuracy = (one_hot(chances) * task.test.earned).sum(1).mean()
    return {"accuracy": float(accuracy), "kl": float(method.kl(task.test.humans, chances).mean())}


@dataclass(frozen=True)
class Round:
    """The `drawn` rows of the training set, the model's labels, and which passed each gate.

    `weights` are those that labelled them. `readings` are the figures that the gates looked at, and
    `limits` what they compared them with.
    """

    drawn: NDArray[np.intp]
    labels: NDArray[np.intp]
    windowed: Mask
    kept: Mask
    weights: Array
    readings: dict[str, Array]
    limits: dict[str, float]


class Run:
    """One method.

    All have the same seed and draw the same items, of which they see only the features.
    """

    def __init__(self, name: str, task: Task, settings: Loop, rate: float | None = None) -> None:
        self._name, self._task, self._settings = name, task, settings
        self._rate = task.rate * (rate or (PLAIN_RATE if name == PLAIN else RATE))
        order = pairing.stream(settings.seed, "seed").permutation(len(task.train))
        self._rows, self._pool = np.split(order, [max(round(settings.share * len(order)), FEWEST)])
        self._trigger = "off" if name in (PLAIN, SEED, NO_TRIGGER) else settings.trigger
        held = 0 if self._trigger == "off" else len(self._rows) // 5  # only the trigger needs these
        self._valid, self._rows = task.train[self._rows[:held]], self._rows[held:]
        self._seed = task.train[self._rows]
        if name == COMMONEST:
            self.weights = np.zeros((task.train.x.shape[1], len(task.answers)), np.float32)
            self.weights[-1] = np.log(task.train.labels.mean(0) + 1e-6)
        else:
            self.weights = fit(task, task.train if name == ALL else self._seed, settings.human)
        self._reference = self.weights
        usual = np.flatnonzero(self._seed.tier < 2)
        self._usual = self._seed[usual] if len(usual) else self._seed

    def _score(self, x: Features, weights: Array) -> Array:
        return method.kl(
            method.profile(self._usual.humans).mean(0), method.profile(method.predict(x, weights))
        )

    def cosines(self, x: Features, labels: Array, weights: Array) -> Array:
        """s_g: how far each item's gradient points the way of the seed's."""
        seed = method.gradient(self._seed.x, weights, self._seed.labels)
        return method.agreement(x, weights, labels, seed)[1]

    def _signals(self, x: Features, labels: Array) -> tuple[Array, Array]:
        """s_g and s_tr."""
        valid = self._valid
        first, now = (
            method.agreement(x, weights, labels, method.gradient(valid.x, weights, valid.labels))[0]
            for weights in (self._reference, self.weights)
        )
        return self.cosines(x, labels, self.weights), first + now

    def __iter__(self) -> Iterator[Round]:
        """Trains. The methods that label nothing have no rounds."""
        name, settings, every, usual = self._name, self._settings, self._task.train.x, self._usual
        if name in (SEED, ALL, COMMONEST):
            return
        low, high = method.window(self._score(usual.x, self._reference), usual.tier, settings.width)
        terms = (0, 0) if name in (PLAIN, NO_TERMS) else (settings.beta, settings.human)
        rows, size = self._rows, math.ceil(settings.draw * len(self._pool))
        wanted = method.targets(
            self._seed.labels,
            method.predict(self._seed.x, self._reference),
            self._seed.humans,
            *terms,
        )
        for start in range(0, len(self._pool), size)[: settings.rounds]:
            x = every[drawn := self._pool[start : start + size]]
            scores, labels = self._score(x, self.weights), one_hot(method.predict(x, self.weights))
            kept = windowed = ((low <= scores) & (scores <= high)) | (name in (PLAIN, NO_WINDOW))
            readings, limits = {"score": scores}, {"low": low, "high": high}
            if self._trigger != "off":
                signals = (*self._signals(x, labels), *self._signals(usual.x, usual.labels))
                kept = windowed & method.passes(*signals, reverse := self._trigger == "reversed")
                readings["cosine"], readings["trace"] = signals[:2]
                limits["cosine"], limits["trace"] = method.limits(*signals[2:], reverse)
            judged = Round(drawn, labels.argmax(1), windowed, kept, self.weights, readings, limits)
            own = method.targets(labels, method.predict(x, self._reference), 0 * labels, *terms)
            rows, wanted = np.concatenate([rows, drawn[kept]]), np.concatenate([wanted, own[kept]])
            self.weights = descend(self.weights, every[rows], wanted, ROUND_STEPS, self._rate)
            yield judged
