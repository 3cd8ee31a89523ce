"""NPSQ: score a choice by how much the question helps it, not by how fluent it is.

Cho, So and Lee, ICLR 2026, arXiv 2502.18798.

Each choice x is scored twice: lq = log P(x | prompt), and l0 = log P(x | prompt without its
question). A common phrase has a high lq whatever is asked. The question's own part is lq − l0,
and at best it is −l0, which would make x certain. NPSQ is the share of that best case.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
TIE = 1e-5  # scores this close differ only by rounding


@dataclass(frozen=True)
class Item:
    """A question and its choices. A `story` is a passage to be continued, and gets no cue.

    `opening` is a line that comes before everything, in both prompts.
    """

    question: str
    choices: tuple[str, ...]
    answer: int = 0
    story: bool = False
    opening: str = ""

    @property
    def duplicate(self) -> str | None:
        """A choice that stands twice, if any does."""
        return next((choice for choice in self.choices if self.choices.count(choice) > 1), None)


@dataclass(frozen=True)
class Prompts:
    """The two prompts, and the continuation that is scored for each choice."""

    asked: str
    blind: str
    continuations: list[str]


def prompts(item: Item, form: str, examples: Sequence[Item] = ()) -> Prompts:
    """Word an item as lm-evaluation-harness does: `cloze`, `symbols` or `hybrid`.

    Worked examples stay, with their own questions, in both prompts.
    """
    letters = ascii_uppercase[: len(item.choices)]
    if form != "cloze":
        listing = "".join(f"{a}. {text}\n" for a, text in zip(letters, item.choices, strict=True))
        asked, blind = f"{item.question}\n{listing}Answer:", f"{listing}Answer:"
    elif item.story:
        asked, blind = item.question, ""
    else:
        asked, blind = f"Question: {item.question}\nAnswer:", "Answer:"
    before = f"{item.opening}\n\n" if item.opening else ""
    for example in examples:
        worked = prompts(example, form)
        before += f"{worked.asked}{worked.continuations[example.answer]}\n\n"
    blind = (before + blind).rstrip()
    return Prompts(
        before + asked if item.question else blind,
        blind,
        [f" {text}" for text in (letters if form == "symbols" else item.choices)],
    )


def npsq(lq: Array, l0: Array) -> Array:
    """(lq − l0) / (−l0), or −∞ for a choice that is certain even without the question."""
    share: Array = np.divide(lq - l0, -l0, out=np.full(len(lq), -np.inf), where=l0 < 0)
    return share


def lengths(continuations: Sequence[str]) -> Array:
    """In characters, without the leading space."""
    return np.array([len(text) - 1.0 for text in continuations])


def scores(lq: Array, l0: Array, continuations: Sequence[str]) -> dict[str, Array]:
    """The four ways to rank choices."""
    normalised = lq / lengths(continuations)
    return {"likelihood": lq, "normalised": normalised, "pmi": lq - l0, "npsq": npsq(lq, l0)}


def best(score: Array) -> list[int]:
    """The top choice, followed by any that tie with it."""
    top = int(score.argmax())
    return [top, *(i for i in np.flatnonzero(score >= score[top] - TIE).tolist() if i != top)]


def choice_sensitive(score: Array, blind: Array) -> bool:
    """Whether the choices themselves, more than the question, put the winner above the second.

    `blind` is the same score without the question. NPSQ's and PMI's is 0, so they never are.
    """
    first, second = np.argsort(-score, kind="stable")[:2]
    # D_choice > D_question, where the two add up to the winner's margin
    return bool(2 * (blind[first] - blind[second]) > score[first] - score[second])
