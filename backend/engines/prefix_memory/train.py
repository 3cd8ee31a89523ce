"""Build this engine's assets: `python -m backend.engines.prefix_memory.train [weights|tuning]`.

The weights are for `prefix-memory.attention`: a memory and a prefix of each length, trained on
eight model-written requests of each intent. The tuning chooses the learning rates on SmolLM2, and
needs Banking77.
"""

import argparse
import functools

import torch
from safetensors.torch import save_file

from backend.core.contract.results import finish
from backend.core.models import hub, language
from backend.core.stats import grid_search
from backend.engines.prefix_memory import comparison, data, few_shot
from backend.engines.prefix_memory.findings import LORA, MEMORY, PREFIX, RANDOM_PREFIX, UNTRAINED
from backend.engines.prefix_memory.spec import (
    PAPER,
    PREFIX_LENGTHS,
    TUNING,
    PrefixMemoryClaimSettings,
)
from backend.engines.prefix_memory.tuners import MemoryTuner, Tuner

PILOT = comparison.on_draws(range(3), comparison.TESTED)
LEARNING_RATES = {
    MEMORY: (3e-5, 1e-4, 3e-4, 1e-3, 3e-3),
    PREFIX: (3e-3, 1e-2, 3e-2, 0.1, 0.3),
    RANDOM_PREFIX: (1e-2, 3e-2, 0.1, 0.3, 1),
    LORA: (3e-4, 1e-3, 3e-3, 1e-2, 3e-2),
}
SHOTS, STEPS, SEED = 8, 60, 0


def train_weights() -> None:
    """Train and save the weights, and print each tuner's accuracy on the other requests."""
    scorer = finish(language.load(hub.DISTILGPT2.name))
    task = data.intents(scorer, SHOTS, SEED)
    tuners: dict[str, Tuner] = {"memory": MemoryTuner(scorer.model, "elu")}
    tuners |= {
        f"prefix-{n}": few_shot.new_prefix(scorer, task, n, "text", SEED) for n in PREFIX_LENGTHS
    }
    for name, tuner in tuners.items():
        rate = few_shot.learning_rate(hub.DISTILGPT2.name, MEMORY if name == "memory" else PREFIX)
        *_, loss = few_shot.train(tuner, task, rate, STEPS, SEED, few_shot.PLAIN)
        print(f"{name}: loss {loss:.3f}, held-out accuracy {few_shot.accuracy(tuner, task):.2f}")
    weights = {name: torch.stack(t.weights).detach().cpu().half() for name, t in tuners.items()}
    save_file(weights, PAPER.assets / "trained.safetensors")


def pilot_methods() -> comparison.HintedMethods:
    """The full claim check's methods, tested on requests of Banking77's training file."""
    scorer = finish(language.load(hub.SMOLLM2.name))
    draw = functools.partial(comparison.banking_task, scorer, tuning=True)
    return comparison.HintedMethods(scorer, draw, PrefixMemoryClaimSettings(size="full").length, {})


def tune() -> None:
    """Give each method equal trials, on draws and requests that are never reported."""
    grids = {name: {few_shot.RATE: rates} for name, rates in LEARNING_RATES.items()}
    grid_search.tune(pilot_methods().measures, {**grids, UNTRAINED: {}}, PILOT, TUNING)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m backend.engines.prefix_memory.train")
    jobs = {"weights": train_weights, "tuning": tune}
    parser.add_argument("what", choices=jobs, nargs="?", default="weights")
    jobs[parser.parse_args().what]()
