"""Language models in float32, with their tokenizers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from backend.core import config, hub, models
from backend.core.results import Steps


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


def open_model(folder: Path, dtype: torch.dtype | str = torch.float32) -> Scorer:
    """Load a folder's model and tokenizer, running none of its code."""
    two_part = AutoConfig.from_pretrained(folder, **models.SAFE).is_encoder_decoder
    kind = AutoModelForSeq2SeqLM if two_part else AutoModelForCausalLM
    model = models.pretrained(kind, folder, dtype)
    return Scorer(model, AutoTokenizer.from_pretrained(folder, **models.SAFE))


def load(name: str) -> Steps[Scorer]:
    """The language model of that name, warm if it was used before."""
    return (yield from models.load(hub.language_model(name), open_model))
