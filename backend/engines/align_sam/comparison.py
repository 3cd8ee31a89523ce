"""The claim check's scorer. An item is a held-out digit: those for tuning, and then the test's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Progress, Steps
from backend.core.data import labelled
from backend.core.stats.design import Design, mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Options, ScoreRequest
from backend.engines.align_sam import classifier, findings, probes
from backend.engines.align_sam.findings import ALIGN, SGD
from backend.engines.align_sam.spec import SAM, AlignSamTrainSettings

Measures = NDArray[np.float64]  # (digits, 2)
RIGHT, AGREEMENT = range(2)  # a digit's measures; the second is the whole run's
# Align-SAM is tuned by λρ, since its best radius falls as its weight λ rises.
RADIUS, MAIN_RADIUS, WEIGHT = "ρ", "λρ", "λ"
PAPERS_WEIGHT, PAPERS_RADIUS = 2.0, 0.1
NOISE, SCARCE_SHARE, PROBES = 0.4, 0.25, 10


@dataclass(frozen=True)
class OptimiserRun:
    """An optimiser with its radius ρ and weight λ, and the labels that it learns."""

    optimiser: str
    rho: float = 0
    weight: float = PAPERS_WEIGHT
    noise: float = NOISE
    share: float = 1


def on_digits(seeds: Sequence[int], tuning: bool = False) -> Design:
    """The design that judges accuracy. A seed draws the wrong labels, weights and batches."""
    return Design(seeds=seeds, items=labelled.digits().held_out(tuning), metric=mean_of(RIGHT))


def push_length(rho: float, weight: float, cosine: float) -> float:
    """The length of Align-SAM's perturbation, when its two gradients have this cosine."""
    return rho * math.sqrt(max(weight**2 + 1 - 2 * weight * cosine, 0))


def papers_radius(tuning: GridSearch) -> float:
    """Align-SAM's best radius among its trials with the paper's λ."""
    trials = [t for t in tuning.trials if t.method == ALIGN and t.options[WEIGHT] == PAPERS_WEIGHT]
    return max(trials, key=lambda trial: trial.value).options[MAIN_RADIUS] / PAPERS_WEIGHT


class OptimiserComparison:
    """Trains any of the methods for `steps`. Those that borrow a radius need the `tuning`."""

    def __init__(self, steps: int, tuning: GridSearch | None = None) -> None:
        self._steps, self._tuning = steps, tuning
        self._measured: dict[tuple[OptimiserRun, int, int], Measures] = {}

    def measures(self, request: ScoreRequest) -> Steps[Measures]:
        """For each digit, whether it is classified rightly, and the run's mean agreement."""
        run = yield from self._run(request.method, request.seed, request.options)
        steps = 0 if request.method == findings.UNTRAINED else self._steps
        return (yield from self._train(run, request.seed, steps))[list(request.items)]

    def _run(self, name: str, seed: int, options: Options) -> Steps[OptimiserRun]:
        if name in (findings.PAPERS_ALIGN, findings.SAME_RADIUS, findings.SAME_PUSH):
            assert self._tuning
            run = OptimiserRun(ALIGN, papers_radius(self._tuning))
            if name == findings.SAME_PUSH:
                cosine = (yield from self._train(run, seed, self._steps))[0, AGREEMENT]
                return OptimiserRun(SAM, push_length(run.rho, run.weight, cosine))
            return run if name == findings.PAPERS_ALIGN else replace(run, optimiser=SAM)
        if name == findings.SCARCE_SAME_RADIUS:
            assert self._tuning
            options = self._tuning.options(findings.SCARCE_ALIGN)
            options = {RADIUS: options[MAIN_RADIUS] / options[WEIGHT]}
        if WEIGHT in options:
            run = OptimiserRun(ALIGN, options[MAIN_RADIUS] / options[WEIGHT], options[WEIGHT])
        elif RADIUS in options:
            run = OptimiserRun(SAM, options[RADIUS])
        else:
            run = _UNTUNED.get(name, OptimiserRun(SGD))
        return replace(run, noise=0, share=SCARCE_SHARE) if name in _ON_FEW_DIGITS else run

    def _train(self, run: OptimiserRun, seed: int, steps: int) -> Steps[Measures]:
        if (run, seed, steps) in self._measured:
            return self._measured[run, seed, steps]
        # These are not validated, because a claim's seeds and radii may lie beyond a visitor's.
        settings = AlignSamTrainSettings.model_construct(
            seed=seed,
            updates=steps,
            rho=run.rho,
            weight=run.weight,
            noise=run.noise,
            share=run.share,
        )
        task, cosines = labelled.digits(), []
        rows, _ = classifier.with_label_noise(task, settings)
        model = classifier.network(task, seed)
        for step, _update in enumerate(classifier.train(run.optimiser, model, rows, settings), 1):
            if step % max(steps // PROBES, 4) == 0:
                cosines.append(probes.agreement(model, rows, settings.auxiliary))
                yield Progress(message=f"Training with {run.optimiser}")
        agreement = np.mean(cosines or [probes.agreement(model, rows, settings.auxiliary)])
        right = task.right(model)
        self._measured[run, seed, steps] = np.column_stack([right, np.full(len(right), agreement)])
        return self._measured[run, seed, steps]


_UNTUNED = {
    findings.CLEAN_SGD: OptimiserRun(SGD, noise=0),
    findings.GENTLE_ALIGN: OptimiserRun(ALIGN, PAPERS_RADIUS),
    findings.GENTLE_SAM: OptimiserRun(SAM, PAPERS_RADIUS),
}
_ON_FEW_DIGITS = (
    findings.SCARCE_ALIGN,
    findings.SCARCE_SAM,
    findings.SCARCE_SGD,
    findings.SCARCE_SAME_RADIUS,
)
