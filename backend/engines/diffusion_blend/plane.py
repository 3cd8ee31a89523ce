"""The flat world: each "picture" is a point, so the blend can be held against the exact answer."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.engines.diffusion_blend import method
from backend.engines.diffusion_blend.mixture import Array, Mixture
from backend.engines.diffusion_blend.settings import REWARDS, Plane

POINTS, STEPS, PATHS, GRID = 300, 40, 14, 61
_ANGLES = np.radians([*range(0, 360, 45), 0, 120, 240])
_UNITS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)
BASE = Mixture(np.zeros(8), 2.5 * _UNITS[:8], 0.09)
SLOPES = 2 * _UNITS[8:]  # each reward grows in its own direction, so any two are in conflict


def run(settings: Plane, upload: Upload | None) -> Steps[Outcome]:
    """Send the same noise through the base, the blend, and the exactly aligned model."""
    yield Progress(message="Sampling")
    slope = method.normalise(settings.weights) @ SLOPES
    tuned = [BASE.aligned(own / settings.kl_weight).denoise for own in SLOPES]
    blend = method.blend(BASE.denoise, tuned, settings.weights, settings.strength)
    exact = BASE.aligned(settings.strength * slope / settings.kl_weight)
    start = np.random.default_rng(settings.seed).standard_normal((POINTS, 2))

    def draw(model: method.Denoiser) -> Array:
        """(steps + 1, points, 2)."""
        return np.array(
            [start, *(x for x, _ in method.sample(model, start, method.even_times(STEPS)))]
        )

    paths = draw(blend)
    points, target, base = paths[-1], draw(exact.denoise)[-1], draw(BASE.denoise)[-1]
    axis = np.linspace(-1, 1, GRID) * max(3.6, np.abs(points).max(), np.abs(target).max() + 0.3)
    grid = np.stack(np.meshgrid(axis, axis), -1)
    step, path = np.indices((STEPS + 1, PATHS)).reshape(2, -1)
    return Outcome(
        metrics={
            "distance": np.linalg.norm(points - target, axis=1).mean(),
            "base_distance": np.linalg.norm(base - target, axis=1).mean(),
            "reward": (points @ slope).mean(),
            "target_reward": (target @ slope).mean(),
            "base_reward": (base @ slope).mean(),
        },
        tables={
            "points": records(
                x=points[:, 0], y=points[:, 1], target_x=target[:, 0], target_y=target[:, 1]
            ),
            "target": records(
                weight=exact.weights,
                x=exact.means[:, 0],
                y=exact.means[:, 1],
                variance=np.full(len(exact.means), exact.variance),
            ),
            "paths": records(point=path, step=step, x=paths[step, path, 0], y=paths[step, path, 1]),
            # One row of a square grid per record; the same values serve for x.
            "density": records(y=axis, log_density=exact.log_density(grid).round(2)),
            "rewards": records(reward=list(REWARDS), x=SLOPES[:, 0], y=SLOPES[:, 1]),
        },
        data=[Source(name="A ring of eight Gaussians", kind="simulated")],
    )
