"""NPSQ: score a choice by how much the question helps it, not by how fluent it is.

Cho, So and Lee, "Choices Speak Louder than Questions", ICLR 2026, arXiv 2502.18798.

Let Q be the question, C the rest of the prompt, and x a choice. Each choice is scored twice:
lq = log P(x | Q, C) and l0 = log P(x | C). A common phrase has a high lq whatever is asked. The
probability shift due to the question is lq − l0, and at best it is −l0, which would make x
certain. NPSQ, the normalised probability shift by the question, is the share of that best case.

To answer an item, `prompts` words it with and without Q, and `score_choices` asks the model and
picks the top choice. The paper sets NPSQ beside the usual scores, so they are computed here too.

The wording of the prompt without its question, the hybrid format and the rule for choice
sensitivity are our reading of the paper. Lengths are in characters, as in lm-evaluation-harness.
Every array has shape (choices,).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from backend.engines.npsq.outputs import Score

Array = NDArray[np.float64]
# From a prompt to each choice's log-probability after it, summed over the choice's tokens.
LogProbabilities = Callable[[str], Array]
TIE = 1e-5  # scores this close differ only by rounding


@dataclass(frozen=True)
class MultipleChoiceItem:
    """A question and its choices. A `story` is a passage to be continued, and gets no cue.

    `answer` is the index of the right choice. `opening` is a line that comes first in both prompts.
    """

    question: str
    choices: tuple[str, ...]
    answer: int = 0
    story: bool = False
    opening: str = ""

    @property
    def duplicate(self) -> str | None:
        """A choice that appears twice, if any does."""
        return next((choice for choice in self.choices if self.choices.count(choice) > 1), None)


@dataclass(frozen=True)
class PromptPair:
    """The prompts (Q, C) and C, and the continuation x that is scored for each choice."""

    with_question: str
    without_question: str
    continuations: list[str]


def prompts(
    item: MultipleChoiceItem, form: str, examples: Sequence[MultipleChoiceItem] = ()
) -> PromptPair:
    """Word an item as lm-evaluation-harness does, in one of the paper's three formats.

    `cloze` lists no choices and scores their text. `symbols` lists them and scores their letters.
    `hybrid` lists them and scores their text. Few-shot `examples` stay whole in both prompts.
    """
    letters = ascii_uppercase[: len(item.choices)]
    if form != "cloze":
        listing = "".join(f"{a}. {text}\n" for a, text in zip(letters, item.choices, strict=True))
        with_question = f"{item.question}\n{listing}Answer:"
        without_question = f"{listing}Answer:"
    elif item.story:
        with_question, without_question = item.question, ""
    else:
        with_question, without_question = f"Question: {item.question}\nAnswer:", "Answer:"
    prefix = f"{item.opening}\n\n" if item.opening else ""
    for example in examples:
        shot = prompts(example, form)
        prefix += f"{shot.with_question}{shot.continuations[example.answer]}\n\n"
    without_question = (prefix + without_question).rstrip()
    return PromptPair(
        with_question=prefix + with_question if item.question else without_question,
        without_question=without_question,
        continuations=[f" {text}" for text in (letters if form == "symbols" else item.choices)],
    )


def npsq(lq: Array, l0: Array) -> Array:
    """Return each choice's NPSQ, or −∞ for a choice that is certain even without the question."""
    # NPSQ(x) = (log P(x | Q, C) − log P(x | C)) / −log P(x | C)
    share: Array = np.divide(lq - l0, -l0, out=np.full(len(lq), -np.inf), where=l0 < 0)
    return share


def lengths(continuations: Sequence[str]) -> Array:
    """Return each continuation's length in characters, without its leading space."""
    return np.array([len(text) - 1.0 for text in continuations])


def scores(lq: Array, l0: Array, continuations: Sequence[str]) -> dict[Score, Array]:
    """Score the choices in four ways. PMI, pointwise mutual information, is NPSQ's numerator."""
    return {
        "likelihood": lq,
        "normalised": lq / lengths(continuations),
        "pmi": lq - l0,
        "npsq": npsq(lq, l0),
    }


def top_choices(score: Array) -> list[int]:
    """Return the choice with the highest score, followed by any that tie with it."""
    top = int(score.argmax())
    return [top, *(i for i in np.flatnonzero(score >= score[top] - TIE).tolist() if i != top)]


def choice_sensitive(score: Array, choice_part: Array) -> bool:
    """Whether the choices themselves, more than the question, put the winner above the second.

    The paper splits a score F into F_choice, the score without the question (`choice_part`), and
    F_question, the rest. The F_choice of NPSQ and of PMI is 0, so they are never choice-sensitive.
    """
    first, second = np.argsort(-score, kind="stable")[:2]
    # D_choice > D_question, where the two add up to the margin F(x₁) − F(x₂)
    return bool(2 * (choice_part[first] - choice_part[second]) > score[first] - score[second])


@dataclass(frozen=True)
class ScoredChoices:
    """An item's choices under each score. A score's prediction is the first of its `picks`."""

    prompts: PromptPair
    lq: Array
    l0: Array
    scores: dict[Score, Array]
    picks: dict[Score, list[int]]

    @property
    def choice_parts(self) -> dict[Score, Array]:
        """F_choice of the two usual scores: their values without the question."""
        return {"likelihood": self.l0, "normalised": self.l0 / lengths(self.prompts.continuations)}

    def is_choice_sensitive(self, score: Score) -> bool:
        """Whether a usual score's pick is owed more to the choices than to the question."""
        return choice_sensitive(self.scores[score], self.choice_parts[score])


def score_choices(pair: PromptPair, log_probabilities: LogProbabilities) -> ScoredChoices:
    """Answer one item: ask the model with and without the question, score, and take the top."""
    # lq(x) = log P(x | Q, C)
    lq = log_probabilities(pair.with_question)
    # l0(x) = log P(x | C)
    l0 = log_probabilities(pair.without_question)
    by_score = scores(lq, l0, pair.continuations)
    # The prediction is argmax_x NPSQ(x), and likewise for each other score.
    picks = {name: top_choices(score) for name, score in by_score.items()}
    return ScoredChoices(pair, lq, l0, by_score, picks)
