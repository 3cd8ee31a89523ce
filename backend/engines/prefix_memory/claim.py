"""The claim check: PrefixMemory against prefix tuning on few-shot accuracy, seed by seed."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.models import hub, language
from backend.core.stats import pairing
from backend.engines.prefix_memory import data, training
from backend.engines.prefix_memory.spec import (
    BANKING_TEST,
    LORA,
    MEMORY,
    PAPER,
    PREFIX,
    UNTRAINED,
    Check,
)
from backend.engines.prefix_memory.tuners import Tuner

SHOTS, TESTED = 4, 96
RANDOM = "Prefix, random start"


def _outcome(runs: list[dict[str, float]], task: data.Task) -> Outcome:
    scores = {name: [run[name] for run in runs] for name in runs[0]}
    claim, methods = pairing.compare(PAPER.claim.statement, scores, [UNTRAINED])
    means = {
        key: np.mean(scores[n])
        for key, n in (("memory", MEMORY), ("prefix", PREFIX), ("lora", LORA))
        if n in scores
    }
    return Outcome(
        metrics={"effect": claim.effect, "chance": 1 / len(task.labels.names)} | means,
        tables={"methods": methods, "runs": runs},
        claim=claim,
        notes=task.notes[-1:],
        data=[task.source],
    )


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """A seed draws the examples and the batches; for Banking77, the eight intents too."""
    if full := settings.size == "full":
        datasets.path(BANKING_TEST)
    scorer = yield from language.load(hub.DISTILGPT2.name)
    seeds, steps = pairing.seeds(settings.seed, settings.runs), settings.length
    rates = training.RATES | {RANDOM: training.RATES[PREFIX]}
    runs: list[dict[str, float]] = []
    for done, seed in enumerate(seeds):
        task = (
            data.banking(scorer, SHOTS, seed, TESTED) if full else data.intents(scorer, 2, seed, 18)
        )
        tuners = training.fresh(scorer, task, seed)
        if full:
            tuners[RANDOM] = training.prefix(scorer, task, 32, "random", seed)
        going = [training.train(t, task, rates[name], steps, seed) for name, t in tuners.items()]
        for step, _ in enumerate(zip(*going, strict=True), 1):
            if step == steps:
                models = tuners | {UNTRAINED: Tuner(scorer.model)}
                runs[done:] = [{name: training.accuracy(t, task) for name, t in models.items()}]
            elif early := step == 1 and not (done or full):  # something to look at meanwhile
                runs = [{name: training.accuracy(tuners[name], task) for name in (MEMORY, PREFIX)}]
            yield Progress(
                message=f"Seed {done + 1} of {len(seeds)}",
                fraction=(done + step / steps) / len(seeds),
                partial=_outcome(runs, task) if step == steps or early else None,
            )
    return _outcome(runs, task)
