"""The claim check's scorer. An item is a held-out digit: those for tuning, and then the test's."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.data import labelled
from backend.core.data.labelled import ClassificationTask
from backend.core.stats.design import Design, Scores, mean_of
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.compressm import method, step_times
from backend.engines.compressm.findings import AFTER, FULL, SELECTIVE, SHRUNK, SMALL, UNTRAINED
from backend.engines.compressm.network import LruClassifier, LruLayer
from backend.engines.compressm.spec import RATE, CompressmTrainSettings
from backend.engines.compressm.trainer import LruTrainer

# A digit's measures. All but the first are the whole run's.
RIGHT, STATES, STEPWISE_SECONDS, CONVOLUTION_SECONDS = range(4)
_WITHOUT_SELECTION = {label: name for name, label in SELECTIVE.items()}
_REPORT_EVERY = 100


def on_digits(seeds: Sequence[int], tuning: bool = False) -> Design:
    """The design that judges accuracy. A seed draws the first weights, batches and dropout."""
    return Design(seeds=seeds, items=labelled.digits().held_out(tuning), metric=mean_of(RIGHT))


@dataclass(frozen=True)
class TrainedLru:
    """A network, with its number of states at each step and at each attempt to reduce it."""

    network: LruClassifier
    sizes: list[int]
    attempts: list[int]


class SizeScorer:
    """Trains any of the methods for `steps`, or with a selective layer for half as many.

    Two methods build on others, which then run at their tuned `rates`. The `task` is the digits,
    unless one is given.
    """

    def __init__(
        self, steps: int, rates: Mapping[str, float], task: ClassificationTask | None = None
    ) -> None:
        self._steps, self.rates, self._task = steps, dict(rates), task or labelled.digits()
        self._trained: dict[tuple[str, int, float], TrainedLru] = {}

    def measures(self, request: ScoreRequest) -> Steps[Scores]:
        """For each digit, whether it is classified rightly, and the run's size and times."""
        run = yield from self._run(request.method, request.seed, request.options.get(RATE, 0))
        right, times = self._task.right(run.network), step_times.shipped()
        seconds = [times.seconds(run.sizes, run.attempts, stepwise) for stepwise in (True, False)]
        of_run = np.tile([run.network.layer.states, *seconds], (len(right), 1))
        return np.column_stack([right, of_run])[list(request.items)]

    def _run(self, label: str, seed: int, rate: float) -> Steps[TrainedLru]:
        if (label, seed, rate) not in self._trained:
            self._trained[label, seed, rate] = yield from self._train(label, seed, rate)
        return self._trained[label, seed, rate]

    def _train(self, label: str, seed: int, rate: float) -> Steps[TrainedLru]:
        name, selective = _WITHOUT_SELECTION.get(label, label), label in _WITHOUT_SELECTION

        def tuned(other: str) -> Steps[TrainedLru]:
            other = SELECTIVE[other] if selective else other
            return self._run(other, seed, self.rates[other])

        states = CompressmTrainSettings().states
        if name in (SMALL, AFTER):
            states = (yield from tuned(SHRUNK)).network.layer.states
        if name == AFTER:
            full = yield from tuned(FULL)
            network = copy.deepcopy(full.network)
            network.layer = LruLayer(method.balanced_truncation(network.layer.system, states))
            return replace(full, network=network)

        steps = self._steps // 2 if selective else self._steps
        trainer = LruTrainer(self._task, states, rate, seed, selective)
        compression, sizes, attempts = step_times.compression(name, trainer, steps), [], []
        for step in range(0 if name == UNTRAINED else steps):
            if step % _REPORT_EVERY == 0:
                yield Progress(message=f"Training “{label}”")
            sizes.append(trainer.states)
            if step + 1 in compression.schedule:
                attempts.append(trainer.states)
            compression.step(observe=lambda: None)
        return TrainedLru(trainer.network, sizes, attempts)
