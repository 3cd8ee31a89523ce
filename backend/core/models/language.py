"""Language models in float32, with their tokenizers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from backend.core.contract import config
from backend.core.contract.errors import InputError
from backend.core.contract.numerals import number
from backend.core.contract.results import Steps
from backend.core.models import hub, loading

_MARK = "\0"  # stands for a message while a chat template is rendered


@dataclass(frozen=True)
class Scorer:
    """A language model with its tokenizer."""

    model: Any
    tokenizer: Any

    @property
    def context(self) -> int:
        """The most tokens that the model, and the operator, allow in one pass."""
        return min(getattr(self.model.config, "max_position_embeddings", 1024), config.TOKENS.value)

    def encode(self, text: str, framed: bool = False) -> list[int]:
        """Tokenise a text. If `framed`, the tokenizer adds its start and end tokens.

        Text that spells a special token stays text.
        """
        options = {"add_special_tokens": framed, "split_special_tokens": True, "verbose": False}
        return list(self.tokenizer(text, **options)["input_ids"])

    def prompt(self, text: str, room: int) -> list[int]:
        """Tokenise a visitor's prompt, or refuse it unless it leaves `room` tokens to answer."""
        ids = self.encode(text)
        if len(ids) + room > self.context:
            most = self.context - room
            raise InputError(
                f"The prompt makes {number(len(ids))} tokens, and the most is {number(most)}."
            )
        return ids

    def chat_frames(self, roles: Sequence[str]) -> list[list[int]]:
        """The tokens that the chat template puts before, between and after messages of these roles.

        The messages are tokenised apart, by `encode`, so that their text stays text.
        """
        if not self.tokenizer.chat_template:
            raise InputError("this model has no chat template, and so cannot read a conversation")
        rendered = self.tokenizer.apply_chat_template(
            [{"role": role, "content": _MARK} for role in roles],
            add_generation_prompt=roles[-1] != "assistant",
            tokenize=False,
        )
        parts = rendered.split(_MARK)
        return [self.tokenizer.encode(part, add_special_tokens=False) for part in parts]

    def chat(self, turns: Sequence[tuple[str, str]]) -> list[int]:
        """Tokenise pairs of role and message by the chat template, up to the assistant's answer."""
        ids, *frames = self.chat_frames([role for role, _ in turns])
        for (_, message), frame in zip(turns, frames, strict=True):
            ids += [*self.encode(message), *frame]
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        """The text of some tokens, without special ones."""
        return str(self.tokenizer.decode(list(ids), skip_special_tokens=True))

    def ends_turn(self, ids: Sequence[int]) -> bool:
        """Whether the last token ends the whole text, as it does a chat model's answer."""
        return bool(ids[-1] == self.tokenizer.eos_token_id)

    def ends_line(self, ids: Sequence[int]) -> bool:
        """Whether the last token ends a line, or the whole text."""
        return self.ends_turn(ids) or "\n" in self.decode(ids[-1:])

    def pieces(self, text: str) -> list[str]:
        """Split `text` into each token's part. A token that continues a character gets none."""
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        spans = self.tokenizer(text, return_offsets_mapping=True, **options)["offset_mapping"]
        ends = [end for _, end in spans]
        return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def open_model(folder: Path, dtype: torch.dtype | str = torch.float32) -> Scorer:
    """Load a folder's model and tokenizer, running none of its code."""
    encoder_decoder = AutoConfig.from_pretrained(folder, **loading.SAFE).is_encoder_decoder
    kind = AutoModelForSeq2SeqLM if encoder_decoder else AutoModelForCausalLM
    model = loading.pretrained(kind, folder, dtype)
    return Scorer(model, AutoTokenizer.from_pretrained(folder, **loading.SAFE))


def load(name: str) -> Steps[Scorer]:
    """Load the language model of that name, from memory if it was used before."""
    return (yield from loading.load(hub.language_model(name), open_model))
