"""`align-sam.claim`: Align-SAM against the better of two SAMs under label noise, seed by seed."""

from typing import Final

import numpy as np
from torch import nn

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.core.data.labelled import Rows
from backend.core.stats import pairing
from backend.engines.align_sam import classifier
from backend.engines.align_sam.outputs import AlignSamRunRow, ClaimOutcome
from backend.engines.align_sam.spec import (
    ALIGN,
    PAPER,
    SAM,
    SGD,
    AlignSamClaimSettings,
    AlignSamTrainSettings,
)

CLEAN_SGD: Final = "SGD, clean labels"
TUNED_SAM: Final = "SAM, its best radius"
# Each radius was the best of seven or more on the validation digits.
BEST_ALIGN_RADIUS = 0.6
BEST_SAM_RADIUS = 1.0


def _accuracies(models: dict[str, nn.Sequential], test: Rows) -> AlignSamRunRow:
    return {
        ALIGN: labelled.accuracy(models[ALIGN], test),
        SAM: labelled.accuracy(models[SAM], test),
        SGD: labelled.accuracy(models[SGD], test),
        TUNED_SAM: labelled.accuracy(models[TUNED_SAM], test),
        CLEAN_SGD: labelled.accuracy(models[CLEAN_SGD], test),
    }


def _outcome(runs: list[AlignSamRunRow]) -> ClaimOutcome:
    scores = {
        ALIGN: [run[ALIGN] for run in runs],
        SAM: [run[SAM] for run in runs],
        SGD: [run[SGD] for run in runs],
        TUNED_SAM: [run[TUNED_SAM] for run in runs],
        CLEAN_SGD: [run[CLEAN_SGD] for run in runs],
    }
    means = {name: float(np.mean(values)) for name, values in scores.items()}
    better_sam, worse_sam = sorted((SAM, TUNED_SAM), key=lambda name: -means[name])
    ordered = {name: scores[name] for name in (ALIGN, better_sam, worse_sam, SGD, CLEAN_SGD)}
    claim, methods = pairing.compare(PAPER.claim.statement, ordered, [CLEAN_SGD])
    return Outcome(
        metrics={
            "effect": claim.effect,
            "align": means[ALIGN],
            "sam": means[SAM],
            "sgd": means[SGD],
            "tuned_sam": means[TUNED_SAM],
            "clean": means[CLEAN_SGD],
        },
        tables={"methods": methods, "runs": runs},
        claim=claim,
        notes=[f"The better baseline here is {better_sam}."],
        data=[labelled.DIGITS],
    )


def run(settings: AlignSamClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train five networks for each seed, which draws the wrong labels, weights and batches."""
    task, steps = labelled.digits(), settings.length
    seeds = pairing.seeds(settings.seed, settings.runs)
    runs: list[AlignSamRunRow] = []
    for done, seed in enumerate(seeds):
        noisy = AlignSamTrainSettings.model_construct(
            seed=seed, updates=steps, rho=BEST_ALIGN_RADIUS
        )
        plans = {
            ALIGN: (ALIGN, noisy),
            SAM: (SAM, noisy),
            SGD: (SGD, noisy),
            TUNED_SAM: (SAM, noisy.model_copy(update={"rho": BEST_SAM_RADIUS})),
            CLEAN_SGD: (SGD, noisy.model_copy(update={"noise": 0})),
        }
        models = {name: classifier.network(task, seed) for name in plans}
        trainings = []
        for name, (optimiser, plan) in plans.items():
            rows, _ = classifier.with_label_noise(task, plan)
            trainings.append(classifier.train(optimiser, models[name], rows, plan))
        for step, _updates in enumerate(zip(*trainings, strict=True), 1):
            # The first seed is also scored early, so that the page has something to draw.
            scored = step == steps or (step == 100 and done == 0)
            if scored:
                runs[done:] = [_accuracies(models, task.test)]
            if scored or step % 100 == 0:
                yield Progress(
                    message=f"Seed {done + 1} of {len(seeds)}",
                    fraction=(done + step / steps) / len(seeds),
                    partial=_outcome(runs) if scored else None,
                )
    return _outcome(runs)
