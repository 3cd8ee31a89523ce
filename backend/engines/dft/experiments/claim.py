"""`dft.claim`: DFT against SFT on held-out answers, seed by seed."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.models import hub, language
from backend.core.models.tuning import FrozenBlocks
from backend.core.stats import pairing
from backend.engines.dft import data, paired_training
from backend.engines.dft.data import FineTuningTask
from backend.engines.dft.evaluation import LOW_TEMPERATURE, LOW_TEMPERATURE_SFT, accuracies
from backend.engines.dft.outputs import ClaimOutcome, DftAccuracies, DftScoreRow
from backend.engines.dft.paired_training import DftRecipe
from backend.engines.dft.spec import GSM8K_TEST, PAPER, DftClaimSettings

TRAINING_PROBLEMS, TEST_PROBLEMS = 160, 80  # of GSM8K, in the full run
WRONG_SUMS = 0.3  # their share, in the quick run
# SFT's and DFT's recipe at each size. Each learning rate was its method's best in tuning.
RECIPES = {
    "quick": (DftRecipe(3e-3, power=0), DftRecipe(1e-2, power=1)),
    "full": (DftRecipe(1e-2, power=0), DftRecipe(1e-3, power=1)),
}
_Run = dict[str, DftAccuracies]  # one seed's, by method


def _mean_row(name: str, test_set: str, seeds: list[DftAccuracies]) -> DftScoreRow:
    return DftScoreRow(
        method=name,
        set=test_set,
        token_top=float(np.mean([seed["token_top"] for seed in seeds])),
        token_sampled=float(np.mean([seed["token_sampled"] for seed in seeds])),
        answer_top=float(np.mean([seed["answer_top"] for seed in seeds])),
        answer_sampled=float(np.mean([seed["answer_sampled"] for seed in seeds])),
        cross_entropy=float(np.mean([seed["cross_entropy"] for seed in seeds])),
    )


def _outcome(runs: list[_Run], task: FineTuningTask) -> ClaimOutcome:
    test_set = next(iter(task.tests))
    means = {name: _mean_row(name, test_set, [run[name] for run in runs]) for name in runs[0]}
    scores = {
        name: [run[name]["token_top"] for run in runs] for name in ("DFT", "SFT", "Untrained")
    }
    claim, methods = pairing.compare(PAPER.claim.statement, scores, ["Untrained"])
    return Outcome(
        metrics={
            "effect": claim.effect,
            "dft": means["DFT"]["token_top"],
            "sft": means["SFT"]["token_top"],
            "untrained": means["Untrained"]["token_top"],
        },
        tables={"methods": methods, "scores": list(means.values())},
        claim=claim,
        notes=task.notes,
        data=[task.source],
    )


def run(settings: DftClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train both for each seed, which draws the adapters, the batches and any noisy sums."""
    full, steps = settings.size == "full", settings.length
    if full:
        datasets.path(GSM8K_TEST)  # if the data is missing, fail before the model is loaded
    scorer = yield from language.load(hub.SMOLLM2.name)
    frozen = FrozenBlocks(scorer.model, paired_training.ADAPTED_BLOCKS)
    seeds = pairing.seeds(settings.seed, settings.runs)
    gsm8k = data.gsm8k(scorer, TRAINING_PROBLEMS, TEST_PROBLEMS) if full else None
    runs: list[_Run] = []
    for done, seed in enumerate(seeds):
        task = gsm8k or data.sums_and_facts(scorer, WRONG_SUMS, facts=0, seed=seed, template="{}")
        held_out = next(iter(task.tests.values()))
        training = paired_training.train(frozen, task, RECIPES[settings.size], steps, seed)
        for step, (sft, dft) in enumerate(training):
            # GSM8K's test is the same for every seed, so the untrained model is scored on it once.
            if step == 0 and (done == 0 or not full):
                untrained = accuracies(sft, held_out)
            # A quick run also shows its first seed after one step.
            scored = step == steps or (step == 1 and done == 0 and not full)
            if scored:
                scores = {
                    "Untrained": untrained,
                    "SFT": accuracies(sft, held_out),
                    "DFT": accuracies(dft, held_out),
                }
                if step == steps:
                    scores[LOW_TEMPERATURE_SFT] = accuracies(sft, held_out, LOW_TEMPERATURE)
                runs[done:] = [scores]
            yield Progress(
                message=f"Seed {done + 1} of {len(seeds)}",
                fraction=(done + step / steps) / len(seeds),
                partial=_outcome(runs, task) if scored else None,
            )
    return _outcome(runs, task)
