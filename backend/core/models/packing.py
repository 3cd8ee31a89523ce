"""Sequence packing: several texts in one row, unpadded, with a mask to keep them apart."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

ROW_TOKENS = 384
SHARED = -1  # the owner of a token that all the texts may see


def additive(visible: Tensor, model: Any) -> Tensor:
    """Turn a Boolean (queries, keys) mask into the additive mask that attention takes."""
    mask = torch.where(visible, 0.0, torch.finfo(model.dtype).min)
    return mask.to(model.device, model.dtype).unsqueeze(-3)


def causal(owners: Tensor, last: int) -> Tensor:
    """Mask the `last` tokens so that each sees only earlier tokens of its text, and shared ones."""
    at = torch.arange(len(owners))
    return (at <= at[-last:, None]) & ((owners == owners[-last:, None]) | (owners == SHARED))


def row(texts: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Pack texts into token ids, positions, each token's text, and each text's last index."""
    laid = [(token, at, i) for i, text in enumerate(texts) for at, token in enumerate(text)]
    ids, positions, owners = torch.tensor(laid).T
    return ids, positions, owners, torch.tensor(list(map(len, texts))).cumsum(0) - 1


def parts(texts: Sequence[Sequence[int]]) -> list[slice]:
    """Split the texts, in order, into rows short enough for attention to stay cheap."""
    starts, filled = [0], 0
    for i, text in enumerate(texts):
        if filled and filled + len(text) > ROW_TOKENS:
            starts, filled = [*starts, i], 0
        filled += len(text)
    return [slice(*ends) for ends in pairwise([*starts, len(texts)])]
