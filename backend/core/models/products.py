"""Faster float32 matrix products on AMD processors with AVX-512.

torch multiplies with MKL, which uses only AVX2 on them. It convolves with oneDNN, which uses all
they have, and a linear layer is a 1 × 1 convolution.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import conv2d, linear
from torch.overrides import TorchFunctionMode

FEWEST_ROWS = 128  # oneDNN first rearranges the weights, which fewer rows do not repay


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    rows = input.numel() // input.shape[-1]
    if rows < FEWEST_ROWS or input.dtype != torch.float32 or not input.is_cpu:
        return linear(input, weight, bias)
    picture = input.reshape(1, rows, 1, -1).permute(0, 3, 1, 2)
    found = conv2d(picture, weight[:, :, None, None], bias)
    return found.permute(0, 2, 3, 1).reshape(*input.shape[:-1], -1)


class AsConvolutions(TorchFunctionMode):
    """Within it, this thread's linear layers are computed as convolutions."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return (_linear if func is linear else func)(*args, **(kwargs or {}))


def fastest() -> AbstractContextManager[Any]:
    """The way that suits this processor. It leaves nothing on a model."""
    cpu = torch.cpu.get_capabilities()
    suits = cpu.get("avx512_f") and "AMD" in cpu.get("cpu_name", "")
    return AsConvolutions() if suits else nullcontext()
