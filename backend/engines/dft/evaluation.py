"""A model's accuracy on test examples, by its top guesses and by sampling.

Nothing is sampled here. The chance that a sample is right is the sum of the probabilities of the
right answers, which is what the mean of ever more samples tends to.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import TrainableModel
from backend.engines.dft.outputs import DftAccuracies

# SFT is also scored at a lower temperature, which sharpens a model with no training.
LOW_TEMPERATURE = 0.5
LOW_TEMPERATURE_SFT = f"SFT at temperature {LOW_TEMPERATURE}"
# An example's measures. The last four are sums over the tokens of its own answer.
ANSWER_SAMPLED, ANSWER_TOP, TOKENS, TOKENS_SAMPLED, TOKENS_TOP, NATS = range(6)
AlsoRight = Mapping[PromptCompletion, Sequence[PromptCompletion]]


def measures(
    model: TrainableModel,
    examples: Sequence[PromptCompletion],
    temperature: float = 1,
    also_right: AlsoRight | None = None,
) -> NDArray[np.float64]:
    """Give each example a row of measures. At temperature 0, a sample is the top guess."""
    others = [(i, other) for i, e in enumerate(examples) for other in (also_right or {}).get(e, ())]
    tokens = model.evaluate([*examples, *(other for _, other in others)], temperature or 1)
    top = tokens.top.float()
    log_chance = tokens.log_p if temperature else top.log()
    by_token = torch.ones_like(top), log_chance.exp(), top, -tokens.log_p
    by_answer = tokens.summed(log_chance).exp(), tokens.summed(top.log()).exp()
    rows = torch.stack([*by_answer, *map(tokens.summed, by_token)], 1).numpy().astype(np.float64)
    for (owner, _), other in zip(others, rows[len(examples) :], strict=True):
        rows[owner, [ANSWER_SAMPLED, ANSWER_TOP]] += other[[ANSWER_SAMPLED, ANSWER_TOP]]
    return rows[: len(examples)]


def accuracies(rows: NDArray[np.float64]) -> DftAccuracies:
    """Average some rows of measures, over their tokens and over their whole answers."""
    means = rows.reshape(-1, rows.shape[-1]).mean(0).tolist()
    return {
        "token_top": means[TOKENS_TOP] / means[TOKENS],
        "token_sampled": means[TOKENS_SAMPLED] / means[TOKENS],
        "answer_top": means[ANSWER_TOP],
        "answer_sampled": means[ANSWER_SAMPLED],
        "cross_entropy": means[NATS] / means[TOKENS],
    }
