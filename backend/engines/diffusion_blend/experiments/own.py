"""`diffusion-blend.own`: the operator's adapters, on the small model or on Stable Diffusion."""

from collections.abc import Callable, Iterator
from typing import Any

from torch import Tensor

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.models import hub, loading
from backend.engines.diffusion_blend import adapters, method, pipeline
from backend.engines.diffusion_blend.model_set import NOISE, ModelSet, drift, noise, png
from backend.engines.diffusion_blend.outputs import DiffusionImageRow, ModelName, OwnOutcome
from backend.engines.diffusion_blend.settings import MODEL_WORDS, DiffusionOwnSettings

Sampler = Callable[[method.Denoiser], Iterator[tuple[Tensor, Tensor]]]


def run(settings: DiffusionOwnSettings, upload: Upload | None) -> Steps[OwnOutcome]:
    """Denoise the same noise with the blend and with the base model."""
    if settings.PIPELINE is None:
        unet = yield from loading.load(hub.DDPM_CIFAR10, adapters.build_unet)
        start = noise(settings.seed, (settings.pictures, 3, 32, 32), unet.device)
        times = method.quadratic_times(settings.own_steps)
        return (
            yield from _compare(
                settings,
                adapters.model_set(unet, settings.FILES),
                lambda model: method.sample(model, start, times, clip=True),
                lambda pictures: (pictures, False),
            )
        )
    pipe = yield from loading.load(settings.PIPELINE, pipeline.build)
    size, asked = pipe.unet.config.sample_size, dict[str, Any](settings)
    shape = (settings.pictures, pipe.unet.config.in_channels, size, size)
    start = noise(settings.seed, shape, pipe.device)
    pipe.scheduler.set_timesteps(settings.own_steps)
    times, schedule = pipe.scheduler.timesteps.tolist(), pipe.scheduler.alphas_cumprod.numpy()
    with pipeline.model_set(pipe, settings.FILES, asked["prompt"], asked["guidance"]) as models:
        return (
            yield from _compare(
                settings,
                models,
                lambda model: method.sample(model, start, times, alpha_bar=schedule),
                lambda latents: pipeline.decode(pipe, latents),
            )
        )


def _compare(
    settings: DiffusionOwnSettings,
    models: ModelSet,
    sample: Sampler,
    decode: Callable[[Tensor], tuple[Tensor, bool]],
) -> Steps[OwnOutcome]:
    """Sample with both models. Decoding is slow, so a picture is shown only when it is done."""
    blend = models.mixed(settings.method, settings.weights, settings.strength, settings.seed)
    rows: list[DiffusionImageRow] = []
    drawn, notes, steps = [], [], settings.own_steps
    both: dict[ModelName, method.Denoiser] = {"blend": blend, "base": models.base}
    for done, (kind, model) in enumerate(both.items()):
        for step, (state, _) in enumerate(sample(model), 1):
            last = state
            yield Progress(
                message=f"Denoising with {MODEL_WORDS[kind]}", fraction=(done + step / steps) / 2
            )
        pictures, flagged = decode(last)
        drawn.append(pictures.clamp(-1, 1))
        if flagged:
            notes.append(
                f"The pipeline's safety checker blacked out the picture of {MODEL_WORDS[kind]}."
            )
        rows += [{"model": kind, "image": i, "png": png(one)} for i, one in enumerate(pictures)]
        moved = float(drift(*drawn).square().mean().sqrt()) if done else None
        outcome: OwnOutcome = Outcome(
            metrics={"drift": moved}, tables={"images": rows}, notes=notes, data=[NOISE]
        )
        yield Progress(message="Decoding", fraction=(done + 1) / 2, partial=outcome)
    return outcome
