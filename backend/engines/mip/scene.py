"""Push-T: a round pusher must slide a T onto its outline. The physics is pymunk's.

A state is the pusher's x and y, then the T's x, y and angle. An action is where the pusher should
go.
"""

import numpy as np
import pymunk
import shapely
from numpy.typing import ArrayLike, NDArray

from backend.engines.mip.spec import GOAL, OUTLINE, PUSHER

Array = NDArray[np.float64]
ENOUGH = 0.95  # of the outline covered
_BAR, _STEM = [(-60, 0), (60, 0), (60, 30), (-60, 30)], [(-15, 30), (15, 30), (15, 120), (-15, 120)]
_WALLS, _TICK, _TICKS = (5, 506), 0.01, 10


def turned(points: ArrayLike, angles: ArrayLike) -> Array:
    """Points (... x 2) about the origin, each by its angle."""
    found = (np.asarray(points) @ [1, 1j]) * np.exp(1j * np.asarray(angles))
    return np.stack([found.real, found.imag], -1)


def coverage(poses: Array) -> Array:
    """The share of the outline that the T covers, in each pose."""
    poses = np.vstack([GOAL, poses])
    shapes = shapely.polygons(turned(OUTLINE, poses[:, 2:]) + poses[:, None, :2])
    return np.asarray(shapely.area(shapely.intersection(shapes[1:], shapes[0])) / shapes[0].area)


class Scene:
    """The table, with no friction and no coasting."""

    def __init__(self, state: ArrayLike) -> None:
        x, y, *place, angle = np.asarray(state, float).tolist()
        self._space = space = pymunk.Space()
        space.damping = 0
        low, high = _WALLS
        corners = [(low, high), (low, low), (high, low), (high, high)]
        space.add(
            *(pymunk.Segment(space.static_body, corners[i - 1], corners[i], 2) for i in range(4))
        )
        self._pusher = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        self._pusher.position = x, y
        # Twice the bar's moment is not a real T's, but it is what the demonstrators felt.
        self._block = block = pymunk.Body(1, 2 * pymunk.moment_for_poly(1, _BAR))
        block.center_of_gravity = 0, 45
        block.angle = angle  # first, since turning it about its centre of gravity moves it
        block.position = place[0], place[1]
        parts = (pymunk.Poly(block, part) for part in (_BAR, _STEM))
        space.add(self._pusher, pymunk.Circle(self._pusher, PUSHER), block, *parts)

    @property
    def state(self) -> list[float]:
        """Where everything is."""
        return [*self._pusher.position, *self._block.position, self._block.angle]

    def step(self, action: ArrayLike) -> list[float]:
        """A tenth of a second, in which a damped spring pulls the pusher to the action."""
        target, pusher = complex(*np.asarray(action)), self._pusher
        place, speed = complex(*pusher.position), complex(*pusher.velocity)
        for _ in range(_TICKS):
            speed += _TICK * (100 * (target - place) - 20 * speed)
            place += _TICK * speed
            pusher.velocity = speed.real, speed.imag
            self._space.step(_TICK)
        return self.state
