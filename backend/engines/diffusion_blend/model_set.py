"""A base model with its fine-tuned copies, the three ways to mix them, and image helpers."""

import base64
import hashlib
import io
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
class ModelSet:
    """The base denoiser and one tuned for each reward. `soup` averages their weights by share."""

    base: Denoiser
    tuned: Sequence[Denoiser]
    soup: Callable[[Sequence[float]], Denoiser]

    def mixed(self, how: str, weights: Sequence[float], strength: float, seed: int) -> Denoiser:
        """Mix the models by DB-MPA (`mpa`), DB-MPA-LS (`ls`) or Rewarded Soup (`soup`)."""
        if how == "mpa":
            return method.blend(self.base, self.tuned, weights, strength)
        shares = method.shares(weights, strength)
        if how == "soup":
            return self.soup(shares[1:])
        rng = np.random.default_rng(seed)
        return method.lora_sampling([self.base, *self.tuned], shares, rng, together=True)


def memoised(model: Denoiser, size: int) -> Denoiser:
    """Cache the model's last predictions, since runs from the same noise share a first step."""
    known: Memo[Tensor] = Memo(size)

    def denoise(x: Tensor, t: int) -> Tensor:
        key = (t, hashlib.sha256(x.cpu().numpy().tobytes()).digest())
        found = known.get(key)
        return known.put(key, model(x, t)) if found is None else found

    return denoise


def drift(pictures: Tensor, base: Tensor) -> Tensor:
    """Each picture's root mean square distance from the base model's, on colours from 0 to 1."""
    return ((pictures - base) / 2).square().mean((1, 2, 3)).sqrt()


def noise(seed: int, shape: Sequence[int], device: torch.device) -> Tensor:
    """Draw starting noise. Picture i gets the same, however many are drawn and on any device."""
    drawn = np.random.default_rng(seed).standard_normal(tuple(shape), dtype=np.float32)
    return torch.from_numpy(drawn).to(device)


def image(picture: Tensor) -> Image.Image:
    """A picture in [−1, 1], in bytes."""
    pixels = ((picture.clamp(-1, 1) + 1) * 127.5).round().byte().permute(1, 2, 0).cpu().numpy()
    return Image.fromarray(pixels)


def png(picture: Tensor) -> str:
    """A picture in [−1, 1], as a PNG file in base 64."""
    return encoded(image(picture))


def webp(picture: Tensor, thumbnail: bool = False) -> str:
    """The same as a WebP file, which is smaller and loses a little. A thumbnail loses more."""
    quality, effort = (75, 6) if thumbnail else (88, 0)
    image(picture).save(file := io.BytesIO(), "WEBP", quality=quality, method=effort)
    return base64.b64encode(file.getvalue()).decode()
