"""Sampling continuations with shared luck, and judging their sentiment and fluency."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from backend.core.models import generation
from backend.core.models.continuations import Ids, PromptCompletion
from backend.core.models.language import Scorer
from backend.core.models.sentiment import SentimentModel
from backend.core.models.tuning import TrainableModel
from backend.core.stats import pairing
from backend.engines.rappo.method import Array
from backend.engines.rappo.outputs import RappoSampleRow
from backend.engines.rappo.preferences import TOP_K

SENTIMENT_TOKENS = 400  # the sentiment model reads this many tokens from the end of a text
_NOISE_VALUES = 2**20


def sample_paired(
    model: Any, prompts: dict[int, Ids], tokens: int, seed: int
) -> tuple[list[PromptCompletion], Array]:
    """Continue each numbered prompt by `tokens` tokens, drawn among the likeliest.

    Returns the texts, and the log-probability that the model gives each.
    Sampling is by the Gumbel-max trick, with noise that depends only on the seed, the prompt's
    number, the position and the token. So two models write the same text until they disagree, which
    takes much of the luck out of their difference.
    """
    noise = pairing.stream(seed, "gumbel").gumbel(size=_NOISE_VALUES)
    starts = [
        pairing.stream(seed, f"prompt {n}").integers(len(noise), size=tokens) for n in prompts
    ]
    starts_by_position = iter(np.transpose(starts))

    def choose(logits: torch.Tensor) -> torch.Tensor:
        values, ids = logits.topk(TOP_K)
        places = (next(starts_by_position)[:, None] + ids.numpy()) % len(noise)
        return ids.gather(1, (values + torch.from_numpy(noise[places])).argmax(1, keepdim=True))

    log_p = np.zeros(len(prompts))
    for step in generation.decode(model, list(prompts.values()), choose, tokens):
        log_p += step.logits.log_softmax(1).gather(1, step.tokens)[:, 0].numpy()
    return list(map(PromptCompletion, prompts.values(), step.completions)), log_p


@dataclass(frozen=True)
class TextScores:
    """What the judge and the untrained model make of some continuations, one number for each."""

    log_odds: Array  # that the prompt with its continuation is positive
    surprisal: Array  # the untrained model's, in nats per token; rambling text has more
    repeats: Array  # the share of tokens that stood earlier in the same continuation

    @property
    def positive(self) -> Array:
        """The judge's probability that each text is positive."""
        return np.asarray(expit(self.log_odds))


def judge_texts(
    scorer: Scorer, judge: SentimentModel, texts: Sequence[PromptCompletion]
) -> TextScores:
    """Score continuations. `scorer` holds the untrained model."""
    whole = [scorer.decode(text.prompt + text.completion) for text in texts]
    encoded = [judge.encode(text)[-SENTIMENT_TOKENS:] for text in whole]
    scores = TrainableModel(scorer.model).evaluate(texts)
    lengths = np.array([len(text.completion) for text in texts])
    return TextScores(
        log_odds=judge.log_odds(encoded),
        surprisal=-scores.summed(scores.log_p).numpy() / lengths,
        repeats=1 - np.array([len(set(text.completion)) for text in texts]) / lengths,
    )


def sample_rows(
    method: str, scorer: Scorer, texts: Sequence[PromptCompletion], scores: TextScores
) -> list[RappoSampleRow]:
    """The rows of the table `samples` for one model's continuations."""
    return [
        {
            "method": method,
            "prompt": scorer.decode(text.prompt),
            "text": scorer.decode(text.completion).rstrip(),
            "positive": float(positive),
            "surprisal": float(surprisal),
        }
        for text, positive, surprisal in zip(texts, scores.positive, scores.surprisal, strict=True)
    ]
