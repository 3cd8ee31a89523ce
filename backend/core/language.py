"""Log-probabilities from a causal language model, in float32."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForCausalLM, AutoTokenizer

from backend.core import config, hub, models, stopping
from backend.core.errors import InputError, quote
from backend.core.results import Progress, Steps

# Families known to obey a custom attention mask with custom positions.
_PACKABLE = ("llama", "gpt2")
_WINDOW = 512


@dataclass(frozen=True)
class Scorer:
    """A model with its tokenizer."""

    model: Any
    tokenizer: Any

    @property
    def context(self) -> int:
        """The most tokens that the model, and the operator, allow in one pass."""
        return min(getattr(self.model.config, "max_position_embeddings", 1024), config.TOKENS.value)

    def encode(self, text: str) -> list[int]:
        """Token ids, with nothing added. Text that spells a special token stays text."""
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return list(self.tokenizer(text, **options)["input_ids"])

    def pieces(self, text: str) -> list[str]:
        """The stretch of `text` behind each token; empty where a token continues a character."""
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        spans = self.tokenizer(text, return_offsets_mapping=True, **options)["offset_mapping"]
        ends = [end for _, end in spans]
        return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def open_model(folder: Path, dtype: torch.dtype = torch.float32) -> Scorer:
    """Load a folder's model and tokenizer, running none of its code."""
    model = models.pretrained(AutoModelForCausalLM, folder, dtype)
    return Scorer(model, AutoTokenizer.from_pretrained(folder, **models.SAFE))


def load(name: str) -> Steps[Scorer]:
    """The language model of that name, warm if it was used before."""
    return (yield from models.load(hub.language_model(name), open_model))


@torch.no_grad()
def continuations(scorer: Scorer, prompt: str, options: Sequence[str]) -> NDArray[np.float64]:
    """log P(option | prompt) for each option, summed over its tokens.

    Prompt and option are tokenised as one string and split at the prompt's own token count, as
    lm-evaluation-harness does. The prompt must not be empty or end in white space.
    """
    stem = scorer.encode(prompt)
    tails = [scorer.encode(prompt + option)[len(stem) :] for option in options]
    for option, tail in zip(options, tails, strict=True):
        if not tail:
            raise InputError(f"The choice {quote(option.strip())} leaves no token to score.")
        if len(stem) + len(tail) > scorer.context:
            raise InputError(
                f"The prompt and the choice {quote(option.strip(), 20)} make "
                f"{len(stem) + len(tail):,} tokens, and the limit is {scorer.context:,}."
            )
    fits = len(stem) + sum(map(len, tails)) <= scorer.context
    if fits and scorer.model.config.model_type in _PACKABLE:
        return np.array(_packed(scorer.model, stem, tails))
    return np.array([_alone(scorer.model, stem, tail) for tail in tails])


def _alone(model: Any, stem: list[int], tail: list[int]) -> float:
    stopping.check()
    ids = torch.tensor([stem + tail], device=model.device)
    logits = model(ids[:, :-1], use_cache=False).logits[0, -len(tail) :]
    return float(logits.float().log_softmax(-1).gather(1, ids[0, -len(tail) :, None]).sum())


def _packed(model: Any, stem: list[int], tails: list[list[int]]) -> list[float]:
    """Score all tails in one pass: each sees the shared stem and itself, but no other tail."""
    ids, positions, owners = list(stem), list(range(len(stem))), [-1] * len(stem)
    readers = []  # for each tail, the logit rows that predict its tokens
    for i, tail in enumerate(tails):
        first = len(ids) - len(stem) + 1
        readers.append([0, *range(first, first + len(tail) - 1)])
        ids += tail[:-1]
        positions += range(len(stem), len(stem) + len(tail) - 1)
        owners += [i] * (len(tail) - 1)
    owner = torch.tensor(owners, device=model.device)
    visible = ((owner[None] == -1) | (owner[None] == owner[:, None])).tril()
    logits = model(
        torch.tensor([ids], device=model.device),
        position_ids=torch.tensor([positions], device=model.device),
        attention_mask=torch.where(visible, 0.0, torch.finfo(torch.float32).min)[None, None],
        logits_to_keep=len(ids) - len(stem) + 1,
        use_cache=False,
    ).logits[0]
    log_p = logits.float().log_softmax(-1)
    return [float(log_p[rows, tail].sum()) for rows, tail in zip(readers, tails, strict=True)]


@dataclass(frozen=True)
class TokenScores:
    """For each token after the first: its log-probability, its rank from 1, and the entropy."""

    log_p: NDArray[np.float64]
    rank: NDArray[np.float64]
    entropy: NDArray[np.float64]


def token_scores(scorer: Scorer, ids: Sequence[int]) -> Steps[TokenScores]:
    """Score a text of any length. Later windows start with a quarter window of context."""
    window = max(min(_WINDOW, scorer.context), 4)
    parts = []
    done = 1
    while done < len(ids):
        yield Progress(message="Scoring tokens", fraction=done / len(ids))
        start = max(0, done - window // 4)
        parts.append(_score_window(scorer.model, ids[start : start + window], done - start))
        done = start + window
    return TokenScores(*np.concatenate(parts, axis=1, dtype=np.float64))


@torch.no_grad()
def _score_window(model: Any, ids: Sequence[int], known: int) -> NDArray[np.float32]:
    x = torch.tensor([ids], device=model.device)
    logits = model(x[:, :-1], use_cache=False).logits[0, known - 1 :]
    rows = []
    # A few rows at a time stay in the processor's cache, which the whole matrix does not.
    for chunk, targets in zip(logits.split(8), x[0, known:].split(8), strict=True):
        log_p = chunk.float().log_softmax(-1)
        own = log_p.gather(1, targets[:, None])
        rank = (log_p > own).sum(1) + 1
        rows.append(torch.stack([own[:, 0], rank, -(log_p.exp() * log_p).sum(1)]))
    return torch.cat(rows, 1).cpu().numpy()
