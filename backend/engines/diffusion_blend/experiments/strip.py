"""`diffusion-blend.strip`: the same noise, denoised at five stops across one slider."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.engines.diffusion_blend import sampling
from backend.engines.diffusion_blend.model_set import NOISE, noise, png
from backend.engines.diffusion_blend.outputs import (
    DiffusionStopRow,
    DiffusionStripImageRow,
    DiffusionStripMetrics,
    StripOutcome,
)
from backend.engines.diffusion_blend.settings import (
    REWARDS,
    STOPS,
    STRIP_PICTURES,
    DiffusionStripSettings,
)


def stops(settings: DiffusionStripSettings) -> list[tuple[float, list[float], float]]:
    """Each stop's value, weights and strength. A preference is swept as its share of the blend."""
    if settings.sweep == "strength":
        values = np.linspace(0, 1 if settings.method == "ls" else 2, STOPS).tolist()
        return [(value, settings.weights, value) for value in values]
    swept = np.array([name == settings.sweep for name in REWARDS], dtype=np.float64)
    rest = (1 - swept) * settings.weights
    shares = np.linspace(0, 1, STOPS).tolist()
    if not rest.any():  # then it is traded against the base model
        return [(share, swept.tolist(), share * settings.strength) for share in shares]
    return [
        (s, (s * swept + (1 - s) * rest / rest.sum()).tolist(), settings.strength) for s in shares
    ]


def _changes(curve: list[DiffusionStopRow]) -> DiffusionStripMetrics:
    if not curve:
        return {}
    first, last = curve[0], curve[-1]
    return {
        "vivid_change": last["vivid"] - first["vivid"],
        "smooth_change": last["smooth"] - first["smooth"],
        "vehicle_change": last["vehicle"] - first["vehicle"],
    }


def run(settings: DiffusionStripSettings, upload: Upload | None) -> Steps[StripOutcome]:
    """Denoise the same noise at each stop of one slider."""
    unet, models, functions = yield from sampling.load()
    start = noise(settings.seed, (STRIP_PICTURES, 3, 32, 32), unet.device)
    finished: list[DiffusionStripImageRow] = []
    curve: list[DiffusionStopRow] = []
    for done, (value, weights, strength) in enumerate(stops(settings)):
        model = models.mixed(settings.method, weights, strength, settings.seed)
        for step, (_, clean) in enumerate(sampling.denoise(model, start, settings.steps), 1):
            scores = sampling.score(clean, functions if step == settings.steps else {})
            rows: list[DiffusionStripImageRow] = [
                {"stop": value, "image": i, **scores[i], "png": png(picture)}
                for i, picture in enumerate(clean)
            ]
            if step == settings.steps:
                curve.append({"stop": value, **sampling.mean_rewards(scores)})
            outcome: StripOutcome = Outcome(
                metrics=_changes(curve),
                tables={"images": finished + rows, "rewards": curve},
                data=[NOISE],
            )
            yield Progress(
                message=f"Denoising stop {done + 1} of {STOPS}",
                fraction=(done + step / settings.steps) / STOPS,
                partial=outcome,
            )
        finished += rows
    return outcome
