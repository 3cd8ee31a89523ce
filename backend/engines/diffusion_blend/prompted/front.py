"""The blend's rewards all over the triangle, and along each slider, on fresh noise and prompts."""

import functools
import json
from collections.abc import Sequence

import torch
from torch import Tensor

from backend.core.files import write_whole
from backend.core.stats import pairing
from backend.engines.diffusion_blend.model_set import webp
from backend.engines.diffusion_blend.outputs import DiffusionFrontRow
from backend.engines.diffusion_blend.prompted import model, prompts, rewards
from backend.engines.diffusion_blend.prompted.model import Prompting
from backend.engines.diffusion_blend.prompted.prompts import Caption
from backend.engines.diffusion_blend.settings import SHIPPED_ADAPTERS, DiffusionDrawSettings

FILE = model.FOLDER / "front.json"
SEED, PICTURES, SHOWN = 1, 32, 2
# Happy, warm and night: in tenths along the edge between the two that conflict, and else in fifths.
POINTS = [
    [happy / 10, warm / 10, (10 - happy - warm) / 10]
    for happy in range(0, 11, 2)
    for warm in range(0, 11 - happy, 2 if happy else 1)
]


def survey(seed: int, count: int, **values: float) -> tuple[Tensor, list[Caption]]:
    """Pictures of prompts at random, as `diffusion-blend.draw` makes them with these settings."""
    prompted, settings = model.load(), DiffusionDrawSettings.parse(values)
    captions: list[Caption] = [
        prompts.draw(pairing.stream(seed, f"prompt {i}")) for i in range(count)
    ]
    prompting = Prompting(prompted, prompted.words(captions), settings.draw_guidance)
    models = prompting.model_set([model.shipped(name) for name in SHIPPED_ADAPTERS])
    blend = models.mixed(settings.method, settings.weights[:-1], settings.strength, seed)
    *_, (pictures, _) = prompted.sample(blend, prompted.noises(seed, range(count), settings.steps))
    return pictures, captions


def measure(weights: Sequence[float]) -> DiffusionFrontRow:
    """One point of the triangle."""
    happy, warm, night = weights
    pictures, _ = survey(SEED, PICTURES, happy=happy, warm=warm, night=night)
    each = rewards.standardised(model.load().judge)
    means = {name: round(float(reward(pictures).mean()), 3) for name, reward in each.items()}
    return DiffusionFrontRow(
        weights=list(weights),
        happy=means["happy"],
        warm=means["warm"],
        night=means["night"],
        webp=webp(torch.cat(list(pictures[:SHOWN]), 2), thumbnail=True),
    )


def write() -> None:
    """Measure every point, and keep them."""
    content = {"front_format": 1, "points": [measure(weights) for weights in POINTS]}
    write_whole(FILE, json.dumps(content).encode() + b"\n")


@functools.cache
def read() -> list[DiffusionFrontRow]:
    """The points as they ship."""
    return list(json.loads(FILE.read_bytes())["points"])
