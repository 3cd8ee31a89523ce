"""`AlignSAM`: the step of `method.py` around any torch optimiser."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from backend.core.contract.errors import InputError
from backend.engines.align_sam import method

Loss = Callable[[], Tensor]


class _PerturbableNetwork:
    """A torch network as a `method.PerturbableModel`. A batch is a function that gives its loss."""

    def __init__(self, model: nn.Module, base: torch.optim.Optimizer) -> None:
        self._model, self._base = model, base
        self._parameters: list[Tensor] = [
            p for group in base.param_groups for p in group["params"] if p.requires_grad
        ]
        self.losses: list[Tensor] = []  # one for each gradient taken, in order

    def gradient(self, batch: Loss) -> Tensor:
        self._base.zero_grad()
        with torch.enable_grad():
            loss = batch()
            if all(parameter.grad is None for parameter in self._parameters):
                loss.backward()  # unless the function has done so
        self.losses.append(loss.detach())
        return _flatten(
            [torch.zeros_like(p) if p.grad is None else p.grad.to_dense() for p in self._parameters]
        )

    @contextmanager
    def perturbed(self, epsilon: Tensor) -> Iterator[None]:
        # Buffers are restored too, so that batch norm learns nothing from the perturbed point.
        saved = [(tensor, tensor.clone()) for tensor in (*self._parameters, *self._model.buffers())]
        try:
            parts = epsilon.split([p.numel() for p in self._parameters])
            for parameter, part in zip(self._parameters, parts, strict=True):
                parameter.add_(part.view_as(parameter))
            yield
        finally:
            for tensor, copy in saved:
                tensor.copy_(copy)

    def descend(self, gradient: Tensor) -> None:
        # A torch optimiser reads the latest gradient from `.grad`, where sparse ones stay sparse.
        self._base.step()

    def adaptive_scale(self) -> method.AdaptiveScale:
        """Return the adaptive form's factors. They are 1 for tensors that are not named weight."""
        rescaled = {id(p) for name, p in self._model.named_parameters() if "weight" in name}
        scales = [
            method.adaptive_scale(p)
            if id(p) in rescaled
            else method.AdaptiveScale(torch.ones_like(p), torch.ones_like(p))
            for p in self._parameters
        ]
        return method.AdaptiveScale(
            in_norm=_flatten([scale.in_norm for scale in scales]),
            on_perturbation=_flatten([scale.on_perturbation for scale in scales]),
        )


class AlignSAM(torch.optim.Optimizer):
    """Lets `base` step with the gradient at a point uphill for one batch and downhill for another.

    >>> model = nn.Linear(3, 1)
    >>> sam = AlignSAM(model, torch.optim.SGD(model.parameters(), lr=0.1), rho=0.05)
    >>> def loss(batch): return (model(batch) - 5).square().mean()
    >>> main, auxiliary = torch.ones(4, 3), torch.eye(3)
    >>> before = sam.step(lambda: loss(main), lambda: loss(auxiliary))
    >>> bool(loss(main) < before)
    True

    `weight` is the paper's λ. `memory` is the decay of Agnostic-SAM's running mean, and `adaptive`
    scales the perturbation by the tensors named weight. It shares its parameter groups with
    `base`, so a learning-rate scheduler can be given either.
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
        for name, value, bound in (
            ("rho", rho, math.inf),
            ("weight", weight, math.inf),
            ("memory", memory, 1),
        ):
            if not 0 <= value < bound:
                raise InputError(f"{name} must be at least 0 and below {bound}, not {value}.")
        super().__init__(base.param_groups, base.defaults)
        self.param_groups, self.state = base.param_groups, base.state
        self.base, self.rho, self.weight = base, rho, weight
        self._model, self._adaptive = model, adaptive
        self._running_mean = method.RunningGradientMean(memory)

    @torch.no_grad()
    def step(  # type: ignore[override]
        self,
        main: Loss | None = None,
        auxiliary: Loss | None = None,
        *,
        closure: Loss | None = None,
    ) -> Tensor:
        """Update once, and return the main batch's loss before the update.

        Each function gives its batch's loss, and may call `backward` itself, as torch's closures
        do. `closure` is another name for `main`. With no `auxiliary`, this is SAM at a radius of
        `weight * rho`. Batch norm's statistics learn nothing from the perturbed point. If a loss
        raises, the weights are as they were.
        """
        if (main := main or closure) is None:
            raise InputError(
                "AlignSAM computes the loss again at a perturbed point, so step takes a function "
                "that gives it: optimiser.step(lambda: loss(batch), lambda: loss(other_batch))."
            )
        network = _PerturbableNetwork(self._model, self.base)
        scale = network.adaptive_scale() if self._adaptive else None
        method.step(network, main, auxiliary, self.rho, self.weight, scale, self._running_mean)
        return network.losses[0]

    def state_dict(self) -> dict[str, Any]:
        """Return the base optimiser's state and the running mean, for resuming later."""
        return {"base": self.base.state_dict(), "mean": self._running_mean.mean}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resume from what `state_dict` returned."""
        self.base.load_state_dict(state["base"])
        self.param_groups, self.state = self.base.param_groups, self.base.state  # new objects
        device = self.base.param_groups[0]["params"][0].device
        self._running_mean.mean = None if state["mean"] is None else state["mean"].to(device)

    def __getstate__(self) -> dict[str, Any]:
        own = ("base", "rho", "weight", "_model", "_adaptive", "_running_mean")
        return super().__getstate__() | {name: getattr(self, name) for name in own}


def _flatten(tensors: list[Tensor]) -> Tensor:
    """Join tensors into one vector of float32 or better, so that its norm cannot overflow."""
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    return flat.to(torch.promote_types(flat.dtype, torch.float32))
