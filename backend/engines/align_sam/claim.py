"""The claim check: Align-SAM against the better of two SAMs under label noise, seed by seed."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.core.stats import pairing
from backend.engines.align_sam import training
from backend.engines.align_sam.spec import ALIGN, KEYS, PAPER, SAM, SGD, Check, Train

CLEAN, TUNED = "SGD, clean labels", "SAM, its best radius"
RHO, BEST = (
    0.6,
    1.0,
)  # Align-SAM's and SAM's: each the best of seven or more on the validation digits
_KEYS = KEYS | {CLEAN: "clean", TUNED: "tuned_sam"}


def _outcome(runs: list[dict[str, float]]) -> Outcome:
    means = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
    rivals = sorted((SAM, TUNED), key=lambda name: -means[name])
    scores = {name: [run[name] for run in runs] for name in (ALIGN, *rivals, SGD, CLEAN)}
    claim, methods = pairing.compare(PAPER.claim.statement, scores, [CLEAN])
    return Outcome(
        metrics={"effect": claim.effect} | {_KEYS[n]: mean for n, mean in means.items()},
        tables={"methods": methods, "runs": runs},
        claim=claim,
        notes=[f"The better baseline here is {rivals[0]}."],
        data=[labelled.DIGITS],
    )


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """A seed draws the wrong labels, the first weights and the batches."""
    task, steps, runs = labelled.digits(), settings.length, list[dict[str, float]]()
    for done, seed in enumerate(seeds := pairing.seeds(settings.seed, settings.runs)):
        noisy = Train.model_construct(seed=seed, updates=steps, rho=RHO)
        plans = {name: (name, noisy) for name in (ALIGN, SAM, SGD)}
        plans[TUNED] = (SAM, noisy.model_copy(update={"rho": BEST}))
        plans[CLEAN] = (SGD, noisy.model_copy(update={"noise": 0}))
        models = {name: training.network(task, seed) for name in plans}
        going = [
            training.train(kind, models[name], training.spoiled(task, plan)[0], plan)
            for name, (kind, plan) in plans.items()
        ]
        for step, _ in enumerate(zip(*going, strict=True), 1):
            if shown := step == steps or (step == 100 and not done):
                runs[done:] = [{n: labelled.accuracy(m, task.test) for n, m in models.items()}]
            if shown or step % 100 == 0:
                yield Progress(
                    message=f"Seed {done + 1} of {len(seeds)}",
                    fraction=(done + step / steps) / len(seeds),
                    partial=_outcome(runs) if shown else None,
                )
    return _outcome(runs)
