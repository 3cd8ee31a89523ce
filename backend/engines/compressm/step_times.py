"""How long training takes: timed now, or added up from the times that ship with Paperplay."""

import functools
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel

from backend.core.data import labelled
from backend.engines.compressm import findings, method
from backend.engines.compressm.method import InTrainingCompression
from backend.engines.compressm.spec import PAPER, CompressmTrainSettings
from backend.engines.compressm.trainer import LEARNING_RATES, LruTrainer

FILE = PAPER.assets / "step-times.json"


class StepTimes(BaseModel):
    """Median milliseconds at each number of `states`: of a step in both forms, and a reduction."""

    step_times_format: Literal[1] = 1
    states: list[int]
    stepwise: list[float]
    convolution: list[float]
    reduction: list[float]

    def seconds(self, sizes: Sequence[int], attempts: Sequence[int], stepwise: bool) -> float:
        """Add up steps at these `sizes`, and attempts to reduce a layer of those."""
        steps = np.interp(sizes, self.states, self.stepwise if stepwise else self.convolution)
        return float(steps.sum() + np.interp(attempts, self.states, self.reduction).sum()) / 1000


@functools.cache
def shipped() -> StepTimes:
    """The times that `train.py` measured."""
    return StepTimes.model_validate_json(FILE.read_bytes())


def _median_milliseconds(work: Callable[[], object], repeats: int) -> float:
    """Time some work, after one warm-up that is not counted."""
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def of_step(states: int, stepwise: bool, repeats: int, seed: int = 0) -> float:
    """Time a whole training step, in milliseconds."""
    trainer = LruTrainer(labelled.digits(), states, 1e-3, seed, stepwise=stepwise)
    return _median_milliseconds(trainer.step, repeats)


def of_reduction(states: int, repeats: int) -> float:
    """Time an attempt that ends in a reduction, in milliseconds."""
    trainer = LruTrainer(labelled.digits(), states, 1e-3, 0)
    system = trainer.system

    def reduce() -> None:
        kept = method.rank(method.hankel_singular_values(system), findings.TOLERANCE)
        trainer.replace_system(method.balanced_truncation(system, kept))

    return _median_milliseconds(reduce, repeats)


def compression(name: str, trainer: LruTrainer, steps: int) -> InTrainingCompression:
    """A training as the claim check runs it. Only CompreSSM makes any attempt to reduce."""
    usual = CompressmTrainSettings()
    attempts = usual.cuts if name == findings.SHRUNK else 0
    return InTrainingCompression(trainer, steps, attempts, usual.until, findings.TOLERANCE)


def of_training(name: str, steps: int, seed: int) -> Iterator[tuple[float, int]]:
    """Train CompreSSM or the full model step by step. Yields the seconds so far, and the states."""
    states, rate = CompressmTrainSettings().states, LEARNING_RATES[name]
    trainer = LruTrainer(labelled.digits(), states, rate, seed, stepwise=True)
    shrinking, seconds = compression(name, trainer, steps), 0.0
    for _ in range(steps):
        start = time.perf_counter()
        shrinking.step(observe=lambda: None)
        seconds += time.perf_counter() - start
        yield seconds, trainer.states
