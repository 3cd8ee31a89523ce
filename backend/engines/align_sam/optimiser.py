"""Align-SAM around any torch optimiser."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from backend.core.contract.errors import InputError
from backend.engines.align_sam import method

Loss = Callable[[], Tensor]


class AlignSAM:
    """Lets `base` step with the gradient at a point uphill for one batch and downhill for another.

    >>> model = nn.Linear(3, 1)
    >>> sam = AlignSAM(model, torch.optim.SGD(model.parameters(), lr=0.1), rho=0.05)
    >>> def loss(batch): return (model(batch) - 5).square().mean()
    >>> main, auxiliary = torch.ones(4, 3), torch.eye(3)
    >>> before = sam.step(lambda: loss(main), lambda: loss(auxiliary))
    >>> bool(loss(main) < before)
    True

    `weight` is the paper's λ. `memory` is the decay of Agnostic-SAM's running mean, and `adaptive`
    scales the push by the tensors named weight. Give a scheduler the `base`.
    """

    def __init__(
        self,
        model: nn.Module,
        base: torch.optim.Optimizer,
        rho: float = 0.05,
        weight: float = 2.0,
        memory: float = 0.0,
        adaptive: bool = False,
    ) -> None:
        for name, value, top in (
            ("rho", rho, math.inf),
            ("weight", weight, math.inf),
            ("memory", memory, 1),
        ):
            if not 0 <= value < top:
                raise InputError(f"{name} must be at least 0 and below {top}, not {value}.")
        self.base, self.rho, self.weight = base, rho, weight
        self._model, self._memory, self._adaptive = model, memory, adaptive
        self._mean: Tensor | None = None

    def _gradient(self, loss: Loss, weights: list[Tensor]) -> tuple[Tensor, Tensor]:
        self.base.zero_grad()
        with torch.enable_grad():
            (value := loss()).backward()
        parts = [torch.zeros_like(w) if w.grad is None else w.grad.to_dense() for w in weights]
        return value.detach(), _flat(parts)

    def _push(self, weights: list[Tensor], main: Tensor, auxiliary: Tensor | None) -> Tensor:
        size, stretch = main.new_ones(()), main.new_ones(())
        if self._adaptive:
            scaled = {id(w) for name, w in self._model.named_parameters() if "weight" in name}
            size = _flat(
                [w.abs() + 0.01 if id(w) in scaled else torch.ones_like(w) for w in weights]
            )
            stretch = _flat([w * w if id(w) in scaled else torch.ones_like(w) for w in weights])
        push: Tensor = stretch * method.push(main, auxiliary, self.rho, self.weight, size)
        return push

    @torch.no_grad()
    def step(self, main: Loss, auxiliary: Loss | None = None) -> Tensor:
        """One update. Each function gives its batch's loss, and `main`'s first one is returned.

        With no `auxiliary`, this is SAM at a radius of `weight * rho`. Batch norm's statistics
        learn nothing from the pushed point. If a loss raises, the weights are as they were.
        """
        weights = [
            w for group in self.base.param_groups for w in group["params"] if w.requires_grad
        ]
        loss, gradient = self._gradient(main, weights)
        if auxiliary:
            self._mean = method.remember(
                self._mean, self._gradient(auxiliary, weights)[1], self._memory
            )
        push = self._push(weights, gradient, self._mean if auxiliary else None)
        kept = [(tensor, tensor.clone()) for tensor in (*weights, *self._model.buffers())]
        try:
            for weight, part in zip(weights, push.split([w.numel() for w in weights]), strict=True):
                weight.add_(part.view_as(weight))
            self.base.zero_grad()
            with torch.enable_grad():
                main().backward()
        finally:
            for tensor, copy in kept:
                tensor.copy_(copy)
        self.base.step()
        return loss

    def state_dict(self) -> dict[str, Any]:
        """What it takes to carry on later."""
        return {"base": self.base.state_dict(), "mean": self._mean}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Carry on from `state_dict`."""
        self.base.load_state_dict(state["base"])
        device, mean = self.base.param_groups[0]["params"][0].device, state["mean"]
        self._mean = None if mean is None else mean.to(device)


def _flat(tensors: list[Tensor]) -> Tensor:
    """In float32 or better, in which a long vector's length cannot overflow."""
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    return flat.to(torch.promote_types(flat.dtype, torch.float32))
