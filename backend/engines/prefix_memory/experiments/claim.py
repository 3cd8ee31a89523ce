"""`prefix-memory.claim`: PrefixMemory against prefix tuning on few-shot accuracy, seed by seed."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.models import hub, language
from backend.core.stats import pairing
from backend.engines.prefix_memory import data, few_shot
from backend.engines.prefix_memory.data import IntentTask
from backend.engines.prefix_memory.outputs import (
    ClaimOutcome,
    PrefixMemoryClaimMetrics,
    PrefixMemorySeedRow,
)
from backend.engines.prefix_memory.spec import (
    BANKING_TEST,
    LORA,
    MEMORY,
    PAPER,
    PREFIX,
    RANDOM_PREFIX,
    UNTRAINED,
    MethodName,
    PrefixMemoryClaimSettings,
)
from backend.engines.prefix_memory.tuners import Gpt2Tuner

_ORDER: tuple[MethodName, ...] = (MEMORY, PREFIX, LORA, RANDOM_PREFIX, UNTRAINED)


def _test(tuners: dict[MethodName, Gpt2Tuner], task: IntentTask) -> PrefixMemorySeedRow:
    row: PrefixMemorySeedRow = {}
    for name, tuner in tuners.items():
        row[name] = few_shot.accuracy(tuner, task)
    return row


def _outcome(runs: list[PrefixMemorySeedRow], task: IntentTask) -> ClaimOutcome:
    scores: dict[str, list[float]] = {
        name: [run[name] for run in runs] for name in _ORDER if name in runs[0]
    }
    claim, methods = pairing.compare(PAPER.claim.statement, scores, [UNTRAINED])
    metrics: PrefixMemoryClaimMetrics = {
        "effect": claim.effect,
        "chance": 1 / len(task.labels.names),
        "memory": float(np.mean(scores[MEMORY])),
        "prefix": float(np.mean(scores[PREFIX])),
    }
    if LORA in scores:
        metrics["lora"] = float(np.mean(scores[LORA]))
    return Outcome(
        metrics=metrics,
        tables={"methods": methods, "runs": runs},
        claim=claim,
        notes=task.notes[-1:],
        data=[task.source],
    )


def run(settings: PrefixMemoryClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train on each seed, which draws the examples and batches, and Banking77's eight intents."""
    full = settings.size == "full"
    if full:
        datasets.path(BANKING_TEST)  # report missing data before the model is downloaded
    scorer = yield from language.load(hub.DISTILGPT2.name)
    seeds, steps = pairing.seeds(settings.seed, settings.runs), settings.length
    runs: list[PrefixMemorySeedRow] = []
    for done, seed in enumerate(seeds):
        if full:
            task = data.banking(scorer, shots=4, seed=seed, tested=96)
        else:
            task = data.intents(scorer, shots=2, seed=seed, tested=18)
        tuners = few_shot.new_tuners(scorer, task, seed)
        if full:
            tuners[RANDOM_PREFIX] = few_shot.new_prefix(scorer, task, 32, "random", seed)
        trainings = [
            few_shot.train(tuner, task, few_shot.LEARNING_RATES[name], steps, seed)
            for name, tuner in tuners.items()
        ]
        for step, _ in enumerate(zip(*trainings, strict=True), 1):
            partial = None
            if step == steps:
                runs.append(_test({**tuners, UNTRAINED: Gpt2Tuner(scorer.model)}, task))
                partial = _outcome(runs, task)
            elif step == 1 and done == 0 and not full:  # a first picture while the seed trains
                preview = _test({MEMORY: tuners[MEMORY], PREFIX: tuners[PREFIX]}, task)
                partial = _outcome([preview], task)
            yield Progress(
                message=f"Seed {done + 1} of {len(seeds)}",
                fraction=(done + step / steps) / len(seeds),
                partial=partial,
            )
    return _outcome(runs, task)
