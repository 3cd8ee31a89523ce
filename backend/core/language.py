"""Language models in float32, and what a causal one makes of each token of a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from backend.core import config, hub, models
from backend.core.results import Progress, Steps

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

    def encode(self, text: str, framed: bool = False) -> list[int]:
        """Token ids; if `framed`, with whatever the tokenizer puts around a whole text.

        Text that spells a special token stays text.
        """
        options = {"add_special_tokens": framed, "split_special_tokens": True, "verbose": False}
        return list(self.tokenizer(text, **options)["input_ids"])

    def pieces(self, text: str) -> list[str]:
        """The stretch of `text` behind each token; empty where a token continues a character."""
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        spans = self.tokenizer(text, return_offsets_mapping=True, **options)["offset_mapping"]
        ends = [end for _, end in spans]
        return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def open_model(folder: Path, dtype: torch.dtype = torch.float32) -> Scorer:
    """Load a folder's model and tokenizer, running none of its code."""
    two_part = AutoConfig.from_pretrained(folder, **models.SAFE).is_encoder_decoder
    kind = AutoModelForSeq2SeqLM if two_part else AutoModelForCausalLM
    model = models.pretrained(kind, folder, dtype)
    return Scorer(model, AutoTokenizer.from_pretrained(folder, **models.SAFE))


def load(name: str) -> Steps[Scorer]:
    """The language model of that name, warm if it was used before."""
    return (yield from models.load(hub.language_model(name), open_model))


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
