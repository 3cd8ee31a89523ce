"""Changes to an item that no person would be fooled by."""

from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from backend.engines.npsq.layouts import QuestionEntry
from backend.engines.npsq.method import MultipleChoiceItem
from backend.engines.npsq.settings import PADDING, PLANTS


def replaced_choice(entry: QuestionEntry, seed: int) -> int:
    """Draw the wrong choice that each planted choice replaces."""
    wrong = [i for i in range(len(entry.item.choices)) if i != entry.item.answer]
    return int(np.random.default_rng([seed, entry.index]).choice(wrong))


def plant(item: MultipleChoiceItem, kind: str, index: int) -> MultipleChoiceItem:
    """Plant an irrelevant choice at an index: over the choice that is there, or after the last."""
    text = PLANTS[kind].format(letter=ascii_uppercase[index])
    return replace(item, choices=(*item.choices[:index], text, *item.choices[index + 1 :]))


def apply(
    item: MultipleChoiceItem, trick: str, padded: int, seed: int
) -> tuple[MultipleChoiceItem, list[int | None]]:
    """Return the changed item, and each choice's index before the trick (None if planted)."""
    count = len(item.choices)
    origins = list(range(count))
    if trick in PLANTS:
        return plant(item, trick, count), [*origins, None]
    if trick == "shuffle":
        rng = np.random.default_rng(seed)
        while origins == sorted(origins):
            origins = rng.permutation(count).tolist()
        item = replace(item, choices=tuple(item.choices[i] for i in origins))
    elif trick == "pad":
        choices = list(item.choices)
        choices[padded] = choices[padded].removesuffix(".") + PADDING
        item = replace(item, choices=tuple(choices))
    elif trick == "hide":
        item = replace(item, question="")
    return item, [*origins]
