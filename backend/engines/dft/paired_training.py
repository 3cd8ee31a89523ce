"""SFT and DFT side by side: the same start, the same batches, and one difference in the loss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import RANK, FrozenBlocks, LoraModel
from backend.core.stats import pairing
from backend.engines.dft import method
from backend.engines.dft.data import FineTuningTask

ADAPTED_BLOCKS = 4  # at the top of the model
LEARNING_RATE = 3e-3


@dataclass(frozen=True)
class DftRecipe:
    """A learning rate, and the `power` and `floor` of the token weights. Power 0 is SFT."""

    learning_rate: float
    power: float
    floor: float = 0.0


def _batches(task: FineTuningTask, seed: int) -> Iterator[list[PromptCompletion]]:
    for rows in pairing.batches(len(task.train), task.batch_size, seed):
        yield [task.train[row] for row in rows]


def train(
    frozen: FrozenBlocks,
    task: FineTuningTask,
    recipes: Sequence[DftRecipe],
    steps: int,
    seed: int,
    rank: int = RANK,
) -> Iterator[list[LoraModel]]:
    """Train an adapter for each recipe. Yield the models before the first step, and after each."""
    models = [LoraModel(frozen, seed, rank) for _ in recipes]
    trainings = [
        method.fine_tune(
            model, _batches(task, seed), steps, recipe.learning_rate, recipe.power, recipe.floor
        )
        for model, recipe in zip(models, recipes, strict=True)
    ]
    yield models
    for _ in zip(*trainings, strict=True):
        yield models
