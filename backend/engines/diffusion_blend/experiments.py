"""Diffusion Blend on a real image model: a gallery, and a strip across one slider."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from torch import Tensor

from backend.core.contract.results import Outcome, Progress, Record, Steps, records
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.core.models import hub, loading
from backend.engines.diffusion_blend import adapters, method, rewards
from backend.engines.diffusion_blend.settings import REWARDS, STOPS, STRIP_PICTURES, Images, Strip
from backend.engines.diffusion_blend.studio import NOISE, Studio, noise, png, remembering

_base_rows: Memo[list[Record]] = Memo(16)  # a slider does not change the base model's pictures


def _shipped(unet: Any) -> Studio:
    made = adapters.studio(unet, [adapters.path(name) for name in REWARDS])
    base, *tuned = (remembering(model, 64) for model in (made.base, *made.tuned))
    return Studio(base, tuned, made.soup)


def _open() -> Steps[tuple[Any, Studio, dict[str, rewards.Reward]]]:
    judges = yield from rewards.load()
    unet = yield from loading.load(hub.DDPM_CIFAR10, adapters.build_unet)
    return unet, loading.derived(unet, _shipped), judges


def _denoise(model: method.Denoiser, start: Tensor, steps: int) -> Iterator[tuple[Tensor, Tensor]]:
    return method.sample(model, start, method.quadratic_times(steps), clip=True)


def _rows(pictures: Tensor, judges: Mapping[str, rewards.Reward], **labels: Any) -> list[Record]:
    """A row per picture. Previews are given no judges, to save their time."""
    earned = {name: reward(pictures) for name, reward in judges.items()}
    table = records(image=range(len(pictures)), **earned, png=[png(p) for p in pictures])
    return [labels | row for row in table]


def _means(rows: list[Record]) -> dict[str, float]:
    return {name: float(np.mean([r[name] for r in rows])) for name in REWARDS if name in rows[0]}


def _earned(drawn: dict[str, list[Record]], weights: list[float]) -> dict[str, float]:
    """Each finished model's mean rewards, and their sum as the preferences weigh them."""
    metrics: dict[str, float] = {}
    for kind, rows in drawn.items():
        if rows and (means := _means(rows)):
            means["reward"] = float(method.normalise(weights) @ list(means.values()))
            metrics |= {f"{kind}_{name}": value for name, value in means.items()}
    return metrics


def images(settings: Images, upload: Upload | None) -> Steps[Outcome]:
    """Denoise the same noise with the blend, streaming it, and then with the base model."""
    unet, studio, judges = yield from _open()
    start = noise(settings.seed, (settings.images, 3, 32, 32), unet.device)
    key = (settings.seed, settings.images, settings.steps, loading.dtype(hub.DDPM_CIFAR10))
    drawn = {"base": _base_rows.get(key) or [], "blend": []}
    todo = {
        "blend": studio.mixed(settings.method, settings.weights, settings.strength, settings.seed)
    }
    if not drawn["base"]:
        todo["base"] = studio.base
    film: list[Record] = []
    for done, (kind, model) in enumerate(todo.items()):
        seen = start
        for step, (state, clean) in enumerate(_denoise(model, start, settings.steps), 1):
            drawn[kind] = _rows(clean, judges if step == settings.steps else {}, model=kind)
            if kind == "blend":  # noise has thrice the range of a picture, so it is dimmed to fit
                dimmed = seen[0] / max(1.0, float(seen[0].abs().quantile(0.98)))
                film.append({"step": step, "state_png": png(dimmed), "guess_png": png(clean[0])})
            seen = state
            outcome = Outcome(
                metrics=_earned(drawn, settings.weights),
                tables={"images": drawn["base"] + drawn["blend"], "denoising": film},
                data=[NOISE],
            )
            yield Progress(
                message=f"Denoising the {kind}: step {step} of {settings.steps}",
                fraction=(done + step / settings.steps) / len(todo),
                partial=outcome,
            )
    _base_rows.put(key, drawn["base"])
    return outcome


def stops(settings: Strip) -> list[tuple[float, list[float], float]]:
    """Each stop's value, weights and strength. A preference is swept as its share of the blend."""
    if settings.sweep == "strength":
        values = np.linspace(0, 1 if settings.method == "ls" else 2, STOPS).tolist()
        return [(value, settings.weights, value) for value in values]
    own = np.array([name == settings.sweep for name in REWARDS], dtype=np.float64)
    rest = (1 - own) * settings.weights
    shares = np.linspace(0, 1, STOPS).tolist()
    if not rest.any():  # then it is traded against the base model
        return [(share, own.tolist(), share * settings.strength) for share in shares]
    return [
        (s, (s * own + (1 - s) * rest / rest.sum()).tolist(), settings.strength) for s in shares
    ]


def strip(settings: Strip, upload: Upload | None) -> Steps[Outcome]:
    """Denoise the same noise at each stop of one slider."""
    unet, studio, judges = yield from _open()
    start = noise(settings.seed, (STRIP_PICTURES, 3, 32, 32), unet.device)
    finished: list[Record] = []
    curve: list[Record] = []
    for done, (value, weights, strength) in enumerate(stops(settings)):
        model = studio.mixed(settings.method, weights, strength, settings.seed)
        for step, (_, clean) in enumerate(_denoise(model, start, settings.steps), 1):
            rows = _rows(clean, judges if step == settings.steps else {}, stop=value)
            if step == settings.steps:
                curve.append({"stop": value} | _means(rows))
            outcome = Outcome(
                metrics={f"{n}_change": curve[-1][n] - curve[0][n] for n in REWARDS if curve},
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
