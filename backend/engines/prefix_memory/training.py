"""The three methods on the same batches, each at its own rate."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from backend.core.models.language import Scorer
from backend.core.models.tuning import ClippedAdamW
from backend.core.stats import pairing
from backend.engines.prefix_memory.data import Task
from backend.engines.prefix_memory.spec import LORA, MEMORY, PREFIX
from backend.engines.prefix_memory.tuners import Lora, Memory, Prefix, Tuner

BATCH = 4
# Each is its method's best of three in tuning. The prefix's is the same from either start.
RATES = {MEMORY: 3e-3, PREFIX: 3e-2, LORA: 3e-3}


def prefix(scorer: Scorer, task: Task, length: int, start: str, seed: int) -> Prefix:
    """It starts as the keys and values of an instruction, or as peft's normal draws."""
    plain = Tuner(scorer.model)
    if start == "random":
        generator = torch.Generator().manual_seed(seed)
        return Prefix(
            scorer.model, torch.randn(length, *plain.prefix.shape[1:], generator=generator)
        )
    text = scorer.encode(f"Name the intent of each query: {', '.join(task.labels.words)}.\n")
    return Prefix(scorer.model, plain.after((text * length)[:length]))


def fresh(
    scorer: Scorer,
    task: Task,
    seed: int,
    length: int = 32,
    start: str = "text",
    feature: str = "elu",
) -> dict[str, Tuner]:
    """All three, untrained."""
    return {
        MEMORY: Memory(scorer.model, feature),
        PREFIX: prefix(scorer, task, length, start, seed),
        LORA: Lora(scorer.model, seed),
    }


def train(tuner: Tuner, task: Task, rate: float, steps: int, seed: int) -> Iterator[float]:
    """Each step's loss. The rate falls evenly to nothing."""
    optimiser = ClippedAdamW(tuner.weights, rate)
    for step, rows in zip(
        range(steps), pairing.batches(len(task.train), BATCH, seed), strict=False
    ):
        batch = [task.train[row] for row in rows]
        logits = task.labels.logits(tuner.states([example.prompt for example in batch]))
        loss = cross_entropy(logits, torch.tensor([e.label for e in batch], device=logits.device))
        optimiser.step(loss, 1 - step / steps)
        yield loss.item()


def right(states: Tensor, task: Task) -> float:
    """The share of the test examples whose final states give their label."""
    guesses = task.labels.logits(states).argmax(-1).cpu()
    return (
        (guesses == torch.tensor([example.label for example in task.test])).double().mean().item()
    )


@torch.no_grad()
def accuracy(tuner: Tuner, task: Task, past: Tensor | None = None) -> float:
    """On the test examples, each read after the `past`."""
    return right(tuner.states([example.prompt for example in task.test], past), task)
