"""A Push-T policy's observations and actions, in the frame of the T-shaped block.

The frame moves and rotates with the block. So what is learned about one side of the T holds
wherever the T lies, which a small network needs. A state is as in `scene.py`.
"""

import numpy as np

from backend.engines.mip.scene import Array, rotate
from backend.engines.mip.spec import GOAL

UNIT = 100  # pixels that count as 1
_FOURIER_FREQUENCIES = np.array([2.0, 5.0])


def observe(history: Array) -> Array:
    """Turn each item's previous and present state, (items, 2, 5), into the network's features."""
    before, now = history[:, 0], history[:, 1]
    pusher, block, angle = now[:, :2], now[:, 2:4], now[:, 4]

    def in_frame(vectors: Array) -> Array:
        return rotate(vectors, -angle) / UNIT

    angle_to_goal = GOAL[2] - angle[:, None]
    geometry = np.hstack(
        [
            in_frame(pusher - block),
            in_frame(GOAL[:2] - block),
            np.sin(angle_to_goal),
            np.cos(angle_to_goal),
        ]
    )
    velocity = in_frame(5 * (pusher - before[:, :2]))
    phases = (geometry[..., None] * _FOURIER_FREQUENCIES).reshape(len(geometry), -1)
    return np.hstack([geometry, velocity, np.sin(phases) / 2, np.cos(phases) / 2])


def encode(chunks: Array, now: Array) -> Array:
    """Turn chunks of actions, (items, chunk, 2), into flat targets relative to the pusher."""
    return rotate(chunks - now[:, None, :2], -now[:, 4:]).reshape(len(now), -1) / UNIT


def decode(outputs: Array, now: Array) -> Array:
    """Turn the network's outputs back into positions on the table, undoing `encode`."""
    return rotate(outputs.reshape(len(now), -1, 2) * UNIT, now[:, 4:]) + now[:, None, :2]


def mirrored(states: Array, actions: Array) -> tuple[Array, Array]:
    """Reflect an episode in the goal's axis of symmetry, which gives as good a demonstration."""

    def reflect(points: Array) -> Array:
        return rotate(rotate(points - GOAL[:2], -GOAL[2]) * [-1, 1], GOAL[2]) + GOAL[:2]

    columns = (reflect(states[:, :2]), reflect(states[:, 2:4]), 2 * GOAL[2] - states[:, 4:])
    return np.hstack(columns), reflect(actions)
