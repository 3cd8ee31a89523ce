"""SFT and DFT side by side: the same start, the same batches, and one difference in the loss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import ClippedAdamW, FrozenBlocks, LoraModel, TrainableModel
from backend.core.stats import pairing
from backend.engines.dft import method
from backend.engines.dft.data import Task

TOP = 4  # blocks that get an adapter
COOL = 0.5  # the lower temperature, at which SFT is sampled too
COOLED = f"SFT at temperature {COOL}"


@dataclass(frozen=True)
class Recipe:
    """A loss and its learning rate."""

    power: float
    rate: float
    floor: float = 0.0


SFT, DFT = Recipe(0, 3e-3), Recipe(1, 3e-3)


def train(
    frozen: FrozenBlocks, task: Task, recipes: Sequence[Recipe], steps: int, seed: int
) -> Iterator[list[LoraModel]]:
    """The models before the first step, and after each."""
    models = [LoraModel(frozen, seed) for _ in recipes]
    optimisers = [
        ClippedAdamW(model.weights, recipe.rate, beta2=0.95)
        for model, recipe in zip(models, recipes, strict=True)
    ]
    yield models
    batches = pairing.batches(len(task.train), task.batch, seed)
    for step, rows in zip(range(steps), batches, strict=False):
        batch = [task.train[row] for row in rows]
        for model, recipe, optimiser in zip(models, recipes, optimisers, strict=True):
            loss = method.loss(model.score(batch).log_p, recipe.power, recipe.floor)
            optimiser.step(loss, method.schedule(step, steps))
        yield models


def scores(
    model: TrainableModel, examples: Sequence[PromptCompletion], temperature: float = 1
) -> dict[str, float]:
    """How often the top guess and a sample are right, for single tokens and for whole answers."""
    found = model.evaluate(examples, temperature)
    return {
        "token_top": found.top.float().mean().item(),
        "token_sampled": found.log_p.exp().mean().item(),
        "answer_top": (found.summed((~found.top).float()) == 0).float().mean().item(),
        "answer_sampled": found.summed(found.log_p).exp().mean().item(),
        "cross_entropy": -found.log_p.mean().item(),
    }
