"""Winograd's 3 × 3 convolution, which CPU torch lacks: the same sums in a quarter of the products.

Lavin and Gray's F(4×4, 3×3), arXiv 1509.09308. A 6 × 6 tile d and a filter g give a 4 × 4 tile
Aᵀ[(G·g·Gᵀ) ⊙ (Bᵀ·d·B)]A. Summed over channels, the 36 products are 36 matrix multiplications.
"""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

_BT = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
_G24 = [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]
_AT = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
# Each acts on both sides of a tile, which is its Kronecker square acting on the flattened tile.
_INPUT, _FILTER, _OUTPUT = (
    torch.kron(*[torch.tensor(matrix, dtype=torch.float32)] * 2) for matrix in (_BT, _G24, _AT)
)
TILES = 256  # per pass, so that the intermediate values stay in the processor's cache


def transform(weight: Tensor) -> Tensor:
    """Filters (out, in, 3, 3) as (36, in, out)."""
    flat = weight.permute(2, 3, 1, 0).reshape(9, -1)
    return (_FILTER / 24**2 @ flat).view(36, weight.shape[1], weight.shape[0])


def convolve(x: Tensor, filters: Tensor) -> Tensor:
    """Convolve with transformed filters and padding 1. Height and width are multiples of 4."""
    n, channels, height, width = x.shape
    rows, columns = height // 4, width // 4
    out = x.new_empty(n, height, width, filters.shape[2])
    step = max(1, TILES // (rows * columns))
    for part, target in zip(x.permute(0, 2, 3, 1).split(step), out.split(step), strict=True):
        tiles = pad(part, (0, 0, 1, 1, 1, 1)).unfold(1, 6, 4).unfold(2, 6, 4)
        tiles = _INPUT @ tiles.permute(0, 1, 2, 4, 5, 3).reshape(-1, 36, channels)
        products = torch.bmm(tiles.transpose(0, 1).contiguous(), filters)  # (36, tiles, out)
        found = (_OUTPUT @ products.view(36, -1)).view(4, 4, len(part), rows, columns, -1)
        target.view(len(part), rows, 4, columns, 4, -1).copy_(found.permute(2, 3, 0, 4, 1, 5))
    return out.permute(0, 3, 1, 2)


class _Frozen(torch.autograd.Function):
    """The input's gradient is a convolution too, with the filters turned round."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, filters: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.weight = weight
        return convolve(x, filters).add_(bias[:, None, None])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return (
            convolve(gradient, transform(ctx.weight.flip(2, 3).transpose(0, 1))),
            None,
            None,
            None,
        )


class Winograd(nn.Conv2d):
    """A frozen convolution, once it has `filters`. Whoever replaces `weight` must replace those.

    peft makes its trainable factors of the same class as their layer, so they have none.
    """

    filters: Tensor | None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.register_buffer("filters", None, persistent=False)

    @classmethod
    def replacing(cls, conv: nn.Conv2d) -> Self:
        """The fast form of a 3 × 3 convolution with padding 1, sharing its weights."""
        fast = cls(conv.in_channels, conv.out_channels, 3, padding=1, device="meta")
        fast.weight, fast.bias, fast.filters = conv.weight, conv.bias, transform(conv.weight)
        return fast

    def forward(self, input: Tensor) -> Tensor:
        if self.filters is None:
            return super().forward(input)
        out: Tensor = _Frozen.apply(input, self.filters, self.weight, self.bias)  # type: ignore[no-untyped-call]
        return out
