"""`diffusion-blend.plane`: blending two-dimensional models, whose exact alignment is known."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.settings import Upload
from backend.engines.diffusion_blend import method
from backend.engines.diffusion_blend.mixture import Array, Mixture
from backend.engines.diffusion_blend.outputs import PlaneOutcome
from backend.engines.diffusion_blend.settings import REWARDS, DiffusionPlaneSettings

POINTS, STEPS, PATHS, GRID = 300, 40, 14, 61
_ANGLES = np.radians([*range(0, 360, 45), 0, 120, 240])
_UNITS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)
BASE = Mixture(np.zeros(8), 2.5 * _UNITS[:8], 0.09)
SLOPES = 2 * _UNITS[8:]  # each reward grows in its own direction, so any two are in conflict


def run(settings: DiffusionPlaneSettings, upload: Upload | None) -> Steps[PlaneOutcome]:
    """Send the same noise through the base, the blend, and the exactly aligned model."""
    yield Progress(message="Sampling")
    slope = method.normalise(settings.weights) @ SLOPES
    tuned = [BASE.aligned(each / settings.kl_weight).denoise for each in SLOPES]
    blend = method.blend(BASE.denoise, tuned, settings.weights, settings.strength)
    exact = BASE.aligned(settings.strength * slope / settings.kl_weight)
    start = np.random.default_rng(settings.seed).standard_normal((POINTS, 2))

    def draw(model: method.Denoiser) -> Array:
        """Return every sample's path, of shape (steps + 1, points, 2)."""
        return np.array(
            [start, *(x for x, _ in method.sample(model, start, method.even_times(STEPS)))]
        )

    paths = draw(blend)
    points, target, base = paths[-1], draw(exact.denoise)[-1], draw(BASE.denoise)[-1]
    axis = np.linspace(-1, 1, GRID) * max(3.6, np.abs(points).max(), np.abs(target).max() + 0.3)
    grid = np.stack(np.meshgrid(axis, axis), -1)
    log_density = exact.log_density(grid).round(2).tolist()
    return Outcome(
        metrics={
            "distance": float(np.linalg.norm(points - target, axis=1).mean()),
            "base_distance": float(np.linalg.norm(base - target, axis=1).mean()),
            "reward": float((points @ slope).mean()),
            "target_reward": float((target @ slope).mean()),
            "base_reward": float((base @ slope).mean()),
        },
        tables={
            "points": [
                {"x": x, "y": y, "target_x": target_x, "target_y": target_y}
                for x, y, target_x, target_y in np.hstack([points, target]).tolist()
            ],
            "target": [
                {"weight": weight, "x": x, "y": y, "variance": exact.variance}
                for weight, (x, y) in zip(exact.weights, exact.means, strict=True)
            ],
            "paths": [
                {"point": point, "step": step, "x": x, "y": y}
                for step, positions in enumerate(paths[:, :PATHS].tolist())
                for point, (x, y) in enumerate(positions)
            ],
            "density": [
                {"y": y, "log_density": row} for y, row in zip(axis, log_density, strict=True)
            ],
            "rewards": [
                {"reward": name, "x": x, "y": y}
                for name, (x, y) in zip(REWARDS, SLOPES, strict=True)
            ],
        },
        data=[Source(name="A ring of eight Gaussians", kind="simulated")],
    )
