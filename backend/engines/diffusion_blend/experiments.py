"""Diffusion Blend on a real image model."""

import base64
import io
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from backend.core import hub, models, stats
from backend.core.memo import Memo
from backend.core.results import Outcome, Progress, Record, Source, Steps, records, stage
from backend.core.settings import Upload
from backend.engines.diffusion_blend import adapters, method, rewards
from backend.engines.diffusion_blend.spec import PAPER, Check, Images

NOISE = Source(name="Pictures drawn by the model from seeded noise", kind="simulated")
_base_pictures: Memo[Tensor] = Memo(16)


def images(settings: Images, upload: Upload | None) -> Steps[Outcome]:
    """Denoise the same noise with the blend, streaming it, and then with the base model."""
    unet = yield from models.load(hub.DDPM_CIFAR10, adapters.build_unet)
    noise = _noise(settings.seed, settings.images, unet)
    key = (settings.seed, settings.images, settings.steps)
    drawn = {}
    if (known := _base_pictures.get(key)) is not None:
        drawn["base"] = known
    todo = {"blend": _chosen(unet, settings)}
    if known is None:
        todo["base"] = adapters.denoiser(unet)
    times = method.quadratic_times(settings.steps)
    for done, (kind, model) in enumerate(todo.items()):
        for step, (_, clean) in enumerate(method.sample(model, noise, times, clip=True), 1):
            drawn[kind] = clean.cpu()
            yield Progress(
                message=f"Denoising the {kind}: step {step} of {settings.steps}",
                fraction=(done + step / settings.steps) / len(todo),
                partial=_gallery(drawn),
            )
    _base_pictures.put(key, drawn["base"])
    return _gallery(drawn)


def _chosen(unet: Any, settings: Images) -> method.Denoiser:
    factors = [adapters.read(reward) for reward in rewards.REWARDS]
    if settings.method == "soup":
        return adapters.denoiser(unet, adapters.soup(factors, settings.weights), settings.strength)
    base, tuned = adapters.denoiser(unet), [adapters.denoiser(unet, f) for f in factors]
    if settings.method == "mpa":
        return method.blend(base, tuned, settings.weights, settings.strength)
    shares = method.shares(settings.weights, settings.strength)
    return method.take_turns([base, *tuned], shares, np.random.default_rng(settings.seed))


def _noise(seed: int, count: int, unet: Any) -> Tensor:
    """Picture i starts from the same noise however many are drawn, and on any device."""
    noise = np.random.default_rng(seed).standard_normal((count, 3, 32, 32), dtype=np.float32)
    return torch.from_numpy(noise).to(unet.device)


def _gallery(drawn: dict[str, Tensor]) -> Outcome:
    table: list[Record] = []
    metrics: dict[str, Any] = {}
    for kind, pictures in sorted(drawn.items()):
        colour, rough = rewards.colourfulness(pictures), rewards.roughness(pictures)
        metrics |= {f"{kind}_colourfulness": colour.mean(), f"{kind}_roughness": rough.mean()}
        table += records(
            model=[kind] * len(pictures),
            image=list(range(len(pictures))),
            colourfulness=colour,
            roughness=rough,
            png=[_png(picture) for picture in pictures],
        )
    return Outcome(metrics=metrics, tables={"images": table}, data=[NOISE])


def _png(picture: Tensor) -> str:
    pixels = ((picture + 1) * 127.5).round().byte().permute(1, 2, 0).numpy()
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def claim(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """Draw the same noises with every method at equal preferences, and compare the rewards."""
    unet = yield from models.load(hub.DDPM_CIFAR10, adapters.build_unet)
    factors, w = [adapters.read(reward) for reward in rewards.REWARDS], [0.5, 0.5]
    base, tuned = adapters.denoiser(unet), [adapters.denoiser(unet, f) for f in factors]
    rng = np.random.default_rng(settings.seed)
    contenders = {
        "DB-MPA": ("paper", method.blend(base, tuned, w)),
        "DB-MPA-LS": ("reference", method.take_turns(tuned, w, rng)),
        "Soup of LoRA factors": ("baseline", adapters.denoiser(unet, adapters.soup(factors, w))),
        "Soup of full weights": (
            "baseline",
            adapters.denoiser(unet, adapters.full_soup(factors, w)),
        ),
        "Base model": ("reference", base),
    }
    earned: dict[str, list[float]] = {name: [] for name in contenders}
    batches = _noise(settings.seed, settings.pictures, unet).split(3)
    total = len(batches) * len(contenders)
    for b, noise in enumerate(batches):
        for i, (name, (_, model)) in enumerate(contenders.items(), b * len(contenders)):
            drawing = _draw(model, noise, settings.steps)
            pictures = yield from stage(drawing, i / total, (i + 1) / total, f"Drawing: {name}")
            each = torch.stack([reward(pictures) for reward in rewards.REWARDS.values()])
            earned[name] += each.mean(0).tolist()
        roles = {name: role for name, (role, _) in contenders.items()}
        outcome = _compare(earned, roles, settings.seed)
        yield Progress(message="Comparing", fraction=(b + 1) / len(batches), partial=outcome)
    return outcome


def _draw(model: method.Denoiser, noise: Tensor, steps: int) -> Steps[Tensor]:
    pictures = noise
    trajectory = method.sample(model, noise, method.quadratic_times(steps), clip=True)
    for step, (_, clean) in enumerate(trajectory, 1):
        pictures = clean
        yield Progress(message="Denoising", fraction=step / steps)
    return pictures


def _compare(earned: dict[str, list[float]], roles: dict[str, str], seed: int) -> Outcome:
    soups = [name for name, role in roles.items() if role == "baseline"]
    best = max(soups, key=lambda name: sum(earned[name]))
    effect = stats.bootstrap_mean(np.subtract(earned["DB-MPA"], earned[best]), seed)
    rows = [stats.method_row(n, r, stats.bootstrap_mean(earned[n], seed)) for n, r in roles.items()]
    return Outcome(
        metrics={"effect": effect.value},
        tables={"methods": rows},
        claim=stats.judge(PAPER.claim.statement, effect),
        notes=[f"The stronger baseline was: {best}."],
        data=[NOISE],
    )
