"""`hadola.claim`: compare HaDola with plain self-training, seed by seed."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.hadola import digits, reports, texts
from backend.engines.hadola.learners import SeedLearner
from backend.engines.hadola.outputs import ClaimOutcome, HadolaTestScores
from backend.engines.hadola.spec import (
    ALL,
    COMMONEST,
    METHODS,
    PAPER,
    HadolaClaimSettings,
    HadolaLoopSettings,
)
from backend.engines.hadola.votes import AnnotatedTask

REFERENCES = (ALL, COMMONEST)  # their scores do not depend on the seed
PAPERS_DRAW = 0.01  # the share of the pool that the paper draws in a round


def _final_scores(name: str, task: AnnotatedTask, settings: HadolaLoopSettings) -> HadolaTestScores:
    learner = SeedLearner(name, task, settings)
    for _ in learner.rounds():
        pass
    return reports.evaluate(task, learner.weights)


def _outcome(task: AnnotatedTask, runs: list[dict[str, HadolaTestScores]]) -> ClaimOutcome:
    accuracies = {name: [run[name]["accuracy"] for run in runs] for name in METHODS}
    claim, methods = pairing.compare(PAPER.claim.statement, accuracies, REFERENCES)
    means = {
        name: HadolaTestScores(
            accuracy=float(np.mean(accuracies[name])),
            kl=float(np.mean([run[name]["kl"] for run in runs])),
        )
        for name in runs[0]
    }
    return Outcome(
        metrics={"effect": claim.effect, **reports.method_metrics(means)},
        tables={"methods": methods, "runs": [reports.method_metrics(run) for run in runs]},
        claim=claim,
        notes=task.notes,
        data=[task.source],
    )


def run(settings: HadolaClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train every method on each seed, which draws the annotated 5% and the order of the rest."""
    yield Progress(message="Reading the votes")
    defaults = HadolaLoopSettings()
    if settings.size == "full":
        task, draw = texts.vqa(defaults.maybe), PAPERS_DRAW
    else:
        task, draw = digits.task(defaults.doubt, defaults.maybe), defaults.draw
    references = {name: _final_scores(name, task, defaults) for name in REFERENCES}
    seeds = pairing.seeds(settings.seed, settings.runs)
    runs = []
    for done, seed in enumerate(seeds, 1):
        loop = HadolaLoopSettings.model_construct(seed=seed, draw=draw)
        scores = {
            name: _final_scores(name, task, loop) for name in METHODS if name not in REFERENCES
        }
        runs.append(references | scores)
        outcome = _outcome(task, runs)
        message = f"Seed {done} of {len(seeds)}"
        yield Progress(message=message, fraction=done / len(seeds), partial=outcome)
    return outcome
