"""Four tasks on five digits, and the small transformer that we pre-trained on three of them.

It is small enough for reinforcement learning to take seconds. ReLIFT and DFT both train it, and
`python -m backend.engines.relift.train` rebuilds it.
"""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import torch
from safetensors.torch import load_file
from transformers import GPT2Config, GPT2LMHeadModel

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.results import Source
from backend.core.models.rollouts import VerifiableQuestion, VerifiableTask
from backend.core.models.tuning import TrainableModel

LENGTH = 5
Operation = Literal["copy", "add", "rotate", "reverse"]
Split = Literal["training", "held out", "unfamiliar"]
OPERATIONS: dict[Operation, Callable[[list[int]], list[int]]] = {
    "copy": lambda digits: digits,
    "add": lambda digits: [(digit + 1) % 10 for digit in digits],
    "rotate": lambda digits: digits[1:] + digits[:1],
    "reverse": lambda digits: digits[::-1],
}
OTHER_ORDERS = 9  # other ways to reorder the digits, which only pre-training shows
TOKENS = [*"0123456789", *OPERATIONS, "=", ".", *(f"order {i}" for i in range(OTHER_ORDERS))]
EQUALS, END = TOKENS.index("="), TOKENS.index(".")
SOURCE = Source(name="Digit tasks, on a transformer of 0.1 million weights", kind="simulated")


def as_text(ids: Sequence[int]) -> str:
    """Write an output as text. A ? stands for any token that is no digit, or for a missing end."""
    ended = ids[-1] == END
    text = "".join(TOKENS[i] if i < 10 else "?" for i in (ids[:-1] if ended else ids))
    return text if ended else f"{text}?"


TASK = VerifiableTask(
    final_answer=as_text,
    ends=lambda ids: ids[-1] == END,
    max_tokens=LENGTH + 1,
    questions_at_once=256,
)


def question(
    operation: Operation, digits: list[int], mistakes: Sequence[int] = (0,) * LENGTH
) -> VerifiableQuestion:
    """Build a question. `mistakes` are added to the digits of its demonstration, modulo 10."""
    answer = OPERATIONS[operation](digits)
    shown = [(digit + mistake) % 10 for digit, mistake in zip(answer, mistakes, strict=True)]
    return VerifiableQuestion(
        prompt=(TOKENS.index(operation), *digits, EQUALS),
        answer=as_text([*answer, END]),
        demonstration=(*shown, END),
        text=f"{operation} {as_text([*digits, END])}",
    )


def split_of(number: int) -> Split:
    """Say what a number is used for. Only those of "training" are trained on, or pre-trained on.

    An unfamiliar one starts with two equal digits, which no other does. Of the rest, those that
    leave 3 when divided by 7 are held out.
    """
    written = f"{number:0{LENGTH}}"
    if written[0] == written[1]:
        return "unfamiliar"
    return "held out" if number % 7 == 3 else "training"


def draw_digits(rng: np.random.Generator, split: Split = "training") -> list[int]:
    """Draw the five digits of a number of this split."""
    while True:
        if split_of(number := int(rng.integers(10**LENGTH))) == split:
            return [int(digit) for digit in f"{number:0{LENGTH}}"]


def questions(
    count: int,
    unseen: float,
    rng: np.random.Generator,
    split: Split = "training",
    errors: float = 0,
) -> list[VerifiableQuestion]:
    """Draw questions. The share `unseen` are to reverse, and `errors` are wrongly demonstrated."""
    drawn = []
    pretrained = list(OPERATIONS)[:-1]
    first_reversal = count - round(unseen * count)
    for i in range(count):
        operation = pretrained[i % len(pretrained)] if i < first_reversal else "reverse"
        mistakes = [0] * LENGTH
        if rng.random() < errors:
            mistakes[0] = 1
        drawn.append(question(operation, draw_digits(rng, split), mistakes))
    return drawn


def parse(text: str) -> VerifiableQuestion:
    """Read a visitor's question, such as "reverse 12345"."""
    for operation in OPERATIONS:
        if match := re.fullmatch(rf"\s*{operation}\s*([0-9]{{{LENGTH}}})\s*", text.lower()):
            return question(operation, [int(digit) for digit in match[1]])
    raise InputError(
        f"Ask with one of {', '.join(OPERATIONS)} and {LENGTH} digits, "
        f"such as “reverse 12345”, not {quote(text)}."
    )


def new_model() -> GPT2LMHeadModel:
    """Build a GPT-2 of two layers and width 64, with random weights and no dropout."""
    shape = {
        "n_positions": 16,
        "n_embd": 64,
        "n_layer": 2,
        "n_head": 4,
        "tie_word_embeddings": False,
    }
    options = {"bos_token_id": END, "eos_token_id": END, "activation_function": "gelu"}
    dropout = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0)
    described = GPT2Config.from_dict({"vocab_size": len(TOKENS)} | shape | options | dropout)
    model: GPT2LMHeadModel = GPT2LMHeadModel(described).eval()
    return model


@functools.cache
def _stored(name: str) -> dict[str, torch.Tensor]:
    return load_file(config.ASSETS / "relift" / f"{name}.safetensors")


def load(name: str = "base") -> TrainableModel:
    """Load a shipped model as a copy that is free to change. At this size the CPU is fastest."""
    model = new_model()
    model.load_state_dict(_stored(name))
    return TrainableModel(model)
