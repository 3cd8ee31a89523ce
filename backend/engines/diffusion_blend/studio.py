"""A base model with its tuned forms, and the three ways to mix them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from backend.core.contract.results import Source
from backend.core.data.pictures import png as encoded
from backend.core.memo import Memo
from backend.engines.diffusion_blend import method
from backend.engines.diffusion_blend.method import Denoiser

NOISE = Source(name="Pictures drawn from seeded noise", kind="simulated")


@dataclass(frozen=True)
class Studio:
    """`soup` gives the one network whose weight changes are mixed by the given shares."""

    base: Denoiser
    tuned: Sequence[Denoiser]
    soup: Callable[[Sequence[float]], Denoiser]

    def mixed(self, how: str, weights: Sequence[float], strength: float, seed: int) -> Denoiser:
        """The model that a visitor's settings ask for."""
        if how == "mpa":
            return method.blend(self.base, self.tuned, weights, strength)
        shares = method.shares(weights, strength)
        if how == "soup":
            return self.soup(shares[1:])
        rng = np.random.default_rng(seed)
        return method.take_turns([self.base, *self.tuned], shares, rng, together=True)


def remembering(model: Denoiser, answers: int) -> Denoiser:
    """The model with its last answers kept: runs from the same noise share their first step."""
    known: Memo[Tensor] = Memo(answers)

    def denoise(x: Tensor, t: int) -> Tensor:
        key = (t, hashlib.sha256(x.cpu().numpy().tobytes()).digest())
        found = known.get(key)
        return known.put(key, model(x, t)) if found is None else found

    return denoise


def drift(pictures: Tensor, base: Tensor) -> Tensor:
    """Each picture's root mean square distance from the base model's, on colours from 0 to 1."""
    return ((pictures - base) / 2).square().mean((1, 2, 3)).sqrt()


def noise(seed: int, shape: Sequence[int], device: torch.device) -> Tensor:
    """Picture i starts from the same noise however many are drawn, and on any device."""
    drawn = np.random.default_rng(seed).standard_normal(tuple(shape), dtype=np.float32)
    return torch.from_numpy(drawn).to(device)


def png(picture: Tensor) -> str:
    """A picture in [−1, 1], as a PNG file in base 64."""
    pixels = ((picture.clamp(-1, 1) + 1) * 127.5).round().byte().permute(1, 2, 0).cpu().numpy()
    return encoded(Image.fromarray(pixels))
