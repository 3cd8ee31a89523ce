"""Rebuilds the instant view's weights: `python -m backend.engines.prefix_memory.train`.

A memory and a prefix of each length learn eight of each of our model-written intents.
"""

import torch
from safetensors.torch import save_file

from backend.core.contract.results import finish
from backend.core.models import hub, language
from backend.engines.prefix_memory import data, training
from backend.engines.prefix_memory.spec import MEMORY, PAPER, PREFIX, PREFIXES
from backend.engines.prefix_memory.tuners import Memory, Tuner

SHOTS, STEPS, SEED = 8, 60, 0


def main() -> None:
    """Train, and print each one's accuracy on the other requests."""
    scorer = finish(language.load(hub.DISTILGPT2.name))
    task = data.intents(scorer, SHOTS, SEED)
    tuners: dict[str, Tuner] = {"memory": Memory(scorer.model, "elu")}
    tuners |= {f"prefix-{n}": training.prefix(scorer, task, n, "text", SEED) for n in PREFIXES}
    for name, tuner in tuners.items():
        rate = training.RATES[MEMORY if name == "memory" else PREFIX]
        *_, loss = training.train(tuner, task, rate, STEPS, SEED)
        print(f"{name}: loss {loss:.3f}, held-out accuracy {training.accuracy(tuner, task):.2f}")
    weights = {name: torch.stack(t.weights).detach().cpu().half() for name, t in tuners.items()}
    save_file(weights, PAPER.assets / "trained.safetensors")


if __name__ == "__main__":
    main()
