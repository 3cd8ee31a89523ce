"""The operator's own adapters, on the small model or on a Stable Diffusion pipeline."""

from collections.abc import Callable, Iterator
from typing import Any

from torch import Tensor

from backend.core.contract.results import Outcome, Progress, Record, Steps, records
from backend.core.contract.settings import Upload
from backend.core.models import hub, loading
from backend.engines.diffusion_blend import adapters, method, pipeline
from backend.engines.diffusion_blend.settings import Own
from backend.engines.diffusion_blend.studio import NOISE, Studio, drift, noise, png

Sampler = Callable[[method.Denoiser], Iterator[tuple[Tensor, Tensor]]]


def run(settings: Own, upload: Upload | None) -> Steps[Outcome]:
    """Denoise the same noise with the blend and with the base model."""
    if settings.PIPELINE is None:
        unet = yield from loading.load(hub.DDPM_CIFAR10, adapters.build_unet)
        start = noise(settings.seed, (settings.pictures, 3, 32, 32), unet.device)
        times = method.quadratic_times(settings.own_steps)
        return (
            yield from _compare(
                settings,
                adapters.studio(unet, settings.FILES),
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
    with pipeline.studio(pipe, settings.FILES, asked["prompt"], asked["guidance"]) as studio:
        return (
            yield from _compare(
                settings,
                studio,
                lambda model: method.sample(model, start, times, alpha_bar=schedule),
                lambda latents: pipeline.decode(pipe, latents),
            )
        )


def _compare(
    settings: Own, studio: Studio, sample: Sampler, decode: Callable[[Tensor], tuple[Tensor, bool]]
) -> Steps[Outcome]:
    """Decoding a large picture is slow, so each model's is shown only when it is done."""
    blend = studio.mixed(settings.method, settings.weights, settings.strength, settings.seed)
    rows: list[Record] = []
    drawn, notes, steps = [], [], settings.own_steps
    for done, (kind, model) in enumerate({"blend": blend, "base": studio.base}.items()):
        for step, (state, _) in enumerate(sample(model), 1):
            last = state
            yield Progress(message=f"Denoising the {kind}", fraction=(done + step / steps) / 2)
        pictures, flagged = decode(last)
        drawn.append(pictures.clamp(-1, 1))
        notes += [f"The pipeline's safety checker blacked out the {kind}."] * flagged
        count = len(pictures)
        rows += records(model=[kind] * count, image=range(count), png=list(map(png, pictures)))
        moved = drift(*drawn).square().mean().sqrt() if done else None
        outcome = Outcome(
            metrics={"drift": moved}, tables={"images": rows}, notes=notes, data=[NOISE]
        )
        yield Progress(message="Decoding", fraction=(done + 1) / 2, partial=outcome)
    return outcome
