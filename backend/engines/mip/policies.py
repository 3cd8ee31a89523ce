"""The network that all variants share. Its attribute names are the keys of the saved weights."""

import functools
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from backend.core.models.seeding import seeded
from backend.engines.mip import method, variants
from backend.engines.mip.scene import Array

BLOCKS = 3
WIDTH, BATCH, LEARNING_RATE = 128, 128, 3e-3  # of the policies that a visitor trains
GAIN_TERMS = 4  # of the polynomial in t² that gives each gain


class ActionChunkPolicy(nn.Module):
    """A residual MLP f(o, x, t), and the variant as which it is trained and used."""

    def __init__(
        self,
        variant: str,
        observation_size: int,
        action_size: int,
        width: int,
        seed: int,
        t_star: float = method.T_STAR,
    ) -> None:
        super().__init__()
        self.variant = variant
        self.action_size = action_size
        self.t_star = t_star
        with seeded(seed):
            self.first = nn.Linear(observation_size + action_size + 1, width)
            self.blocks = nn.ModuleList(nn.Linear(width, width) for _ in range(BLOCKS))
            self.last = nn.Linear(width, action_size)
        self.gains = nn.Parameter(torch.zeros(2, GAIN_TERMS))

    def forward(self, observations: Tensor, x: Tensor, t: Tensor | float) -> Tensor:
        time = t * observations.new_ones(len(observations), 1)
        hidden = self.first(torch.cat([observations, x, 2 * time - 1], 1))
        for block in self.blocks:
            hidden = hidden + block(nn.functional.relu(hidden))
        # How much of x belongs in the answer depends on the time, which an MLP learns slowly.
        gains = time ** (2 * torch.arange(GAIN_TERMS)) @ self.gains.T
        output_gain, skip_gain = gains.split(1, 1)
        output: Tensor = (1 + output_gain) * self.last(nn.functional.relu(hidden)) + skip_gain * x
        return output

    @torch.inference_mode()
    def predict(
        self, observations: Array, flow_steps: int = variants.FLOW_STEPS, noise: Array | None = None
    ) -> Array:
        """Give each pass's estimate of the actions, as (passes, items, action size).

        Only flow takes a number of steps, or `noise` to start from in place of zeros.
        """
        start = np.zeros((len(observations), self.action_size)) if noise is None else noise
        o, x = torch.from_numpy(observations).float(), torch.from_numpy(start).float()
        estimates = variants.passes(self.variant, self.forward, o, x, self.t_star, flow_steps)
        return torch.stack(estimates).double().numpy()

    def fit(
        self,
        observations: Array,
        actions: Array,
        steps: int,
        batch_size: int,
        learning_rate: float,
        seed: int,
    ) -> Iterator[None]:
        """Train on the variant's loss, taking one step each time that the iterator is advanced."""
        return method.train(
            self,
            functools.partial(variants.loss, self.variant, t_star=self.t_star),
            torch.from_numpy(observations).float(),
            torch.from_numpy(actions).float(),
            steps=steps,
            batch_size=batch_size,
            learning_rate=learning_rate,
            seed=seed,
        )
