"""The claim check: ReLIFT against RL alone, seed by seed, with SFT and SFT then RL beside them."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Record, Steps
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.relift import digits, race
from backend.engines.relift.spec import METHODS, PAPER, Check, Train

SAMPLES = 8
GLIMPSE = 8  # the first seed is also shown after this many iterations


def _outcome(runs: list[dict[str, Record]]) -> Outcome:
    found = {name: [run[name] for run in runs] for name in runs[0]}
    accuracy = {name: [row["accuracy"] for row in rows] for name, rows in found.items()}
    claim, methods = pairing.compare(PAPER.claim.statement, accuracy, ["Untrained"])
    return Outcome(
        metrics={"effect": claim.effect},
        tables={
            "methods": methods,
            "scores": [
                {"method": name} | {key: np.mean([row[key] for row in rows]) for key in rows[0]}
                for name, rows in found.items()
            ],
        },
        claim=claim,
        data=[digits.SOURCE],
    )


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """A seed sets the questions, the held-out ones too, and every sample."""
    runs: list[dict[str, Record]] = []
    seeds = pairing.seeds(settings.seed, settings.runs)
    for done, seed in enumerate(seeds):
        recipe = Train.model_construct(seed=seed, iterations=settings.length)
        test = race.exam(recipe.unseen, seed)
        untrained = {"Untrained": test.scores(digits.load(), SAMPLES) | {"demonstrations": 0}}
        for iteration, learners, _ in race.train(recipe):
            if checked := iteration == settings.length or (not done and iteration == GLIMPSE):
                scores = {
                    METHODS[name]: test.scores(one.model, SAMPLES)
                    | {"demonstrations": one.demonstrations}
                    for name, one in learners.items()
                }
                runs[done:] = [scores | untrained]
            yield Progress(
                message=f"Seed {done + 1} of {len(seeds)}",
                fraction=(done + iteration / settings.length) / len(seeds),
                partial=_outcome(runs) if checked else None,
            )
    return _outcome(runs)
