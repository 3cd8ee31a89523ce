"""What is kept of the base classes, and how it calibrates a new one."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from backend.core.contract import stopping
from backend.core.models.seeding import seeded
from backend.engines.concm import method
from backend.engines.concm.worlds import World

EPISODES, RATE, SHOTS = 300, 2e-3, 5


class Memory(nn.Module):
    """Each base class's mean and spread, each part's mean and name, and the calibrator."""

    means: Tensor
    spreads: Tensor
    parts: Tensor
    words: Tensor

    def __init__(
        self, means: Tensor, spreads: Tensor, parts: Tensor, words: Tensor, seed: int = 0
    ) -> None:
        super().__init__()
        self.means, self.spreads, self.parts, self.words = map(
            nn.Buffer, (means, spreads, parts, words)
        )
        with seeded(seed):
            self.calibrator = method.Calibrator(means.shape[1], words.shape[1])

    @torch.no_grad()
    def recall(
        self, shots: Sequence[Tensor], named: Tensor, has: Tensor, alpha: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        """New classes' calibrated means and spreads, and their weights on the parts."""
        means, spreads = described(shots)
        guesses, weights = self.calibrator(means, named, has, self.parts, self.words)
        return *method.calibrate(means, spreads, guesses, alpha, self.means, self.spreads), weights


def described(classes: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Each class's mean, and its standard deviation in every feature."""
    spreads, means = zip(*(torch.std_mean(one, 0, correction=0) for one in classes), strict=True)
    return torch.stack(means), torch.stack(spreads)


def remembered(world: World, seed: int) -> Memory:
    """The calibrator learns to give back each base class's mean from a few of its pictures."""
    known, has, named = (one[: world.base] for one in (world.train, world.has, world.named))
    means, spreads = described(list(known))
    memory = Memory(means, spreads, has.T.float() @ means / has.sum(0)[:, None], world.words, seed)
    optimiser = torch.optim.Adam(memory.parameters(), RATE, fused=True)
    draws, every = torch.Generator().manual_seed(seed), torch.arange(world.base)[:, None]
    for episode in range(EPISODES):
        stopping.check()
        optimiser.param_groups[0]["lr"] = RATE * (1 + math.cos(math.pi * episode / EPISODES)) / 2
        shots = torch.rand(known.shape[:2], generator=draws).argsort(1)[:, :SHOTS]
        guesses, _ = memory.calibrator(
            known[every, shots].mean(1), named, has, memory.parts, memory.words
        )
        optimiser.zero_grad()
        nn.functional.mse_loss(guesses, means).backward()
        optimiser.step()
    return memory
