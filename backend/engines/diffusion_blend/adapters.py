"""The image model, and its LoRA adapters applied without ever changing it."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from backend.core.contract import config, stopping
from backend.core.contract.errors import InputError, quote
from backend.core.models import hub, loading
from backend.engines.diffusion_blend.method import Denoiser
from backend.engines.diffusion_blend.model_set import ModelSet

Factors = Mapping[str, Tensor]  # peft's names: <layer>.lora_A.weight and <layer>.lora_B.weight


def build_unet(folder: Path) -> Any:
    """Load the noise predictor. Channels-last layout makes its convolutions faster on a CPU."""
    from diffusers import UNet2DModel

    unet: Any = UNet2DModel.from_pretrained(folder, use_safetensors=True)
    unet.eval().requires_grad_(False)
    unet.to(loading.device(), memory_format=torch.channels_last)
    return unet


def path(name: str) -> Path:
    """Where an adapter that ships is kept."""
    return config.ASSETS / "diffusion-blend" / f"{name}.safetensors"


def read(file: Path, unet: Any) -> Factors:
    """An adapter's factors, if they fit the network."""
    factors = {name: factor.float() for name, factor in open_file(file).items()}
    shapes = {name: weight.shape for name, weight in unet.named_parameters()}
    for layer in {name.partition(".lora_")[0] for name in factors}:
        down, up = (factors.get(f"{layer}.lora_{side}.weight") for side in "AB")
        shape = shapes.get(f"{layer}.weight")
        if (
            down is None
            or up is None
            or up.shape[1:2] != down.shape[:1]
            or shape != (*up.shape[:1], *down.shape[1:])
        ):
            raise InputError(
                f"The adapter {quote(file.name)} was made for another model: it does not fit "
                f"{hub.DDPM_CIFAR10.name}. If it is for Stable Diffusion, name that pipeline in "
                "PAPERPLAY_DIFFUSION_MODEL."
            )
    return factors


def open_file(file: Path) -> dict[str, Tensor]:
    """The tensors of an adapter's file, for whatever model."""
    try:
        tensors = load_file(file)
    except (OSError, SafetensorError):
        reason = "is not a safetensors file" if file.is_file() else "does not exist"
        raise InputError(f"The adapter {quote(file.name)} {reason}.") from None
    if not tensors or not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"The adapter {quote(file.name)} is empty, or holds NaN or infinity.")
    return tensors


def factor_soup(adapters: Sequence[Factors], shares: Sequence[float]) -> Factors:
    """Rewarded Soup as the paper's code has it: each LoRA factor is averaged on its own."""
    pairs = list(zip(shares, adapters, strict=True))
    return {name: torch.stack([w * a[name] for w, a in pairs]).sum(0) for name in adapters[0]}


def _bfloat16_weights(unet: Any) -> dict[str, Tensor]:
    return {name: weight.bfloat16() for name, weight in unet.named_parameters()}


def denoiser(unet: Any, *parts: tuple[float, Factors]) -> Denoiser:
    """The network with W + Σ share·B·A in place of each adapted weight W, at the base's cost."""
    dtype = loading.dtype(hub.DDPM_CIFAR10)

    @functools.cache
    def merged() -> dict[str, Any]:
        weights: dict[str, Tensor] = {}
        for share, factors in parts:
            for layer in {name.partition(".lora_")[0] for name in factors if share}:
                weight = weights.get(layer, unet.get_submodule(layer).weight)
                down, up = factors[f"{layer}.lora_A.weight"], factors[f"{layer}.lora_B.weight"]
                change = (up.flatten(1) @ down.flatten(1)).view(weight.shape)
                weights[layer] = weight.add(change.to(weight.device), alpha=share)
        changed = {f"{layer}.weight": weight.to(dtype) for layer, weight in weights.items()}
        if dtype == torch.bfloat16:
            return loading.derived(unet, _bfloat16_weights) | changed
        return changed

    @torch.no_grad()
    def denoise(x: Tensor, t: int) -> Any:
        stopping.check()
        x = x.to(dtype).contiguous(memory_format=torch.channels_last)
        return torch.func.functional_call(unet, merged(), (x, t), tie_weights=False).sample.float()

    return denoise


def model_set(unet: Any, files: Sequence[Path]) -> ModelSet:
    """Build the denoisers of the small model with these adapters."""
    factors = [read(file, unet) for file in files]
    return ModelSet(
        denoiser(unet),
        [denoiser(unet, (1.0, adapter)) for adapter in factors],
        lambda shares: denoiser(unet, *zip(shares, factors, strict=True)),
    )
