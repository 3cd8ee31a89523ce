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
class Prompts:
    """The two prompts, and the continuation that is scored for each choice."""

    asked: str
    blind: str
    continuations: list[str]


def prompts(question: str, choices: Sequence[str], form: str) -> Prompts:
    """Word a question as lm-evaluation-harness does: `cloze`, `symbols` or `hybrid`."""
    texts = [f" {choice}" for choice in choices]
    if form == "cloze":
        return Prompts(f"Question: {question}\nAnswer:", "Answer:", texts)
    letters = ascii_uppercase[: len(choices)]
    listing = "".join(f"{a}. {choice}\n" for a, choice in zip(letters, choices, strict=True))
    scored = [f" {letter}" for letter in letters] if form == "symbols" else texts
    return Prompts(f"{question}\n{listing}Answer:", f"{listing}Answer:", scored)


def npsq(lq: Array, l0: Array) -> Array:
    """(lq − l0) / (−l0), or −∞ for a choice that is certain even without the question."""
    share: Array = np.divide(lq - l0, -l0, out=np.full(len(lq), -np.inf), where=l0 < 0)
    return share


def scores(lq: Array, l0: Array, continuations: Sequence[str]) -> dict[str, Array]:
    """The four ways to rank choices. Length is in characters, without the leading space."""
    length = np.array([len(text) - 1 for text in continuations])
    return {"likelihood": lq, "normalised": lq / length, "pmi": lq - l0, "npsq": npsq(lq, l0)}


def best(score: Array) -> list[int]:
    """The top choice, followed by any that tie with it."""
    top = int(score.argmax())
    return [top, *(i for i in np.flatnonzero(score >= score[top] - TIE).tolist() if i != top)]


def choice_sensitive(lq: Array, l0: Array) -> bool:
    """Whether the choices themselves, more than the question, put the winner above the second."""
    first, second = np.argsort(-lq, kind="stable")[:2]
    # D_choice > D_question, where the two add up to the winner's margin
    return bool(2 * (l0[first] - l0[second]) > lq[first] - lq[second])
