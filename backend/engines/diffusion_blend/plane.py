"""The flat world: each "picture" is a point, so the blend can be held against the exact answer."""

import numpy as np

from backend.core.results import Outcome, Progress, Source, Steps, records
from backend.core.settings import Upload
from backend.engines.diffusion_blend import method
from backend.engines.diffusion_blend.mixture import Array, Mixture
from backend.engines.diffusion_blend.spec import Plane

POINTS, STEPS = 300, 40
_ANGLES = np.linspace(0, 2 * np.pi, 8, endpoint=False)
BASE = Mixture(np.zeros(8), 2.5 * np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1), 0.09)
SLOPES = 2 * np.eye(2)  # the rewards: one grows to the right, the other upwards


def run(settings: Plane, upload: Upload | None) -> Steps[Outcome]:
    """Send the same noise through the base, the blend, and the exactly aligned model."""
    yield Progress(message="Sampling")
    w = method.normalise(settings.weights)
    tuned = [BASE.aligned(slope / settings.kl_weight).denoise for slope in SLOPES]
    blend = method.blend(BASE.denoise, tuned, settings.weights, settings.strength)
    exact = BASE.aligned(settings.strength * w @ SLOPES / settings.kl_weight)
    start = np.random.default_rng(settings.seed).standard_normal((POINTS, 2))

    def draw(model: method.Denoiser) -> Array:
        *_, (last, _) = method.sample(model, start, method.even_times(STEPS))
        return np.asarray(last)

    points, target, base = draw(blend), draw(exact.denoise), draw(BASE.denoise)
    return Outcome(
        metrics={
            "distance": np.linalg.norm(points - target, axis=1).mean(),
            "base_distance": np.linalg.norm(base - target, axis=1).mean(),
            "reward": (points @ (w @ SLOPES)).mean(),
            "target_reward": (target @ (w @ SLOPES)).mean(),
            "base_reward": (base @ (w @ SLOPES)).mean(),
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
        },
        data=[Source(name="A ring of eight Gaussians", kind="simulated")],
    )
