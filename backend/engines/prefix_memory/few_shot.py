"""Training and testing the three methods on a few-shot task, each at its own learning rate."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from backend.core.models.language import Scorer
from backend.core.stats import pairing
from backend.engines.prefix_memory import method
from backend.engines.prefix_memory.data import IntentTask
from backend.engines.prefix_memory.spec import LORA, MEMORY, PREFIX, RANDOM_PREFIX, MethodName
from backend.engines.prefix_memory.tuners import (
    Gpt2LoraTuner,
    Gpt2MemoryTuner,
    Gpt2PrefixTuner,
    Gpt2Tuner,
)

BATCH_SIZE = 4
# Each rate was its method's best of three in tuning.
LEARNING_RATES: dict[MethodName, float] = {
    MEMORY: 3e-3,
    PREFIX: 3e-2,
    RANDOM_PREFIX: 3e-2,
    LORA: 3e-3,
}


def new_prefix(
    scorer: Scorer, task: IntentTask, length: int, start: str, seed: int
) -> Gpt2PrefixTuner:
    """A prefix that starts as the keys and values of an instruction, or as peft's normal draws."""
    untrained = Gpt2Tuner(scorer.model)
    if start == "random":
        generator = torch.Generator().manual_seed(seed)
        past = torch.randn(length, *untrained.prefix.shape[1:], generator=generator)
    else:
        text = scorer.encode(f"Name the intent of each query: {', '.join(task.labels.words)}.\n")
        past = untrained.past_of((text * length)[:length])  # the text is repeated to fill it
    return Gpt2PrefixTuner(scorer.model, past)


def new_tuners(
    scorer: Scorer,
    task: IntentTask,
    seed: int,
    prefix_length: int = 32,
    prefix_start: str = "text",
    feature: str = "elu",
) -> dict[MethodName, Gpt2Tuner]:
    """A memory, a prefix and a LoRA, all untrained."""
    return {
        MEMORY: Gpt2MemoryTuner(scorer.model, feature),
        PREFIX: new_prefix(scorer, task, prefix_length, prefix_start, seed),
        LORA: Gpt2LoraTuner(scorer.model, seed),
    }


def train(
    tuner: Gpt2Tuner, task: IntentTask, learning_rate: float, steps: int, seed: int
) -> Iterator[float]:
    """Train on the labels' cross-entropy, yielding each step's loss. The seed sets the batches."""

    def task_loss(indices: NDArray[np.intp]) -> Tensor:
        batch = [task.train[i] for i in indices]
        logits = task.labels.logits(tuner.states([example.prompt for example in batch]))
        labels = torch.tensor([example.label for example in batch], device=logits.device)
        return cross_entropy(logits, labels)

    batches = pairing.batches(len(task.train), BATCH_SIZE, seed)
    return method.train(tuner.weights, task_loss, batches, learning_rate, steps)


def accuracy_of_states(states: Tensor, task: IntentTask) -> float:
    """The share of the test examples whose final states give their label."""
    predictions = task.labels.logits(states).argmax(-1).cpu()
    labels = torch.tensor([example.label for example in task.test])
    return (predictions == labels).double().mean().item()


@torch.no_grad()
def accuracy(tuner: Gpt2Tuner, task: IntentTask, past: Tensor | None = None) -> float:
    """The accuracy on the test examples, each read after the `past`."""
    return accuracy_of_states(tuner.states([example.prompt for example in task.test], past), task)
