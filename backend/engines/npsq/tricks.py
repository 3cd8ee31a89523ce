"""Changes to an item that no person would be fooled by."""

from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from backend.engines.npsq.method import Item
from backend.engines.npsq.settings import PADDING, PLANTS


def plant(item: Item, kind: str, place: int) -> Item:
    """Put a silly choice in that place: over the choice that is there, or after the last."""
    text = PLANTS[kind].format(letter=ascii_uppercase[place])
    return replace(item, choices=(*item.choices[:place], text, *item.choices[place + 1 :]))


def play(item: Item, trick: str, padded: int, seed: int) -> tuple[Item, list[int | None]]:
    """The changed item, and for each of its choices where it stood before (None if nowhere)."""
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
