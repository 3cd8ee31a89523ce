"""What a Push-T policy sees and says. All of it is measured from the T, and turns with it.

So what is learned about one side of the T holds wherever the T lies, which a small network needs.
"""

import numpy as np

from backend.engines.mip.scene import Array, turned
from backend.engines.mip.spec import GOAL

REACH = 100  # pixels that count as 1
_WAVES = np.array([2.0, 5.0])


def observe(pairs: Array) -> Array:
    """From items x (the state before, the state now) x 5."""
    before, now = pairs[:, 0], pairs[:, 1]
    ways = (now[:, :2] - now[:, 2:4], GOAL[:2] - now[:, 2:4], 5 * (now[:, :2] - before[:, :2]))
    pusher, goal, moved = (turned(way, -now[:, 4]) / REACH for way in ways)
    turn = GOAL[2] - now[:, 4:]
    plain = np.hstack([pusher, goal, np.sin(turn), np.cos(turn)])
    waves = (plain[..., None] * _WAVES).reshape(len(plain), -1)
    return np.hstack([plain, moved, np.sin(waves) / 2, np.cos(waves) / 2])


def encode(chunks: Array, now: Array) -> Array:
    """Actions (items x chunk x 2) as the network should say them."""
    return turned(chunks - now[:, None, :2], -now[:, 4:]).reshape(len(now), -1) / REACH


def decode(said: Array, now: Array) -> Array:
    """The way back, to places on the table."""
    return turned(said.reshape(len(now), -1, 2) * REACH, now[:, 4:]) + now[:, None, :2]


def mirrored(states: Array, actions: Array) -> tuple[Array, Array]:
    """An episode reflected in the outline's own axis, which is as good a demonstration."""

    def across(points: Array) -> Array:
        return turned(turned(points - GOAL[:2], -GOAL[2]) * [-1, 1], GOAL[2]) + GOAL[:2]

    parts = (across(states[:, :2]), across(states[:, 2:4]), 2 * GOAL[2] - states[:, 4:])
    return np.hstack(parts), across(actions)
