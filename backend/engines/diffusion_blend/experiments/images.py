"""`diffusion-blend.images`: pictures from the base model and from a blend, on the same noise."""

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.core.models import hub, loading
from backend.engines.diffusion_blend import method, sampling
from backend.engines.diffusion_blend.model_set import NOISE, noise, png
from backend.engines.diffusion_blend.outputs import (
    DiffusionImageRow,
    DiffusionImagesMetrics,
    DiffusionStepRow,
    ImagesOutcome,
    ModelName,
)
from backend.engines.diffusion_blend.settings import MODEL_WORDS, REWARDS, DiffusionImagesSettings

_base_rows: Memo[list[DiffusionImageRow]] = Memo(16)  # no slider changes the base model's pictures


def _rewards(rows: list[DiffusionImageRow], weights: list[float]) -> list[float]:
    """Return the three mean rewards and their weighted sum, or nothing for unfinished pictures."""
    if not rows or "vivid" not in rows[0]:
        return []
    means = sampling.mean_rewards(rows)
    each = [means[name] for name in REWARDS]
    return [*each, float(method.normalise(weights) @ each)]


def _metrics(
    base: list[DiffusionImageRow], blend: list[DiffusionImageRow], weights: list[float]
) -> DiffusionImagesMetrics:
    metrics = DiffusionImagesMetrics()
    if found := _rewards(base, weights):
        vivid, smooth, vehicle, total = found
        metrics.update(
            {
                "base_vivid": vivid,
                "base_smooth": smooth,
                "base_vehicle": vehicle,
                "base_reward": total,
            }
        )
    if found := _rewards(blend, weights):
        vivid, smooth, vehicle, total = found
        metrics.update(
            {
                "blend_vivid": vivid,
                "blend_smooth": smooth,
                "blend_vehicle": vehicle,
                "blend_reward": total,
            }
        )
    return metrics


def run(settings: DiffusionImagesSettings, upload: Upload | None) -> Steps[ImagesOutcome]:
    """Denoise the same noise with the blend, streaming it, and then with the base model."""
    unet, models, functions = yield from sampling.load()
    start = noise(settings.seed, (settings.images, 3, 32, 32), unet.device)
    key = (settings.seed, settings.images, settings.steps, loading.dtype(hub.DDPM_CIFAR10))
    drawn: dict[ModelName, list[DiffusionImageRow]] = {
        "base": _base_rows.get(key) or [],
        "blend": [],
    }
    todo: dict[ModelName, method.Denoiser] = {
        "blend": models.mixed(settings.method, settings.weights, settings.strength, settings.seed)
    }
    if not drawn["base"]:
        todo["base"] = models.base
    denoising: list[DiffusionStepRow] = []
    for done, (name, model) in enumerate(todo.items()):
        previous = start
        for step, (state, clean) in enumerate(sampling.denoise(model, start, settings.steps), 1):
            scores = sampling.score(clean, functions if step == settings.steps else {})
            drawn[name] = [
                {"model": name, "image": i, **scores[i], "png": png(picture)}
                for i, picture in enumerate(clean)
            ]
            if name == "blend":  # noise has thrice the range of a picture, so it is dimmed to fit
                dimmed = previous[0] / max(1.0, float(previous[0].abs().quantile(0.98)))
                denoising.append(
                    {"step": step, "state_png": png(dimmed), "guess_png": png(clean[0])}
                )
            previous = state
            outcome: ImagesOutcome = Outcome(
                metrics=_metrics(drawn["base"], drawn["blend"], settings.weights),
                tables={"images": drawn["base"] + drawn["blend"], "denoising": denoising},
                data=[NOISE],
            )
            yield Progress(
                message=f"Denoising with {MODEL_WORDS[name]}: step {step} of {settings.steps}",
                fraction=(done + step / settings.steps) / len(todo),
                partial=outcome,
            )
    _base_rows.put(key, drawn["base"])
    return outcome
