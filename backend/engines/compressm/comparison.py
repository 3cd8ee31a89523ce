"""Trains CompreSSM beside its baselines: the full size, the final size, and a cut afterwards."""

import copy
from collections.abc import Iterator, Mapping

from backend.core.data import labelled
from backend.core.data.labelled import ClassificationTask
from backend.core.stats.grid_search import GridSearch
from backend.engines.compressm import method
from backend.engines.compressm.findings import AFTER, FULL, SELECTIVE, SHRUNK, SMALL
from backend.engines.compressm.network import LruClassifier, LruLayer
from backend.engines.compressm.outputs import (
    CompressmAccuracies,
    CompressmCurveRow,
    CompressmSpectrumRow,
)
from backend.engines.compressm.spec import RATE, TUNING, CompressmTrainSettings
from backend.engines.compressm.trainer import LEARNING_RATES, LruTrainer
from backend.engines.compressm.variants import ConfiguredCompression

CURVE_POINTS = 20


class SizeComparison:
    """One seed's models. CompreSSM trains until its final size is known; the rest then catch up."""

    def __init__(self, task: ClassificationTask, settings: CompressmTrainSettings) -> None:
        self._task = task
        self._settings = settings
        self.trainers: dict[str, LruTrainer] = {}
        self._add_trainer(SHRUNK, settings.states)
        self.compression = ConfiguredCompression(self.trainers[SHRUNK], settings, task.valid)
        self._reduced_afterwards: LruClassifier | None = None
        self.curve: list[CompressmCurveRow] = []
        self.spectra: list[CompressmSpectrumRow] = []

    @property
    def networks(self) -> dict[str, LruClassifier]:
        """The networks so far, by method."""
        networks = {name: trainer.network for name, trainer in self.trainers.items()}
        if self._reduced_afterwards is not None:
            networks[AFTER] = self._reduced_afterwards
        return networks

    def _add_trainer(self, name: str, states: int) -> None:
        seed, selective = self._settings.seed, self._settings.selective
        rate = LEARNING_RATES[name]
        if selective:
            rate = GridSearch.read(TUNING).options(SELECTIVE[name])[RATE]
        self.trainers[name] = LruTrainer(self._task, states, rate, seed, selective)

    def _measure(self, name: str, step: int) -> None:
        """Add a point to a method's curve, and for CompreSSM its Hankel singular values too."""
        network = self.networks[name]
        accuracy = labelled.accuracy(network, self._task.test)
        self.curve.append(
            {"method": name, "step": step, "states": network.layer.states, "accuracy": accuracy}
        )
        if name == SHRUNK:
            sigma = method.hankel_singular_values(network.layer.system)
            self.spectra.append({"step": step, "sigma": sigma.tolist()})

    def _train_to_next_point(self, name: str) -> None:
        trainer, steps = self.trainers[name], self._settings.steps
        interval = max(steps // CURVE_POINTS, 5)
        for _ in range(min(interval, steps - trainer.steps_done)):
            if name == SHRUNK:
                self.compression.step(observe=lambda: self._measure(SHRUNK, trainer.steps_done))
            else:
                trainer.step(remaining=1 - trainer.steps_done / steps)
        last_point = (self.curve[-1]["method"], self.curve[-1]["step"]) if self.curve else None
        if last_point != (name, trainer.steps_done):  # a reduction has just measured it otherwise
            self._measure(name, trainer.steps_done)

    def train(self) -> Iterator[float]:
        """Train every model, and yield the share that is done after each new point of a curve."""
        steps = self._settings.steps
        while any(trainer.steps_done < steps for trainer in self.trainers.values()):
            furthest_behind = min(self.trainers, key=lambda name: self.trainers[name].steps_done)
            self._train_to_next_point(furthest_behind)
            if not self.compression.schedule and SMALL not in self.trainers:
                self._add_trainer(SMALL, self.trainers[SHRUNK].states)
                self._add_trainer(FULL, self._settings.states)
            yield sum(trainer.steps_done for trainer in self.trainers.values()) / (3 * steps)
        network = copy.deepcopy(self.trainers[FULL].network)
        final_states = self.trainers[SHRUNK].states
        network.layer = LruLayer(self.compression.reduce(network.layer.system, final_states))
        self._reduced_afterwards = network
        self._measure(AFTER, steps)
        yield 1

    def accuracies(self) -> dict[str, float]:
        """Give each method's latest test accuracy."""
        return {row["method"]: row["accuracy"] for row in self.curve}


def accuracy_metrics(by_method: Mapping[str, float]) -> CompressmAccuracies:
    """Rename the methods' accuracies as metrics. A baseline may have none yet."""
    metrics: CompressmAccuracies = {"compressm": by_method[SHRUNK]}
    if SMALL in by_method:
        metrics["small"] = by_method[SMALL]
    if FULL in by_method:
        metrics["full"] = by_method[FULL]
    if AFTER in by_method:
        metrics["after"] = by_method[AFTER]
    return metrics
