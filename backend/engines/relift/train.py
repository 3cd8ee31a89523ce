"""Build the small transformers, and tune the claim check: `python -m backend.engines.relift.train`.

The base model sees flawless examples of copying, flawed ones of adding and rotating, and none of
reversing. It also learns some other orderings, without which a new one takes it far longer to
learn. The other two models are the base model after the tab's default run. With the argument
`tuning`, the models are left as they are.
"""

import random
import sys
from collections.abc import Iterator
from itertools import permutations

import numpy as np
import torch
from safetensors.torch import save_file

from backend.core.contract.results import finish
from backend.core.models import digit_tasks
from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import ClippedAdamW, TrainableModel
from backend.core.stats import grid_search
from backend.core.stats.design import Design, mean_of
from backend.core.stats.grid_search import GridSearch, SearchGrid
from backend.core.stats.scorebook import Scorebook
from backend.engines.relift import digit_training, findings
from backend.engines.relift.comparison import ACCURACY, ReliftComparison
from backend.engines.relift.spec import PAPER, TUNING, ReliftClaimSettings, ReliftTrainSettings

STEPS, EXAMPLES_PER_TASK, LEARNING_RATE = 1500, 8, 3e-3
# The chance that a digit of a pre-training example is wrong.
WRONG_DIGITS: dict[digit_tasks.Operation, float] = {"copy": 0.0, "add": 0.12, "rotate": 0.28}
_TWO_RATES: SearchGrid = {"rl_rate": (1e-4, 3e-4, 9e-4), "sft_rate": (2e-4, 6e-4, 2e-3, 6e-3)}
_ONE_LOSS: SearchGrid = {"rl_rate": (1e-4, 3e-4, 1e-3, 3e-3), "sft_weight": (0.03, 0.3, 3)}
_RL_RATES = (2.5e-5, 5e-5, 7e-5, 1e-4, 1.5e-4, 2e-4, 3e-4, 4.5e-4, 6e-4, 9e-4, 1.3e-3, 1.8e-3)
_SFT_RATES = (1e-4, 2e-4, 3e-4, 4e-4, 6e-4, 8e-4, 1e-3, 1.5e-3, 2e-3, 3e-3, 4.5e-3, 6e-3)
GRIDS: dict[str, SearchGrid] = {
    findings.RELIFT: _TWO_RATES,
    findings.SFT_FIRST_EQUAL_DEMOS: _TWO_RATES,
    findings.MIXED_LOSS_EQUAL_DEMOS: _ONE_LOSS,
    findings.RANDOM_EQUAL_DEMOS: _TWO_RATES,
    findings.SFT_FIRST_EQUAL_TIME: _TWO_RATES,
    findings.MIXED_LOSS_EQUAL_TIME: _ONE_LOSS,
    findings.RL: {"rl_rate": _RL_RATES},
    findings.SFT: {"sft_rate": _SFT_RATES},
}


def _examples(
    rng: np.random.Generator, orders: list[tuple[int, ...]]
) -> Iterator[PromptCompletion]:
    """Yield one example of each pre-training task."""
    for operation, chance in WRONG_DIGITS.items():
        offsets = rng.integers(1, 10, digit_tasks.LENGTH)
        mistakes = np.where(rng.random(digit_tasks.LENGTH) < chance, offsets, 0).tolist()
        question = digit_tasks.question(operation, digit_tasks.draw_digits(rng), mistakes)
        yield question.example
    for i, order in enumerate(orders):
        given = digit_tasks.draw_digits(rng)
        prompt = (digit_tasks.TOKENS.index(f"order {i}"), *given, digit_tasks.EQUALS)
        yield PromptCompletion(prompt, (*(given[j] for j in order), digit_tasks.END))


def pretrain() -> TrainableModel:
    """Pre-train the base model from random weights."""
    torch.manual_seed(0)
    model, rng = TrainableModel(digit_tasks.new_model()), np.random.default_rng(0)
    tested = [
        tuple(apply(list(range(digit_tasks.LENGTH)))) for apply in digit_tasks.OPERATIONS.values()
    ]
    others = [order for order in permutations(range(digit_tasks.LENGTH)) if order not in tested]
    orders = random.Random(0).sample(others, digit_tasks.OTHER_ORDERS)
    optimiser = ClippedAdamW(model.weights, LEARNING_RATE)
    for step in range(STEPS):
        batch = [example for _ in range(EXAMPLES_PER_TASK) for example in _examples(rng, orders)]
        optimiser.step(-model.score(batch).log_p.mean(), min((step + 1) / 50, 1 - step / STEPS))
    return model


def build_models() -> None:
    """Write the base model, and that model after RL and after ReLIFT."""
    save_file(pretrain().model.state_dict(), PAPER.assets / "base.safetensors")
    *_, (_, learners, _) = digit_training.train(ReliftTrainSettings(), ("rl", "relift"))
    for name, learner in learners.items():
        save_file(learner.model.model.state_dict(), PAPER.assets / f"{name}.safetensors")


def tune() -> None:
    """Try every grid. ReLIFT is tuned first, since its best run sets the hybrids' budget."""
    full = ReliftClaimSettings(size="full")
    design = Design(seeds=[1], items=full.mixes, fresh_items=True, metric=mean_of(ACCURACY))
    scorer = ReliftComparison(full.length, relift_options={})
    alone = {findings.RELIFT: GRIDS[findings.RELIFT]}
    book = Scorebook(scorer.measures, grid_search.scores_folder(TUNING))
    scorer.relift_options = finish(grid_search.search(book, alone, design)).options(findings.RELIFT)
    if (
        TUNING.exists()
        and GridSearch.read(TUNING).options(findings.RELIFT) != scorer.relift_options
    ):
        book.discard()  # the hybrids' kept scores were for another budget
    grid_search.tune(scorer.measures, GRIDS, design, TUNING)


if __name__ == "__main__":
    torch.set_num_threads(1)
    if sys.argv[1:] != ["tuning"]:
        build_models()
    tune()
