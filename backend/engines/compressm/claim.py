"""The claim check: shrinking against starting small, seed by seed."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.core.stats import pairing
from backend.engines.compressm.spec import AFTER, FULL, KEYS, PAPER, SHRUNK, SMALL, Check, Train
from backend.engines.compressm.training import Study


def _outcome(runs: list[dict[str, float]]) -> Outcome:
    scores = {name: [run[name] for run in runs] for name in KEYS if name in runs[0]}
    claim, methods = pairing.compare(PAPER.claim.statement, scores, [FULL])
    means = {KEYS.get(name, name): np.mean([run[name] for run in runs]) for name in runs[0]}
    return Outcome(
        metrics={"effect": claim.effect} | means,
        tables={"methods": methods, "runs": runs},
        claim=claim,
        data=[labelled.DIGITS],
    )


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """A seed draws the first weights, the batches and the dropout."""
    runs: list[dict[str, float]] = []
    for done, seed in enumerate(seeds := pairing.seeds(settings.seed, settings.runs)):
        study = Study(labelled.digits(), Train.model_construct(seed=seed, steps=settings.length))
        for share in study.go():
            even = study.runs[SMALL].done if SMALL in study.runs else 0
            if shown := AFTER in study.networks or (even and not done):
                runs[done:] = [study.scores(even) | {"states": study.runs[SHRUNK].states}]
            yield Progress(
                message=f"Seed {done + 1} of {len(seeds)}",
                fraction=(done + share) / len(seeds),
                partial=_outcome(runs) if shown else None,
            )
    return _outcome(runs)
