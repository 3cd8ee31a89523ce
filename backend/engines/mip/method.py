"""Much Ado About Noising: Dispelling the Myths of Generative Robotic Control (ICLR 2026).

A flow policy does three things that regression does not: it fits a whole distribution, it gets
noise at its input while training, and it makes several passes. The minimal iterative policy (MIP)
keeps only the last two. Every variant uses one network f(observation, x, t), where x is shaped like
the chunk of actions that is wanted.
"""

from collections.abc import Callable

import torch
from torch import Tensor

Network = Callable[[Tensor, Tensor, Tensor | float], Tensor]
LATER, FLOW_STEPS = 0.9, 9  # t*, the time of the second pass; and N


def _error(found: Tensor, wanted: Tensor) -> Tensor:
    return (found - wanted).square().mean()


def loss(
    variant: str,
    f: Network,
    seen: Tensor,
    actions: Tensor,
    draws: torch.Generator,
    t: float = LATER,
) -> Tensor:
    """What each variant is trained on."""
    zero = torch.zeros_like(actions)
    noise = torch.randn(actions.shape, generator=draws).to(actions)
    if variant == "flow":  # it learns the velocity of a straight path from noise to the actions
        time = torch.rand(len(actions), 1, generator=draws).to(actions)
        return _error(f(seen, time * actions + (1 - time) * noise, time), actions - noise)
    if variant == "noise":  # noise, and no second pass: the paper's straight flow
        return _error(f(seen, noise, 0.0), actions)
    first = f(seen, zero, 0.0)
    if variant == "iteration":  # a second pass, and no noise: its residual regression
        return _error(first, t * actions) + _error(f(seen, first.detach(), t), actions)
    if variant == "mip":  # the second pass learns to clean up the true actions, slightly noised
        second = f(seen, actions + (1 - t) * noise, t)
        return _error(first, actions) / t**2 + _error(second, actions) / (1 - t) ** 2
    return _error(first, actions)


def passes(
    variant: str, f: Network, seen: Tensor, x: Tensor, t: float = LATER, steps: int = FLOW_STEPS
) -> list[Tensor]:
    """Each pass's idea of the actions, the last being the answer. `x` starts as zeros."""
    if variant == "flow":
        ideas = []
        for k in range(steps):
            velocity = f(seen, x, k / steps)
            ideas.append(x + (1 - k / steps) * velocity)
            x = x + velocity / steps
        return ideas
    first = f(seen, x, 0.0)
    return [first, f(seen, first, t)] if variant in ("mip", "iteration") else [first]


def off_manifold(predicted: Tensor, neighbours: Tensor) -> Tensor:
    """How far each prediction is from any mixture of its neighbours (items x k x size)."""
    columns = neighbours.mT
    mixed = columns @ torch.linalg.pinv(columns) @ predicted[..., None]
    distance: Tensor = (predicted - mixed[..., 0]).norm(dim=-1)
    return distance
