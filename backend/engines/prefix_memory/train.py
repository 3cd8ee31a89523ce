"""Rebuild the shipped weights: `python -m backend.engines.prefix_memory.train`.

For `prefix-memory.attention`, a memory and a prefix of each length are trained on eight
model-written requests of each intent.
"""

import torch
from safetensors.torch import save_file

from backend.core.contract.results import finish
from backend.core.models import hub, language
from backend.engines.prefix_memory import data, few_shot
from backend.engines.prefix_memory.spec import MEMORY, PAPER, PREFIX, PREFIX_LENGTHS
from backend.engines.prefix_memory.tuners import Gpt2MemoryTuner, Gpt2Tuner

SHOTS, STEPS, SEED = 8, 60, 0


def main() -> None:
    """Train and save the weights, and print each tuner's accuracy on the other requests."""
    scorer = finish(language.load(hub.DISTILGPT2.name))
    task = data.intents(scorer, SHOTS, SEED)
    tuners: dict[str, Gpt2Tuner] = {"memory": Gpt2MemoryTuner(scorer.model, "elu")}
    tuners |= {
        f"prefix-{n}": few_shot.new_prefix(scorer, task, n, "text", SEED) for n in PREFIX_LENGTHS
    }
    for name, tuner in tuners.items():
        rate = few_shot.LEARNING_RATES[MEMORY if name == "memory" else PREFIX]
        *_, loss = few_shot.train(tuner, task, rate, STEPS, SEED)
        print(f"{name}: loss {loss:.3f}, held-out accuracy {few_shot.accuracy(tuner, task):.2f}")
    weights = {name: torch.stack(t.weights).detach().cpu().half() for name, t in tuners.items()}
    save_file(weights, PAPER.assets / "trained.safetensors")


if __name__ == "__main__":
    main()
