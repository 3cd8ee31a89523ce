"""A world's new classes, taught stage by stage to one method."""

import copy
import functools
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize

from backend.core.contract.results import Record
from backend.core.stats import pairing
from backend.engines.concm import memory, method
from backend.engines.concm.learner import EPOCHS, Learner
from backend.engines.concm.spec import (
    CALIBRATED,
    CONCM,
    FIXED,
    KEYS,
    MATCHED,
    MOST_SHOTS,
    PLAIN,
    Shots,
)
from backend.engines.concm.worlds import World

# Each the best of three, on CIFAR-100's training pictures.
RATES = {CONCM: 3e-4, MATCHED: 3e-4, FIXED: 1e-3, CALIBRATED: 1e-3, PLAIN: 0}


@dataclass(frozen=True)
class Base:
    """What the base classes give. Each piece is trained when it is first needed."""

    world: World
    seed: int

    @functools.cached_property
    def memory(self) -> memory.Memory:
        """For the methods that calibrate."""
        return memory.remembered(self.world, self.seed)

    def _learner(self, room: int) -> Learner:
        learner = Learner(self.world.train.shape[2], self.seed, room)
        learner.found(self.world.train[: self.world.base])
        return learner

    @functools.cached_property
    def matched(self) -> Learner:
        """With targets that follow the classes."""
        return self._learner(0)

    @functools.cached_property
    def fixed(self) -> Learner:
        """With a target set aside for every class to come."""
        return self._learner(len(self.world.classes))


class Course:
    """The seed draws the shots, which are the same for every method."""

    def __init__(self, name: str, base: Base, settings: Shots, rate: float | None = None) -> None:
        self.name, self._settings, self._rate = name, settings, rate or RATES[name]
        self._world = world = base.world
        rng, self.shots = pairing.stream(settings.seed, "shots"), list[Tensor]()
        for new in range(world.base, len(world.classes)):
            picked = rng.permutation(MOST_SHOTS)[: settings.shots]
            self.shots.append(torch.cat([world.train[new, picked], world.mirrored[new, picked]]))
        self.means, self.spreads = memory.described([*world.train[: world.base], *self.shots])
        if name in (CONCM, CALIBRATED):
            later = slice(world.base, None)
            recalled = base.memory.recall(
                self.shots, world.named[later], world.has[later], settings.alpha
            )
            self.means[later], self.spreads[later], _ = recalled
        self.learner = None
        if name != PLAIN:
            self.learner = copy.deepcopy(
                base.fixed if name in (FIXED, CALIBRATED) else base.matched
            )
        self.known = world.base

    def __iter__(self) -> Iterator[bool]:
        """Yields before, during and after each stage's training: whether the stage is over."""
        world, settings = self._world, self._settings
        yield True
        while self.known < len(world.classes):
            self.known += world.per_stage
            if self.learner:
                given = (
                    self.means[: self.known],
                    self.spreads[: self.known],
                    self.shots[: self.known - world.base],
                )
                for epoch, _ in enumerate(
                    self.learner.stage(*given, self._rate, settings.base_weight, settings.seed)
                ):
                    yield epoch == EPOCHS
            else:
                yield True

    @property
    def error(self) -> float:
        """1 − the cosine between a new class's prototype and the mean of its test pictures."""
        later = slice(self._world.base, None)
        return float(
            1 - cosine_similarity(self.means[later], self._world.test[later].mean(1)).mean()
        )

    def scores(self) -> Tensor:
        """Classes x test pictures x classes, of those known so far."""
        test = self._world.test[: self.known]
        return (
            self.learner.scores(test)
            if self.learner
            else test @ normalize(self.means[: self.known]).T
        )

    def marks(self, scores: Tensor | None = None) -> Record:
        """The accuracies now, from the `scores` if the caller has them."""
        world, scores = self._world, self.scores() if scores is None else scores
        right = (scores.argmax(2) == torch.arange(self.known)[:, None]).double()
        stage, old = (self.known - world.base) // world.per_stage, float(right[: world.base].mean())
        new = float(right[world.base :].mean()) if stage else None
        both = None if new is None else method.harmonic(old, new)
        return {"method": self.name, "stage": stage, "base": old, "novel": new, "harmonic": both}


def summary(marks: list[Record]) -> dict[str, float]:
    """Each method's mean `harmonic` accuracy, and its last `base` and `novel` ones."""
    found = {}
    for name, key in KEYS.items():
        if own := [row for row in marks if row["method"] == name and row["stage"]]:
            found[f"{key}_harmonic"] = sum(row["harmonic"] for row in own) / len(own)
            found |= {f"{key}_{group}": own[-1][group] for group in ("base", "novel")}
    return found
