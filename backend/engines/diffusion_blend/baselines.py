"""Two baselines that raise a reward with the base model alone, as the authors' code has them.

Both need a noisy sampler (η = 1). Each yields the state after every step; the last is the picture.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from backend.engines.diffusion_blend.method import Denoiser, ddim_step, levels, step_variance
from backend.engines.diffusion_blend.rewards import Reward

CANDIDATES, BLOCK = 20, 5  # CoDe's N and B
FULL_GUIDANCE_AT = 0.6  # the authors' tempering reaches 1 at step 30 of 50


def reward_gradient_guidance(
    base: Denoiser,
    rewards: Sequence[tuple[float, Reward]],
    x: Tensor,
    times: Sequence[int],
    noises: Tensor,
) -> Iterator[Tensor]:
    """RGG: after each ordinary step, add τ_j·σ²·Σ w_i·g_i.

    g_i is reward i's gradient through x̂0 with ε held constant, made of unit length at each pixel.
    """
    a = levels(times)
    for j, t in enumerate(times):
        x, clean = ddim_step(x, base(x, t), a[j], a[j + 1], noises[j], clip=True)
        # x̂0 is x_t times a positive number, plus a constant: the gradients have one direction.
        clean = clean.detach().requires_grad_()
        tempering = min(2 ** (j / (FULL_GUIDANCE_AT * len(times))) - 1, 1)
        for weight, reward in rewards:
            (gradient,) = torch.autograd.grad(reward(clean).sum(), clean)
            size = tempering * step_variance(a[j], a[j + 1]) * weight
            x = x + size * normalize(gradient, dim=1)
        yield x


def controlled_denoising(
    base: Denoiser,
    reward: Reward,
    x: Tensor,
    times: Sequence[int],
    noises: Tensor,
    seed: int,
    candidates: int = CANDIDATES,
) -> Iterator[Tensor]:
    """CoDe: at every B-th step, try N next states and keep the one whose x̂0 earns the most."""
    a = levels(times)
    generator, rows = torch.Generator().manual_seed(seed), torch.arange(len(x))
    eps = base(x, times[0])
    for j, t in enumerate(times[1:]):
        others = 0 if j % BLOCK else candidates - 1
        draws = [noises[j], *torch.randn(others, *x.shape, generator=generator).to(x.device)]
        states = torch.stack([ddim_step(x, eps, a[j], a[j + 1], z, clip=True)[0] for z in draws])
        predicted = torch.stack([base(state, t) for state in states])
        _, clean = ddim_step(states, predicted, a[j + 1], 1.0, clip=True)
        best = reward(clean.flatten(0, 1)).view(len(draws), -1).argmax(0).cpu()
        x, eps = states[best, rows], predicted[best, rows]
        yield x
    yield ddim_step(x, eps, a[-2], 1.0, clip=True)[1]
