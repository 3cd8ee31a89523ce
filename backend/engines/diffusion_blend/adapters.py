"""The image model, and its LoRA adapters applied without ever changing it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from backend.core import config, models, stopping
from backend.engines.diffusion_blend.method import Denoiser, normalise

Factors = Mapping[str, Tensor]  # peft's names: <layer>.lora_A.weight and <layer>.lora_B.weight


def build_unet(folder: Path) -> Any:
    """Load the noise predictor. Channels-last layout makes its convolutions faster on a CPU."""
    from diffusers import UNet2DModel

    unet: Any = UNet2DModel.from_pretrained(folder, use_safetensors=True)
    unet.eval().requires_grad_(False)
    return unet.to(models.device(), memory_format=torch.channels_last)


def path(reward: str) -> Path:
    """Where the adapter tuned on a reward is kept."""
    return config.ASSETS / "diffusion-blend" / f"{reward}.safetensors"


def read(reward: str) -> Factors:
    """The LoRA factors of the adapter tuned on a reward."""
    return {name: factor.float() for name, factor in load_file(path(reward)).items()}


def soup(adapters: Sequence[Factors], weights: Sequence[float]) -> Factors:
    """Rewarded Soup as the paper's code has it: each LoRA factor is averaged on its own."""
    pairs = list(zip(normalise(weights).tolist(), adapters, strict=True))
    return {name: torch.stack([w * a[name] for w, a in pairs]).sum(0) for name in adapters[0]}


def full_soup(adapters: Sequence[Factors], weights: Sequence[float]) -> Factors:
    """Rewarded Soup as its definition has it: Σ w_i·B_i·A_i, with the factors side by side."""
    pairs = list(zip(normalise(weights).tolist(), adapters, strict=True))
    return {
        name: torch.cat([a[name] for a in adapters])
        if "lora_A" in name
        else torch.cat([w * a[name] for w, a in pairs], 1)
        for name in adapters[0]
    }


def denoiser(unet: Any, factors: Factors | None = None, scale: float = 1.0) -> Denoiser:
    """The network with W + scale·B·A in place of each adapted weight W, at the base's cost."""
    factors = factors or {}
    merged = {}
    for layer in (key.removesuffix(".lora_A.weight") for key in factors if "lora_A" in key):
        weight = unet.get_parameter(f"{layer}.weight")
        down, up = factors[f"{layer}.lora_A.weight"], factors[f"{layer}.lora_B.weight"]
        change = (up.flatten(1) @ down.flatten(1)).view(weight.shape)
        merged[f"{layer}.weight"] = weight.clone().add_(change.to(weight.device), alpha=scale)

    @torch.no_grad()
    def denoise(x: Tensor, t: int) -> Any:
        stopping.check()
        x = x.contiguous(memory_format=torch.channels_last)
        return torch.func.functional_call(unet, merged, (x, t)).sample

    return denoise
