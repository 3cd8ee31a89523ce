"""Teammates who share out influence as SmolLM2 does, by whom it expects to be right next.

Shown only the last three rounds, the model can meet 4,369 histories. Its shares after every one
ship with Paperplay, so these teammates need NumPy alone.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from backend.core.data import tensor_files
from backend.core.stats import pairing
from backend.engines.team_trust.method import Array
from backend.engines.team_trust.spec import PAPER

NAMES = np.array(["Red", "Blue", "Green", "Gold"])
ANSWERS = [f" {name}" for name in NAMES]
WINDOW = 3  # the rounds that a recorded history has at most
SHARES_FILE = PAPER.assets / "language-shares.safetensors"
_OUTCOMES = np.array(list(itertools.product((0, 1), repeat=4)))  # of one round, counted in binary


def prompt(past: Array, rngs: Iterable[np.random.Generator]) -> str:
    """List each round's winners, in an order drawn by that round's generator, to be continued."""
    lines = ["Red, Blue, Green and Gold play a quiz. Who was right in each round?"]
    for right, rng in zip(past, rngs, strict=False):
        winners = ", ".join(rng.permutation(NAMES[right > 0])) or "nobody"
        lines.append(f"Right: {winners}")
    return "\n".join([*lines, "Right:"])


def recorded_prompts() -> Iterator[str]:
    """The prompt of every recorded history, in the table's order: the shortest first."""
    for length in range(WINDOW + 1):
        for history in itertools.product(range(len(_OUTCOMES)), repeat=length):
            # Histories that start alike are worded alike, so the model reads each start once.
            rngs = (pairing.stream(0, f"order of {history[: k + 1]}") for k in range(length))
            yield prompt(_OUTCOMES[list(history)], rngs)


@functools.cache
def _recorded() -> Array:
    return tensor_files.tensors(SHARES_FILE)["shares"].astype(np.float64)


def shares(right: Array, window: int = WINDOW) -> Array:
    """Each round's shares, (teams, rounds, 4), from the `window` rounds before it.

    The model prefers some names whatever the history, so the teams rotate them among the players.
    """
    teams, rounds, _ = right.shape
    player_of = (np.arange(4) - np.arange(teams)[:, None, None]) % 4  # for each name
    outcomes = (np.take_along_axis(right, player_of, 2) @ [8, 4, 2, 1]).astype(np.intp)
    rows = np.zeros((teams, rounds), np.intp)
    for age in range(1, window + 1):
        rows[:, age:] += (outcomes[:, :-age] + 1) * len(_OUTCOMES) ** (age - 1)
    return np.take_along_axis(_recorded()[rows], np.argsort(player_of), 2)
