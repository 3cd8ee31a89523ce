"""A task of items with annotators' votes, and the way from tallies of votes to its arrays."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from backend.core.contract.results import Source
from backend.engines.hadola import method
from backend.engines.hadola.linear_model import Features
from backend.engines.hadola.method import AnnotatedItems
from backend.engines.hadola.outputs import HadolaItemRow

Tally = Mapping[str, tuple[int, float]]
"""One item's answers, each with its number of votes and its HaConf. See `method.tally`."""

MOST_ANSWERS = 100


@dataclass(frozen=True)
class AnnotatedTask:
    """Items to train and test on, with the possible answers."""

    train: AnnotatedItems
    test: AnnotatedItems
    answers: list[str]
    source: Source
    learning_rate_scale: float  # a factor on every method's learning rate
    encode: Callable[[str], Features]  # turns a typed question into one row of features
    describe: Callable[[int], HadolaItemRow]  # says what a test item looks like
    columns: list[str] = field(default_factory=list)  # the features' names
    notes: list[str] = field(default_factory=list)


def majority(tally: Tally) -> str:
    """Find the answer that has the most votes."""
    return max(tally, key=lambda answer: tally[answer][0])


def answer_vocabulary(tallies: Sequence[Tally]) -> list[str]:
    """Choose the answers that are learned: those that are most often an item's majority."""
    return [answer for answer, _ in Counter(map(majority, tallies)).most_common(MOST_ANSWERS)]


def from_tallies(x: Features, tallies: Sequence[Tally], answers: Sequence[str]) -> AnnotatedItems:
    """Arrange tallies as arrays. An answer that is not learned still counts towards the tier."""
    columns = {answer: column for column, answer in enumerate(answers)}
    counts = np.zeros((len(tallies), len(answers)), np.float32)
    confidences = np.zeros_like(counts)
    for row, tally in enumerate(tallies):
        total = sum(count for count, _ in tally.values())
        for answer, (count, confidence) in tally.items():
            if answer in columns:
                counts[row, columns[answer]] = 10 * count / total
                confidences[row, columns[answer]] = confidence
    hud = np.array([sum(sure for _, sure in tally.values()) / len(tally) for tally in tallies])
    return AnnotatedItems(x, counts, confidences, hud, method.tiers(hud))
