"""PrefixMemory-Tuning: decoupling the prefix from attention (ICLR 2026).

Prefix tuning puts trained keys and values in front of the input's, inside one softmax, so a head
gives (1 − α) · attention over the input + α · attention over the prefix. The two compete for α.
PrefixMemory leaves the softmax alone and adds φ(q) · M to its output, with one matrix M per head.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import elu, gelu

Feature = Callable[[Tensor], Tensor]
FEATURES: dict[str, Feature] = {"elu": elu, "gelu": gelu}


def attend(queries: Tensor, keys: Tensor, visible: Tensor) -> Tensor:
    """Each query's attention to each key, which adds up to 1. Heads come first."""
    scores = queries @ keys.mT / queries.shape[-1] ** 0.5
    attention: Tensor = scores.masked_fill(~visible, -torch.inf).softmax(-1)
    return attention


def share(attention: Tensor, first: int) -> Tensor:
    """α: the part of each query's attention that goes to the `first` keys."""
    return attention[..., :first].sum(-1)


def recall(queries: Tensor, memory: Tensor, feature: Feature) -> Tensor:
    """φ(q) · M for each head. `queries` holds the heads side by side, and so does the result."""
    heads = feature(queries).unflatten(-1, memory.shape[:2])
    return torch.einsum("...hi,hij->...hj", heads, memory).flatten(-2)


def attach(attention: Any, memory: Tensor, feature: Feature) -> None:
    """Give a GPT-2 attention layer its memory: heads x width x width, and zero before training."""
    queries: list[Tensor] = []
    attention.c_attn.register_forward_hook(lambda _, __, qkv: queries.append(qkv.chunk(3, -1)[0]))
    attention.c_proj.register_forward_pre_hook(
        lambda _, heads: heads[0] + recall(queries.pop(), memory, feature)
    )


def spectrum(shifts: Tensor) -> Tensor:
    """The eigenvalues of the covariance of some outputs' shifts, as shares, the largest first."""
    values: Tensor = torch.linalg.svdvals(shifts - shifts.mean(0)) ** 2
    return values / values.sum().clamp(min=1e-30)
