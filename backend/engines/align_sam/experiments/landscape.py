"""`align-sam.landscape`: four optimisers in a valley that is deepest where it is narrowest."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Outcome, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.align_sam import method
from backend.engines.align_sam.outputs import (
    AlignSamEndRow,
    AlignSamStepRow,
    AlignSamValleyRow,
    LandscapeOutcome,
)
from backend.engines.align_sam.spec import (
    ALIGN,
    DOUBLE,
    EDGES,
    OPTIMISERS,
    SAM,
    SGD,
    AlignSamLandscapeSettings,
)

Array = NDArray[np.float64]
STEPS, LEARNING_RATE, MOMENTUM = 120, 0.12, 0.6
TEST_SHIFT = 0.4  # how far new data moves the landscape
_DEPTH, _DEEPEST, _TILT, _WIDENING, _BEND = 0.6, -2.0, 0.003, 0.3, 0.35


def valley(x: Array) -> tuple[Array, Array]:
    """Return the y of the valley's floor at each x, and the valley's width there."""
    return _BEND * np.sin(x), 0.75 * np.exp(_WIDENING * x)


def loss(points: Array) -> Array:
    """Return the loss over all the training data, at points of shape (..., 2)."""
    x, y = points[..., 0], points[..., 1]
    floor, width = valley(x)
    offset = (y - floor) / width
    return np.asarray(_DEPTH * np.log1p(offset**2) / 2 + _TILT * (x - _DEEPEST) ** 2)


def gradient(point: Array) -> Array:
    """Return the gradient of `loss` at one point."""
    x, y = point[0], point[1]
    floor, width = valley(x)
    offset = (y - floor) / width
    slope = _DEPTH * offset / (1 + offset**2)  # of the loss, by the offset
    tilt = 2 * _TILT * (x - _DEEPEST)
    along = -slope * (_BEND * math.cos(x) / width + _WIDENING * offset) + tilt
    return np.array([along, slope / width])


def shifted_loss(point: Array) -> float:
    """Return the loss on new data: the mean over shifts of the landscape in 16 directions."""
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    shifts = TEST_SHIFT * np.column_stack([np.cos(angles), np.sin(angles)])
    return float(loss(point + shifts).mean())


class _LandscapePoint:
    """Two weights as a `method.PerturbableModel`. A batch is a shift of the landscape."""

    def __init__(self, start: Array) -> None:
        self.weights = start
        self.learning_rate = LEARNING_RATE
        self._velocity = np.zeros(2)

    def gradient(self, batch: Array) -> Array:
        return gradient(self.weights - batch)

    @contextmanager
    def perturbed(self, epsilon: Array) -> Iterator[None]:
        saved = self.weights
        self.weights = saved + epsilon
        yield
        self.weights = saved

    def descend(self, gradient: Array) -> None:
        self._velocity = MOMENTUM * self._velocity + gradient
        self.weights = self.weights - self.learning_rate * self._velocity


def trajectory(name: str, settings: AlignSamLandscapeSettings) -> list[AlignSamStepRow]:
    """Run one optimiser, and return every other update. All optimisers meet the same batches."""
    shifts = pairing.stream(settings.seed, "batches").normal(0, settings.jitter, (STEPS + 1, 2, 2))
    weight = {SGD: 0, SAM: 1, DOUBLE: 2, ALIGN: settings.weight}[name]
    point = _LandscapePoint(np.array([settings.x, settings.y]))
    rows = []
    for step, (main_shift, auxiliary_shift) in enumerate(shifts):
        point.learning_rate = LEARNING_RATE * min(1, 4 * (1 - step / STEPS))
        before = point.weights
        # The auxiliary batch has a quarter of the rows, and so twice the noise.
        auxiliary_batch = 2 * auxiliary_shift if name == ALIGN else None
        update = method.step(point, main_shift, auxiliary_batch, settings.radius, weight)
        if step % 2 == 0:
            row = AlignSamStepRow(
                method=name,
                step=step,
                place=_rounded(before),
                main=_rounded(update.main),
                auxiliary=None if update.auxiliary is None else _rounded(update.auxiliary),
                push=_rounded(update.epsilon),
                used=_rounded(update.perturbed_gradient),
            )
            rows.append(row)
    return rows


def _rounded(vector: Array) -> list[float]:
    values: list[float] = vector.round(4).tolist()
    return values


def _valley_rows() -> list[AlignSamValleyRow]:
    across = np.linspace(-EDGES[0], EDGES[0], 31)
    floor, widths = valley(across)
    points = zip(across.tolist(), floor.round(3).tolist(), widths.round(3).tolist(), strict=True)
    return [AlignSamValleyRow(x=x, y=y, width=width) for x, y, width in points]


def run(settings: AlignSamLandscapeSettings, upload: Upload | None) -> Steps[LandscapeOutcome]:
    """Run each optimiser, and measure how its last weights fare on new data."""
    yield from ()
    trajectories = {name: trajectory(name, settings) for name in OPTIMISERS}
    points = np.array([rows[-1]["place"] for rows in trajectories.values()])
    _, widths = valley(points[:, 0])
    losses = loss(points)
    ends = [
        AlignSamEndRow(method=name, width=widths[i], train=losses[i], test=shifted_loss(points[i]))
        for i, name in enumerate(OPTIMISERS)
    ]
    sgd, sam, double, align = ends
    _, sam_point, _, align_point = points
    return Outcome(
        metrics={
            "sgd_width": sgd["width"],
            "sam_width": sam["width"],
            "double_width": double["width"],
            "align_width": align["width"],
            "sgd_train": sgd["train"],
            "sam_train": sam["train"],
            "double_train": double["train"],
            "align_train": align["train"],
            "sgd_test": sgd["test"],
            "sam_test": sam["test"],
            "double_test": double["test"],
            "align_test": align["test"],
            "align_from_sam": float(np.linalg.norm(align_point - sam_point)),
        },
        tables={
            "ends": ends,
            "steps": [row for rows in trajectories.values() for row in rows],
            "valley": _valley_rows(),
        },
        data=[Source(name="A landscape that we made up", kind="simulated")],
    )
