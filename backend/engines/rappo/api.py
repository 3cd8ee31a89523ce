"""`rappo_filter`, the public function: which of a batch's preference pairs are trained on."""

from numbers import Integral

import torch
from torch import Tensor

from backend.core.contract.errors import InputError
from backend.engines.rappo.method import RappoRule


def rappo_filter(
    losses: Tensor, reference_margins: Tensor, q: int, *, log_tau: float = 0.0
) -> Tensor:
    """The mask of the pairs that RAPPO keeps. Train on `losses[mask].mean()`.

    `losses` holds each pair's loss, by DPO or any loss of its kind. `reference_margins` holds
    log π_ref(chosen) − log π_ref(rejected). A pair is unaligned if that is at most `log_tau`. If
    more than `q` pairs are, the `q` of them with the largest losses are dropped, and else none.

    >>> losses, margins = torch.tensor([0.9, 0.2, 0.5, 0.7]), torch.tensor([1.0, -1.0, -2.0, -1.0])
    >>> rappo_filter(losses, margins, q=1).tolist()
    [True, True, True, False]
    """
    losses = torch.as_tensor(losses)
    values, margins = (
        torch.as_tensor(one).detach().cpu().double().numpy() for one in (losses, reference_margins)
    )
    if values.ndim != 1 or values.shape != margins.shape:
        raise InputError("losses and reference_margins must each have one number for every pair.")
    if not isinstance(q, Integral) or q < 0:
        raise InputError(f"q must be a whole number of 0 or more, not {q}.")
    return torch.from_numpy(~RappoRule(int(q), log_tau).dropped(values, margins)).to(losses.device)
