"""`relift.claim`: ReLIFT against RL alone, seed by seed, with SFT and SFT then RL beside them."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.relift import digit_training, digits, evaluation
from backend.engines.relift.outputs import ClaimOutcome, ReliftClaimScoreRow, ReliftCurveRow
from backend.engines.relift.spec import METHODS, PAPER, ReliftClaimSettings, ReliftTrainSettings

TEST_SAMPLES = 8  # for each held-out question
PREVIEW_ITERATION = 8  # the first seed is also scored here, so that the page has something to draw


def _mean(values: list[float | None]) -> float:
    """Return the mean over seeds, which is NaN if a tier was empty for any of them."""
    return float(np.array(values, dtype=float).mean())


def _mean_row(rows: list[ReliftCurveRow]) -> ReliftClaimScoreRow:
    return ReliftClaimScoreRow(
        method=rows[0]["method"],
        accuracy=_mean([row["accuracy"] for row in rows]),
        easy=_mean([row["easy"] for row in rows]),
        medium=_mean([row["medium"] for row in rows]),
        hard=_mean([row["hard"] for row in rows]),
        hardest=_mean([row["hardest"] for row in rows]),
        demonstrations=_mean([row["demonstrations"] for row in rows]),
    )


def _outcome(runs: list[list[ReliftCurveRow]]) -> ClaimOutcome:
    """Compare the methods. Each run has one seed's row for each method, ReLIFT and RL first."""
    by_method = [list(rows) for rows in zip(*runs, strict=True)]
    scores = {rows[0]["method"]: [row["accuracy"] for row in rows] for rows in by_method}
    claim, methods = pairing.compare(PAPER.claim.statement, scores, ["Untrained"])
    return Outcome(
        metrics={"effect": claim.effect},
        tables={"methods": methods, "scores": [_mean_row(rows) for rows in by_method]},
        claim=claim,
        data=[digits.SOURCE],
    )


def run(settings: ReliftClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train every method for each seed, which draws all the questions and every sample."""
    runs: list[list[ReliftCurveRow]] = []
    seeds = pairing.seeds(settings.seed, settings.runs)
    for done, seed in enumerate(seeds):
        training = ReliftTrainSettings.model_construct(seed=seed, iterations=settings.length)
        test_set = digit_training.held_out_set(training.unseen, seed)
        accuracies = test_set.accuracies(digits.load(), TEST_SAMPLES)
        untrained = evaluation.curve_row("Untrained", 0, 0, accuracies)
        for iteration, learners, _ in digit_training.train(training):
            scored = iteration == settings.length or (done == 0 and iteration == PREVIEW_ITERATION)
            if scored:
                rows = []
                for name, learner in learners.items():
                    accuracies = test_set.accuracies(learner.model, TEST_SAMPLES)
                    used = learner.demonstrations
                    rows.append(evaluation.curve_row(METHODS[name], iteration, used, accuracies))
                runs[done:] = [[*rows, untrained]]
            yield Progress(
                message=f"Seed {done + 1} of {len(seeds)}",
                fraction=(done + iteration / settings.length) / len(seeds),
                partial=_outcome(runs) if scored else None,
            )
    return _outcome(runs)
