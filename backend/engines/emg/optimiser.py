"""The optimiser of both training stages. The networks are so small that they stay on the CPU."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.05
WARM_UP_STEPS = 10


class ScheduledAdamW:
    """AdamW, with a learning rate that warms up and then falls linearly to 0 over `steps`."""

    def __init__(self, weights: Iterable[nn.Parameter], learning_rate: float, steps: int) -> None:
        self._adamw = torch.optim.AdamW(
            weights, learning_rate, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
        )
        self._learning_rate = learning_rate
        self._steps = steps
        self._steps_done = 0

    def step(self, loss: Tensor) -> float:
        """Take one step down the gradient of `loss`, and return the loss as a number."""
        warm_up = (self._steps_done + 1) / WARM_UP_STEPS
        decay = 1 - self._steps_done / self._steps
        self._adamw.param_groups[0]["lr"] = self._learning_rate * min(warm_up, decay)
        self._adamw.zero_grad()
        torch.autograd.backward(loss)
        self._adamw.step()
        self._steps_done += 1
        return loss.item()
