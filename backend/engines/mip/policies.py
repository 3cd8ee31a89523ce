"""The network that all variants share, and its training."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from backend.core.contract import stopping
from backend.core.models.seeding import seeded
from backend.core.stats import pairing
from backend.engines.mip import method
from backend.engines.mip.scene import Array

BLOCKS, POWERS, CLIP = 3, 4, 10.0


class Policy(nn.Module):
    """A residual MLP f(observation, x, t), and the variant that it is trained as."""

    def __init__(self, variant: str, seen: int, said: int, width: int, seed: int) -> None:
        super().__init__()
        self.variant, self.said, self.later = variant, said, method.LATER
        with seeded(seed):
            self.first = nn.Linear(seen + said + 1, width)
            self.blocks = nn.ModuleList(nn.Linear(width, width) for _ in range(BLOCKS))
            self.last = nn.Linear(width, said)
        self.gains = nn.Parameter(torch.zeros(2, POWERS))

    def forward(self, seen: Tensor, x: Tensor, t: Tensor | float) -> Tensor:
        time = t * seen.new_ones(len(seen), 1)
        states = self.first(torch.cat([seen, x, 2 * time - 1], 1))
        for block in self.blocks:
            states = states + block(nn.functional.relu(states))
        # How much of x belongs in the answer depends on the time, which an MLP learns slowly.
        own, given = (time ** (2 * torch.arange(POWERS)) @ self.gains.T).split(1, 1)
        said: Tensor = (1 + own) * self.last(nn.functional.relu(states)) + given * x
        return said

    @torch.inference_mode()
    def ideas(
        self, seen: Array, steps: int = method.FLOW_STEPS, start: Array | None = None
    ) -> Array:
        """Passes x items x actions.

        Only flow takes a number of `steps`, or noise as its `start`.
        """
        x = np.zeros((len(seen), self.said)) if start is None else start
        given = (torch.from_numpy(one).float() for one in (seen, x))
        found = method.passes(
            self.variant, self.forward, next(given), next(given), self.later, steps
        )
        return torch.stack(found).double().numpy()


def train(
    policy: Policy, seen: Array, actions: Array, steps: int, batch: int, rate: float, seed: int
) -> Iterator[None]:
    """AdamW, at a rate that warms up and then falls to nothing."""
    inputs, targets = (torch.from_numpy(one).float() for one in (seen, actions))
    optimiser = torch.optim.AdamW(policy.parameters(), rate, weight_decay=0.01, fused=True)
    draws, batches = torch.Generator().manual_seed(seed), pairing.batches(len(seen), batch, seed)
    for step, rows in zip(range(steps), batches, strict=False):
        stopping.check()
        optimiser.param_groups[0]["lr"] = rate * min(20 * (step + 1) / steps, 1 - step / steps)
        optimiser.zero_grad()
        method.loss(
            policy.variant, policy, inputs[rows], targets[rows], draws, policy.later
        ).backward()
        nn.utils.clip_grad_norm_(policy.parameters(), CLIP, foreach=True)
        optimiser.step()
        yield
