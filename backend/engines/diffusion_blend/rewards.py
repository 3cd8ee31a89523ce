"""The rewards that the adapters are tuned on. Images are (n, 3, height, width) in [−1, 1]."""

from collections.abc import Callable

import torch
from torch import Tensor

Reward = Callable[[Tensor], Tensor]


def colourfulness(images: Tensor) -> Tensor:
    """Hasler and Süsstrunk's measure, on colours from 0 to 1: 0 for a grey picture."""
    red, green, blue = ((images + 1) / 2).unbind(1)
    opponent = torch.stack([red - green, (red + green) / 2 - blue], 1).flatten(2)  # (n, 2, pixels)
    spread = (opponent.var(2, correction=0).sum(1) + 1e-10).sqrt()
    tint = (opponent.mean(2).square().sum(1) + 1e-10).sqrt()
    return spread + 0.3 * tint


def roughness(images: Tensor) -> Tensor:
    """Mean step between neighbouring pixels, on colours from 0 to 1. Smooth pictures pack well."""
    down, across = images.diff(dim=2).abs(), images.diff(dim=3).abs()
    return (down.mean((1, 2, 3)) + across.mean((1, 2, 3))) / 4


# Fixed units that bring both rewards to a like scale. The adapters were tuned in them.
REWARDS: dict[str, Reward] = {
    "vivid": lambda images: (colourfulness(images) - 0.14) / 0.07,
    "smooth": lambda images: (0.05 - roughness(images)) / 0.017,
}
