"""The claim check: DFT against SFT on held-out answers, seed by seed."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Record, Steps
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.models import hub, language
from backend.core.models.tuning import FrozenBlocks
from backend.core.stats import pairing
from backend.engines.dft import data, training
from backend.engines.dft.spec import GSM8K_TEST, PAPER, Check
from backend.engines.dft.training import Recipe

PROBLEMS, TESTED, NOISE = 160, 80, 0.3
RATES = {"quick": (3e-3, 1e-2), "full": (1e-2, 1e-3)}  # SFT's and DFT's, each its best in tuning


def _outcome(runs: list[dict[str, Record]], task: data.Task) -> Outcome:
    found = {name: [run[name] for run in runs] for name in runs[0]}
    accuracy = {
        name: [row["token_top"] for row in found[name]] for name in ("DFT", "SFT", "Untrained")
    }
    claim, methods = pairing.compare(PAPER.claim.statement, accuracy, ["Untrained"])
    return Outcome(
        metrics={"effect": claim.effect} | {n.lower(): np.mean(v) for n, v in accuracy.items()},
        tables={
            "methods": methods,
            "scores": [
                {"method": name, "set": next(iter(task.tests))}
                | {key: np.mean([row[key] for row in rows]) for key in rows[0]}
                for name, rows in found.items()
            ],
        },
        claim=claim,
        notes=task.notes,
        data=[task.source],
    )


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """A seed sets the adapters' start and the batches; for sums, the split and the noise too."""
    if full := settings.size == "full":
        datasets.path(GSM8K_TEST)
    scorer = yield from language.load(hub.SMOLLM2.name)
    frozen, seeds = (
        FrozenBlocks(scorer.model, training.TOP),
        pairing.seeds(settings.seed, settings.runs),
    )
    problems = data.gsm8k(scorer, PROBLEMS, TESTED) if full else None
    recipes = [Recipe(power, rate) for power, rate in enumerate(RATES[settings.size])]
    runs: list[dict[str, Record]] = []
    for done, seed in enumerate(seeds):
        task = problems or data.sums_and_facts(scorer, NOISE, 0, seed, frame="{}")
        held = next(iter(task.tests.values()))
        for step, (sft, dft) in enumerate(
            training.train(frozen, task, recipes, settings.length, seed)
        ):
            if not step and not (full and done):
                untrained = training.scores(sft, held)
            # A quick run also shows its first seed after one step.
            if checked := step == settings.length or (step == 1 and not (done or full)):
                scores = {"Untrained": untrained, "SFT": training.scores(sft, held)}
                scores["DFT"] = training.scores(dft, held)
                if step == settings.length:
                    scores[training.COOLED] = training.scores(sft, held, training.COOL)
                runs[done:] = [scores]
            yield Progress(
                message=f"Seed {done + 1} of {len(seeds)}",
                fraction=(done + step / settings.length) / len(seeds),
                partial=_outcome(runs, task) if checked else None,
            )
    return _outcome(runs, task)
