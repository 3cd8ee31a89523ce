"""Build the small transformers: `python -m backend.engines.relift.train`.

The base model sees flawless examples of copying, flawed ones of adding and rotating, and none of
reversing. It also learns some other orderings, without which a new one takes it far longer to
learn. The other two are that model after the tab's default run.
"""

import random
from collections.abc import Iterator
from itertools import permutations

import numpy as np
import torch
from safetensors.torch import save_file

from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import ClippedAdamW, TrainableModel
from backend.engines.relift import digits, race
from backend.engines.relift.spec import PAPER, Train

STEPS, EACH, RATE = 1500, 8, 3e-3
WRONG_DIGITS = {"copy": 0.0, "add": 0.12, "rotate": 0.28}


def _examples(
    rng: np.random.Generator, orders: list[tuple[int, ...]]
) -> Iterator[PromptCompletion]:
    """One of each task."""
    for operation, wrong in WRONG_DIGITS.items():
        slips = rng.integers(1, 10, digits.LENGTH) * (rng.random(digits.LENGTH) < wrong)
        one = digits.question(operation, digits.draw_digits(rng, False), slips.tolist())
        yield PromptCompletion(one.prompt, one.demonstration)
    for i, order in enumerate(orders):
        given, token = digits.draw_digits(rng, False), digits.TOKENS.index(f"order {i}")
        yield PromptCompletion(
            (token, *given, digits.EQUALS), (*(given[j] for j in order), digits.END)
        )


def pretrain() -> TrainableModel:
    """From random weights."""
    torch.manual_seed(0)
    model, rng = TrainableModel(digits.new_model()), np.random.default_rng(0)
    tested = [tuple(apply(list(range(digits.LENGTH)))) for apply in digits.OPERATIONS.values()]
    others = [order for order in permutations(range(digits.LENGTH)) if order not in tested]
    orders = random.Random(0).sample(others, digits.BACKGROUND)
    optimiser = ClippedAdamW(model.weights, RATE)
    for step in range(STEPS):
        batch = [example for _ in range(EACH) for example in _examples(rng, orders)]
        optimiser.step(-model.score(batch).log_p.mean(), min((step + 1) / 50, 1 - step / STEPS))
    return model


def main() -> None:
    """Write all three."""
    torch.set_num_threads(1)
    save_file(pretrain().model.state_dict(), PAPER.assets / "base.safetensors")
    *_, (_, learners, _) = race.train(Train(), ("rl", "relift"))
    for name, learner in learners.items():
        save_file(learner.model.model.state_dict(), PAPER.assets / f"{name}.safetensors")


if __name__ == "__main__":
    main()
