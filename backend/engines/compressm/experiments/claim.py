"""`compressm.claim`: compare shrinking during training with starting small, seed by seed."""

from typing import NamedTuple

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.core.stats import pairing
from backend.engines.compressm.comparison import SizeComparison, accuracy_metrics
from backend.engines.compressm.outputs import (
    ClaimOutcome,
    CompressmSeedAccuracies,
    CompressmSeedRow,
)
from backend.engines.compressm.spec import (
    AFTER,
    FULL,
    METHODS,
    PAPER,
    SHRUNK,
    SMALL,
    CompressmClaimSettings,
    CompressmTrainSettings,
)


class _SizesOnOneSeed(NamedTuple):
    """One seed's test accuracies by method, and CompreSSM's final number of states."""

    accuracies: dict[str, float]
    states: int

    def row(self) -> CompressmSeedRow:
        """Give the seed's row of the table `runs`."""
        columns: CompressmSeedAccuracies = {
            "CompreSSM": self.accuracies[SHRUNK],
            "Small from the start": self.accuracies[SMALL],
        }
        if FULL in self.accuracies:
            columns["Full size"] = self.accuracies[FULL]
        if AFTER in self.accuracies:
            columns["Cut afterwards"] = self.accuracies[AFTER]
        return {**columns, "states": self.states}


def _outcome(runs: list[_SizesOnOneSeed]) -> ClaimOutcome:
    scored_methods = [name for name in METHODS if name in runs[0].accuracies]
    scores = {name: [run.accuracies[name] for run in runs] for name in scored_methods}
    claim, methods = pairing.compare(PAPER.claim.statement, scores, [FULL])
    means = {name: float(np.mean(values)) for name, values in scores.items()}
    return Outcome(
        metrics={
            "effect": claim.effect,
            **accuracy_metrics(means),
            "states": float(np.mean([run.states for run in runs])),
        },
        tables={"methods": methods, "runs": [run.row() for run in runs]},
        claim=claim,
        data=[labelled.DIGITS],
    )


def run(settings: CompressmClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train every method on each seed, which draws the first weights, batches and dropout."""
    seeds = pairing.seeds(settings.seed, settings.runs)
    runs: list[_SizesOnOneSeed] = []
    for done, seed in enumerate(seeds):
        train_settings = CompressmTrainSettings.model_construct(seed=seed, steps=settings.length)
        comparison = SizeComparison(labelled.digits(), train_settings)
        trainers = comparison.trainers
        for share in comparison.train():
            # The first seed is reported as it trains, at the step that the small model has reached.
            # Later seeds are reported once they are finished.
            step = trainers[SMALL].steps_done if SMALL in trainers else 0
            partial = None
            if AFTER in comparison.networks or (done == 0 and step > 0):
                runs[done:] = [
                    _SizesOnOneSeed(comparison.accuracies(step), trainers[SHRUNK].states)
                ]
                partial = _outcome(runs)
            message = f"Seed {done + 1} of {len(seeds)}"
            yield Progress(message=message, fraction=(done + share) / len(seeds), partial=partial)
    return _outcome(runs)
