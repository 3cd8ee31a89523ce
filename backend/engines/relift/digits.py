"""Four tasks on five digits, and the small transformer that we pre-trained on three of them."""

import functools
import re
from collections.abc import Callable, Sequence

import numpy as np
import torch
from safetensors.torch import load_file
from transformers import GPT2Config, GPT2LMHeadModel

from backend.core.contract.errors import InputError, quote
from backend.core.contract.results import Source
from backend.core.models.tuning import TrainableModel
from backend.engines.relift.learning import Question, Task
from backend.engines.relift.spec import PAPER

LENGTH = 5
OPERATIONS: dict[str, Callable[[list[int]], list[int]]] = {
    "copy": lambda digits: digits,
    "add": lambda digits: [(digit + 1) % 10 for digit in digits],
    "rotate": lambda digits: digits[1:] + digits[:1],
    "reverse": lambda digits: digits[::-1],
}
BACKGROUND = 9  # other ways to reorder the digits, which only pre-training shows
TOKENS = [*"0123456789", *OPERATIONS, "=", ".", *(f"order {i}" for i in range(BACKGROUND))]
EQUALS, END = TOKENS.index("="), TOKENS.index(".")
SOURCE = Source(name="Digit tasks, on a transformer of 0.1 million weights", kind="simulated")


def written(ids: Sequence[int]) -> str:
    """An output as text. A ? stands for any token that is no digit, or for a missing end."""
    ended = ids[-1] == END
    return "".join(TOKENS[i] if i < 10 else "?" for i in ids[: len(ids) - ended]) + "?" * (
        not ended
    )


TASK = Task(written, lambda ids: ids[-1] == END, LENGTH + 1, at_once=256)


def question(operation: str, digits: list[int], slips: Sequence[int] = (0,) * LENGTH) -> Question:
    """`slips` are added to the digits of its demonstration."""
    answer = OPERATIONS[operation](digits)
    shown = [(digit + slip) % 10 for digit, slip in zip(answer, slips, strict=True)]
    text = f"{operation} {written([*digits, END])}"
    prompt = (TOKENS.index(operation), *digits, EQUALS)
    return Question(prompt, written([*answer, END]), (*shown, END), text)


def draw_digits(rng: np.random.Generator, held_out: bool) -> list[int]:
    """Numbers that leave 3 when divided by 7 are never trained on, and only they are tested."""
    while True:
        if ((number := int(rng.integers(10**LENGTH))) % 7 == 3) == held_out:
            return [int(digit) for digit in f"{number:0{LENGTH}}"]


def questions(
    count: int, unseen: float, rng: np.random.Generator, held_out: bool = False, errors: float = 0
) -> list[Question]:
    """A share `unseen` of them reverse. The teacher gets a share `errors` of them wrong."""
    found, known = [], list(OPERATIONS)[:-1]
    for i in range(count):
        operation = "reverse" if i >= count - round(unseen * count) else known[i % len(known)]
        slips = [int(rng.random() < errors), *[0] * (LENGTH - 1)]
        found.append(question(operation, draw_digits(rng, held_out), slips))
    return found


def parse(text: str) -> Question:
    """A visitor's question."""
    if not (
        found := re.fullmatch(
            rf"\s*({'|'.join(OPERATIONS)})\s*([0-9]{{{LENGTH}}})\s*", text.lower()
        )
    ):
        raise InputError(
            f"Ask with one of {', '.join(OPERATIONS)} and {LENGTH} digits, such as “reverse "
            "12345”, "
            f"not {quote(text)}."
        )
    return question(found[1], [int(digit) for digit in found[2]])


def new_model() -> GPT2LMHeadModel:
    """Two layers of width 64, with no dropout."""
    shape = {
        "n_positions": 16,
        "n_embd": 64,
        "n_layer": 2,
        "n_head": 4,
        "tie_word_embeddings": False,
    }
    options = {"bos_token_id": END, "eos_token_id": END, "activation_function": "gelu"}
    off = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0)
    config = GPT2Config.from_dict({"vocab_size": len(TOKENS)} | shape | options | off)
    model: GPT2LMHeadModel = GPT2LMHeadModel(config).eval()
    return model


@functools.cache
def _stored(name: str) -> dict[str, torch.Tensor]:
    return load_file(PAPER.assets / f"{name}.safetensors")


def load(name: str = "base") -> TrainableModel:
    """A shipped model, as a copy that is free to change. So small a one is fastest on the CPU."""
    model = new_model()
    model.load_state_dict(_stored(name))
    return TrainableModel(model)
