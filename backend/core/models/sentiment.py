"""How positive a text is, by DistilBERT tuned on film reviews."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import number
from backend.core.contract.results import Steps
from backend.core.models import hub, loading


@dataclass(frozen=True)
class SentimentModel:
    """The sentiment classifier with its tokenizer."""

    model: Any
    tokenizer: Any

    def encode(self, text: str) -> list[int]:
        """Tokenise a text, adding no special tokens. Text that spells one stays text."""
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return list(self.tokenizer(text, **options)["input_ids"])

    def check_length(self, tokens: int) -> None:
        """Refuse a text that the model cannot read whole."""
        if tokens > (most := self.model.config.max_position_embeddings - 2):
            raise InputError(
                f"The text makes {number(tokens)} tokens, and the model reads {number(most)}."
            )

    @torch.no_grad()
    def log_odds(self, texts: Sequence[Sequence[int]]) -> NDArray[np.float64]:
        """Return the log-odds that each tokenised text is positive."""
        start, end = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        rows = [torch.tensor([start, *text, end]) for text in texts]
        pad = self.tokenizer.pad_token_id
        ids = torch.nn.utils.rnn.pad_sequence(rows, True, pad).to(self.model.device)
        logits = self.model(ids, attention_mask=ids != pad).logits.float().cpu().double()
        return np.asarray(logits[:, 1] - logits[:, 0])


def _open(folder: Path) -> SentimentModel:
    model: Any = loading.pretrained(AutoModelForSequenceClassification, folder)
    return SentimentModel(model, AutoTokenizer.from_pretrained(folder, **loading.SAFE))


def load() -> Steps[SentimentModel]:
    """Load the classifier, from memory if it was used before."""
    return (yield from loading.load(hub.SENTIMENT, _open))
