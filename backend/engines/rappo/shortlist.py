"""distilgpt2 with a shorter vocabulary, which makes the claim check's many trainings affordable.

With only its last block trained, most of the model's work is its output layer of 50,257 tokens.
"""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from torch import nn

from backend.core.models import adapters
from backend.core.models.continuations import Ids, PromptCompletion
from backend.core.models.language import Scorer

COMMON_TOKENS = 4000  # GPT-2 numbers its tokens roughly from the commonest to the rarest


@dataclass(frozen=True)
class ShortlistScorer(Scorer):
    """A model that knows only some `tokens`, which it numbers from 0.

    Its probabilities are the whole model's, given that the next token is one of those.
    """

    tokens: Ids

    @classmethod
    def of(cls, whole: Scorer, texts: Iterable[PromptCompletion]) -> Self:
        """Keep the texts' tokens, and the common ones but for those that end a line."""
        common = {token for token in range(COMMON_TOKENS) if not whole.ends_line([token])}
        tokens = sorted(common.union(*(text.prompt + text.completion for text in texts)))
        model = adapters.private_copy(whole.model)
        embedding = nn.Embedding.from_pretrained(model.get_input_embeddings().weight[tokens])
        model.set_input_embeddings(embedding)
        model.get_output_embeddings().weight = embedding.weight
        return cls(model, whole.tokenizer, tuple(tokens))

    @functools.cached_property
    def _numbers(self) -> dict[int, int]:
        return {token: number for number, token in enumerate(self.tokens)}

    def renumbered(self, ids: Sequence[int]) -> Ids:
        """Turn the whole model's token numbers into this model's."""
        return tuple(self._numbers[token] for token in ids)

    def encode(self, text: str, framed: bool = False) -> list[int]:
        return list(self.renumbered(super().encode(text, framed)))

    def decode(self, ids: Sequence[int]) -> str:
        return super().decode([self.tokens[number] for number in ids])
