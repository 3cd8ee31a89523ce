"""The minimal iterative policy (MIP): noise in training and a second pass are all that it takes.

Pan et al., "Much Ado About Noising: Dispelling the Myths of Generative Robotic Control", ICLR 2026,
arXiv 2512.01809.

A flow policy does three things that regression does not. It fits a whole distribution of actions,
it gets noise at its input during training, and it makes several passes. The paper finds that the
last two are enough. MIP uses one network f(o, x, t) twice: first to guess the actions, and then to
denoise that guess. It is trained by `train` on `mip_loss`, and it acts by `mip_passes`.

An observation o is (batch, features). The target a is a flattened chunk of the expert's next
actions, (batch, size), scaled to about [−1, 1]. The input x has the shape of a, and t is a time
from 0 to 1.

The loss is that of the authors' code. In the paper the two terms have equal weights, and the second
pass gets t*·a in place of a. Our optimiser's schedule is linear, and we keep no moving average of
the weights. Regression, flow and the two ablations are in `variants.py`.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from backend.core.contract import stopping
from backend.core.stats import pairing

PolicyFunction = Callable[[Tensor, Tensor, Tensor | float], Tensor]
"""The network f(o, x, t)."""

T_STAR = 0.9  # t*, the time of the second pass
WEIGHT_DECAY, MAX_GRADIENT_NORM = 0.01, 10.0


def squared_error(predicted: Tensor, target: Tensor) -> Tensor:
    """Give ‖predicted − target‖², as a mean over the batch and the chunk."""
    return (predicted - target).square().mean()


def gaussian_noise(like: Tensor, rng: torch.Generator) -> Tensor:
    """Draw z ~ N(0, I), in the shape of a tensor."""
    return torch.randn(like.shape, generator=rng).to(like)


def mip_loss(
    f: PolicyFunction, o: Tensor, a: Tensor, rng: torch.Generator, t_star: float = T_STAR
) -> Tensor:
    """Compute MIP's loss on a batch of observations and the expert's actions.

    The second pass is given the noised true actions, and never the first pass's output.
    """
    z = gaussian_noise(a, rng)
    # The first pass is regression: f(o, 0, 0) ≈ a.
    first = f(o, torch.zeros_like(a), 0.0)
    # The second pass is denoising: f(o, a + (1 − t*)·z, t*) ≈ a.
    second = f(o, a + (1 - t_star) * z, t_star)
    # L = ‖first − a‖² / t*² + ‖second − a‖² / (1 − t*)²
    return squared_error(first, a) / t_star**2 + squared_error(second, a) / (1 - t_star) ** 2


def mip_passes(f: PolicyFunction, o: Tensor, zeros: Tensor, t_star: float = T_STAR) -> list[Tensor]:
    """Predict the actions, with no randomness. Both passes are returned; the second is the answer.

    `zeros` has the shape of the actions.
    """
    # â = f(o, f(o, 0, 0), t*)
    first = f(o, zeros, 0.0)
    return [first, f(o, first, t_star)]


def train(
    network: nn.Module,
    loss: Callable[[PolicyFunction, Tensor, Tensor, torch.Generator], Tensor],
    observations: Tensor,
    actions: Tensor,
    *,
    steps: int,
    batch_size: int,
    learning_rate: float,
    seed: int,
) -> Iterator[None]:
    """Clone the expert's behaviour by minimising `loss` with AdamW, and yield after each step.

    Policies that share a seed see the same batches. The learning rate warms up over the first
    twentieth of the run, and then falls to 0.
    """
    optimiser = torch.optim.AdamW(
        network.parameters(), learning_rate, weight_decay=WEIGHT_DECAY, fused=True
    )
    rng = torch.Generator().manual_seed(seed)
    batches = pairing.batches(len(observations), batch_size, seed)
    for step in range(steps):
        stopping.check()
        rows = next(batches)
        schedule = min(20 * (step + 1) / steps, 1 - step / steps)
        optimiser.param_groups[0]["lr"] = learning_rate * schedule
        optimiser.zero_grad()
        loss(network, observations[rows], actions[rows], rng).backward()
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM, foreach=True)
        optimiser.step()
        yield
