"""The instant view: a loss over two weights, whose valley is deepest where it is narrowest."""

import math

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Outcome, Record, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.align_sam import method
from backend.engines.align_sam.spec import ALIGN, DOUBLE, EDGES, KEYS, SAM, SGD, Landscape

Array = NDArray[np.float64]
STEPS, RATE, MOMENTUM, SHIFT = 120, 0.12, 0.6, 0.4
_DEPTH, _DEEPEST, _TILT, _WIDENING, _BEND = 0.6, -2.0, 0.003, 0.3, 0.35


def floor(x: Array) -> tuple[Array, Array]:
    """Where the valley runs, and its width there."""
    return _BEND * np.sin(x), 0.75 * np.exp(_WIDENING * x)


def loss(points: Array) -> Array:
    """Over all the training data."""
    x, (middle, width) = points[..., 0], floor(points[..., 0])
    off = (points[..., 1] - middle) / width
    return np.asarray(_DEPTH * np.log1p(off**2) / 2 + _TILT * (x - _DEEPEST) ** 2)


def gradient(point: Array) -> Array:
    """Of `loss`."""
    x, (middle, width) = point[0], floor(point[0])
    off = (point[1] - middle) / width
    steep = _DEPTH * off / (1 + off**2)
    along = -steep * (_BEND * math.cos(x) / width + _WIDENING * off) + 2 * _TILT * (x - _DEEPEST)
    return np.array([along, steep / width])


def shifted_loss(point: Array) -> float:
    """New data sees the land shifted, in a direction that nobody knows."""
    turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    return float(loss(point + SHIFT * np.column_stack([np.cos(turns), np.sin(turns)])).mean())


def walk(name: str, settings: Landscape) -> list[Record]:
    """Every other step's place, gradients and push. All methods meet the same batches."""
    shifts = pairing.stream(settings.seed, "batches").normal(0, settings.jitter, (STEPS + 1, 2, 2))
    weight = {SGD: 0, SAM: 1, DOUBLE: 2, ALIGN: settings.weight}[name]
    point, speed, rows = np.array([settings.x, settings.y]), np.zeros(2), []
    for step, (first, second) in enumerate(shifts):
        main = gradient(point - first)
        auxiliary = gradient(point - 2 * second) if name == ALIGN else None  # a quarter the rows
        push = method.push(main, auxiliary, settings.radius, weight)
        used = gradient(point + push - first)
        if step % 2 == 0:
            vectors = {
                "place": point,
                "main": main,
                "auxiliary": auxiliary,
                "push": push,
                "used": used,
            }
            rounded = {key: None if one is None else one.round(4) for key, one in vectors.items()}
            rows.append({"method": name, "step": step} | rounded)
        speed = MOMENTUM * speed + used
        point = point - RATE * min(1, 4 * (1 - step / STEPS)) * speed
    return rows


def run(settings: Landscape, upload: Upload | None) -> Steps[Outcome]:
    """Walk with each method, and see how its end fares on new data."""
    yield from ()
    walks = {name: walk(name, settings) for name in KEYS}
    ends = np.array([rows[-1]["place"] for rows in walks.values()])
    found: dict[str, Array] = {
        "width": floor(ends[:, 0])[1],
        "train": loss(ends),
        "test": np.array(list(map(shifted_loss, ends))),
    }
    across = np.linspace(-EDGES[0], EDGES[0], 31)
    middle, width = (one.round(3) for one in floor(across))
    apart = {"align_from_sam": np.linalg.norm(ends[3] - ends[1])}
    return Outcome(
        metrics={f"{k}_{n}": v[i] for n, v in found.items() for i, k in enumerate(KEYS.values())}
        | apart,
        tables={
            "ends": records(method=list(KEYS), **found),
            "steps": [row for rows in walks.values() for row in rows],
            "valley": records(x=across, y=middle, width=width),
        },
        data=[Source(name="A landscape that we made up", kind="simulated")],
    )
