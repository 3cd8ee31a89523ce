"""The loss and the inference of all five variants: MIP, its two baselines and its two ablations.

The notation is that of `method.py`. The ablation `noise` is the paper's straight flow, which has no
second pass. The ablation `iteration` is its residual regression, which has no noise.
"""

import torch
from torch import Tensor

from backend.engines.mip import method
from backend.engines.mip.method import T_STAR, PolicyFunction, gaussian_noise, squared_error

FLOW_STEPS = 9  # N


def loss(
    variant: str,
    f: PolicyFunction,
    o: Tensor,
    a: Tensor,
    rng: torch.Generator,
    t_star: float = T_STAR,
) -> Tensor:
    """Compute a variant's training loss."""
    if variant == "mip":
        return method.mip_loss(f, o, a, rng, t_star)
    if variant == "flow":  # f learns the velocity of a straight path from noise to the actions
        z = gaussian_noise(a, rng)
        t = torch.rand(len(a), 1, generator=rng).to(a)
        return squared_error(f(o, t * a + (1 - t) * z, t), a - z)
    if variant == "noise":
        return squared_error(f(o, gaussian_noise(a, rng), 0.0), a)
    first = f(o, torch.zeros_like(a), 0.0)
    if variant == "iteration":
        return squared_error(first, t_star * a) + squared_error(f(o, first.detach(), t_star), a)
    return squared_error(first, a)


def passes(
    variant: str,
    f: PolicyFunction,
    o: Tensor,
    x: Tensor,
    t_star: float = T_STAR,
    flow_steps: int = FLOW_STEPS,
) -> list[Tensor]:
    """Give each pass's estimate of the actions, of which the last is the answer.

    `x` is zeros, or for flow it may be noise.
    """
    if variant in ("mip", "iteration"):
        return method.mip_passes(f, o, x, t_star)
    if variant != "flow":
        return [f(o, x, 0.0)]
    estimates = []
    for k in range(flow_steps):  # Euler's method, from t = 0 to 1
        velocity = f(o, x, k / flow_steps)
        estimates.append(x + (1 - k / flow_steps) * velocity)
        x = x + velocity / flow_steps
    return estimates
