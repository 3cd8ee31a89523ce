"""Training and testing the three methods on a few-shot task, each at its own learning rate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from backend.core.models import hub
from backend.core.models.language import Scorer
from backend.core.stats import pairing
from backend.core.stats.grid_search import GridSearch
from backend.engines.prefix_memory import method
from backend.engines.prefix_memory.data import IntentTask
from backend.engines.prefix_memory.findings import LORA, MEMORY, PREFIX, RANDOM_PREFIX, MethodName
from backend.engines.prefix_memory.spec import TUNING
from backend.engines.prefix_memory.tuners import (
    LORA_RANK,
    LoraTuner,
    MemoryTuner,
    PrefixTuner,
    Tuner,
)

RATE = "learning rate"
# Each rate was its method's best of three in tuning.
_DISTILGPT2_RATES: dict[MethodName, float] = {
    MEMORY: 3e-3,
    PREFIX: 3e-2,
    RANDOM_PREFIX: 3e-2,
    LORA: 3e-3,
}


@dataclass(frozen=True)
class Recipe:
    """What the trainings of all methods on one model share. `warm_up` is a share of the steps."""

    batch_size: int
    warm_up: float
    hinted: bool


PLAIN = Recipe(batch_size=4, warm_up=0, hinted=False)
EQUAL_HINTS = Recipe(batch_size=6, warm_up=0.2, hinted=True)


def recipe_for(model: str) -> Recipe:
    """How the model of that name is trained."""
    return PLAIN if model == hub.DISTILGPT2.name else EQUAL_HINTS


def learning_rate(model: str, name: MethodName) -> float:
    """A method's tuned learning rate on distilgpt2, or for any other model that on SmolLM2."""
    if model != hub.DISTILGPT2.name:
        return GridSearch.read(TUNING).options(name)[RATE]
    return _DISTILGPT2_RATES[name]


def instruction(task: IntentTask) -> str:
    """The text that lists the task's labels."""
    return f"Name the intent of each query: {', '.join(task.labels.words)}.\n"


def hint_of(scorer: Scorer, task: IntentTask) -> Tensor:
    """The instruction's keys and values, computed once by the untrained model for all methods."""
    return Tuner(scorer.model).past_of(scorer.encode(instruction(task)))


def new_prefix(
    scorer: Scorer, task: IntentTask, length: int, start: str, seed: int, hint: Tensor | None = None
) -> PrefixTuner:
    """A prefix that starts as the keys and values of the instruction, or as peft's normal draws."""
    untrained = Tuner(scorer.model, hint)
    if start == "random":
        generator = torch.Generator().manual_seed(seed)
        past = torch.randn(length, *untrained.prefix.shape[1:], generator=generator)
    else:
        repeated = scorer.encode(instruction(task)) * length
        # After a hint, the prefix ends as the hint does. Alone, it begins as the instruction does.
        text = repeated[:length] if hint is None else repeated[-length:]
        past = untrained.past_of(text)[-length:]
    return PrefixTuner(scorer.model, past, hint)


def new_tuners(
    scorer: Scorer,
    task: IntentTask,
    seed: int,
    prefix_length: int = 32,
    prefix_start: str = "text",
    feature: str = "elu",
    hint: Tensor | None = None,
    rank: int = LORA_RANK,
) -> dict[MethodName, Tuner]:
    """A memory, a prefix and a LoRA, all untrained."""
    return {
        MEMORY: MemoryTuner(scorer.model, feature, hint=hint),
        PREFIX: new_prefix(scorer, task, prefix_length, prefix_start, seed, hint),
        LORA: LoraTuner(scorer.model, seed, hint, rank),
    }


def train(
    tuner: Tuner, task: IntentTask, rate: float, steps: int, seed: int, recipe: Recipe
) -> Iterator[float]:
    """Train on the labels' cross-entropy, yielding each step's loss. The seed sets the batches."""

    def task_loss(indices: NDArray[np.intp]) -> Tensor:
        batch = [task.train[i] for i in indices]
        logits = task.labels.logits(tuner.states([example.prompt for example in batch]))
        labels = torch.tensor([example.label for example in batch], device=logits.device)
        return cross_entropy(logits, labels)

    batches = pairing.batches(len(task.train), recipe.batch_size, seed)
    return method.train(
        tuner.weights, task_loss, batches, rate, steps, round(recipe.warm_up * steps)
    )


def accuracy_of_states(states: Tensor, task: IntentTask) -> float:
    """The share of the test examples whose final states give their label."""
    predictions = task.labels.logits(states).argmax(-1).cpu()
    labels = torch.tensor([example.label for example in task.test])
    return (predictions == labels).double().mean().item()


@torch.no_grad()
def accuracy(tuner: Tuner, task: IntentTask, past: Tensor | None = None) -> float:
    """The accuracy on the test examples, each read after the `past`."""
    return accuracy_of_states(tuner.states([example.prompt for example in task.test], past), task)
