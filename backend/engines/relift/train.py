"""Build the small transformers: `python -m backend.engines.relift.train`.

The base model sees flawless examples of copying, flawed ones of adding and rotating, and none of
reversing. It also learns some other orderings, without which a new one takes it far longer to
learn. The other two models are the base model after the tab's default run.
"""

import random
from collections.abc import Iterator
from itertools import permutations

import numpy as np
import torch
from safetensors.torch import save_file

from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import ClippedAdamW, TrainableModel
from backend.engines.relift import digit_training, digits
from backend.engines.relift.spec import PAPER, ReliftTrainSettings

STEPS, EXAMPLES_PER_TASK, LEARNING_RATE = 1500, 8, 3e-3
# The chance that a digit of a pre-training example is wrong.
WRONG_DIGITS: dict[digits.Operation, float] = {"copy": 0.0, "add": 0.12, "rotate": 0.28}


def _examples(
    rng: np.random.Generator, orders: list[tuple[int, ...]]
) -> Iterator[PromptCompletion]:
    """Yield one example of each pre-training task."""
    for operation, chance in WRONG_DIGITS.items():
        offsets = rng.integers(1, 10, digits.LENGTH)
        mistakes = np.where(rng.random(digits.LENGTH) < chance, offsets, 0).tolist()
        question = digits.question(operation, digits.draw_digits(rng, held_out=False), mistakes)
        yield PromptCompletion(question.prompt, question.demonstration)
    for i, order in enumerate(orders):
        given = digits.draw_digits(rng, held_out=False)
        prompt = (digits.TOKENS.index(f"order {i}"), *given, digits.EQUALS)
        yield PromptCompletion(prompt, (*(given[j] for j in order), digits.END))


def pretrain() -> TrainableModel:
    """Pre-train the base model from random weights."""
    torch.manual_seed(0)
    model, rng = TrainableModel(digits.new_model()), np.random.default_rng(0)
    tested = [tuple(apply(list(range(digits.LENGTH)))) for apply in digits.OPERATIONS.values()]
    others = [order for order in permutations(range(digits.LENGTH)) if order not in tested]
    orders = random.Random(0).sample(others, digits.OTHER_ORDERS)
    optimiser = ClippedAdamW(model.weights, LEARNING_RATE)
    for step in range(STEPS):
        batch = [example for _ in range(EXAMPLES_PER_TASK) for example in _examples(rng, orders)]
        optimiser.step(-model.score(batch).log_p.mean(), min((step + 1) / 50, 1 - step / STEPS))
    return model


def main() -> None:
    """Write the base model, and that model after RL and after ReLIFT."""
    torch.set_num_threads(1)
    save_file(pretrain().model.state_dict(), PAPER.assets / "base.safetensors")
    *_, (_, learners, _) = digit_training.train(ReliftTrainSettings(), ("rl", "relift"))
    for name, learner in learners.items():
        save_file(learner.model.model.state_dict(), PAPER.assets / f"{name}.safetensors")


if __name__ == "__main__":
    main()
