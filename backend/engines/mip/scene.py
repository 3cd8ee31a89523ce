"""Push-T: a round pusher must slide a T-shaped block onto its outline. The physics is pymunk's.

A state is the pusher's x and y, then the T's x, y and angle. An action is the position that the
pusher should move to.
"""

import numpy as np
import pymunk
import shapely
from numpy.typing import ArrayLike, NDArray

from backend.engines.mip.spec import GOAL, OUTLINE, PUSHER_RADIUS

Array = NDArray[np.float64]
SUCCESS_COVERAGE = 0.95  # of the outline covered
_BAR = [(-60, 0), (60, 0), (60, 30), (-60, 30)]
_STEM = [(-15, 30), (15, 30), (15, 120), (-15, 120)]
_WALLS = (5, 506)
_SUBSTEPS, _SUBSTEP_SECONDS = 10, 0.01


def rotate(points: ArrayLike, angles: ArrayLike) -> Array:
    """Rotate points (…, 2) about the origin, each by its own angle."""
    rotated = (np.asarray(points) @ [1, 1j]) * np.exp(1j * np.asarray(angles))
    return np.stack([rotated.real, rotated.imag], -1)


def coverage(poses: Array) -> Array:
    """Give the share of the goal's outline that the T covers, in each pose (x, y, angle)."""
    poses = np.vstack([GOAL, poses])
    shapes = shapely.polygons(rotate(OUTLINE, poses[:, 2:]) + poses[:, None, :2])
    return np.asarray(shapely.area(shapely.intersection(shapes[1:], shapes[0])) / shapes[0].area)


class PushTScene:
    """The simulated table. Nothing has friction, and the block stops unless it is pushed."""

    def __init__(self, state: ArrayLike) -> None:
        pusher_x, pusher_y, block_x, block_y, angle = np.asarray(state, float).tolist()
        self._space = space = pymunk.Space()
        space.damping = 0
        low, high = _WALLS
        corners = [(low, high), (low, low), (high, low), (high, high)]
        for i in range(4):
            space.add(pymunk.Segment(space.static_body, corners[i - 1], corners[i], 2))
        self._pusher = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        self._pusher.position = pusher_x, pusher_y
        # Twice the bar's moment of inertia is not a real T's, but the benchmark uses that value.
        self._block = block = pymunk.Body(1, 2 * pymunk.moment_for_poly(1, _BAR))
        block.center_of_gravity = 0, 45
        block.angle = angle  # first, since turning it about its centre of gravity moves it
        block.position = block_x, block_y
        bar, stem = pymunk.Poly(block, _BAR), pymunk.Poly(block, _STEM)
        space.add(self._pusher, pymunk.Circle(self._pusher, PUSHER_RADIUS), block, bar, stem)

    @property
    def state(self) -> list[float]:
        """The pusher's x and y, then the T's x, y and angle."""
        return [*self._pusher.position, *self._block.position, self._block.angle]

    def step(self, action: ArrayLike) -> list[float]:
        """Simulate a tenth of a second, in which a PD controller drives the pusher to `action`."""
        target, pusher = complex(*np.asarray(action)), self._pusher
        position, velocity = complex(*pusher.position), complex(*pusher.velocity)
        for _ in range(_SUBSTEPS):
            velocity += _SUBSTEP_SECONDS * (100 * (target - position) - 20 * velocity)
            position += _SUBSTEP_SECONDS * velocity
            pusher.velocity = velocity.real, velocity.imag
            self._space.step(_SUBSTEP_SECONDS)
        return self.state
