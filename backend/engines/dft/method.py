"""Dynamic Fine-Tuning: weigh each token's loss by the probability that the model gives it.

Wu, Zhou, Ziheng, Peng, Ye, Hu, Zhu, Qi, Yang and Yang, ICLR 2026, arXiv 2508.05629.

Let p_t = π_θ(y_t | x, y_<t) be the current model's probability of token t of a demonstration.
Supervised fine-tuning (SFT) lowers −log p_t. Seen as reinforcement learning, that rewards a match
with the weight 1/p_t, which explodes for unlikely tokens. DFT multiplies the weight away. There
is no reference model and no sampling: `fine_tune` is the usual loop, with one change to the loss.

`log_p` has shape (T,): the answer tokens of a whole batch, without prompts or padding.

The optimiser and its schedule are the authors'. They train every weight, and we train a LoRA
adapter. `power` and `floor` go beyond the paper, whose loss is the one at their defaults.
"""

import math
from collections.abc import Iterator, Sequence

from torch import Tensor

from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import ClippedAdamW, TrainableModel


def token_weights(log_p: Tensor, power: float = 1.0, floor: float = 0.0) -> Tensor:
    """Return each token's weight in the loss. A `power` γ of 1 is DFT, and 0 is SFT."""
    # w_t = max(sg(p_t)^γ, floor), where sg stops the gradient
    return (power * log_p.detach().float()).exp().clamp(min=floor)


def loss(log_p: Tensor, power: float = 1.0, floor: float = 0.0) -> Tensor:
    """Return the weighted loss. It is divided by the number of tokens, not their total weight."""
    # L = −(1/T)·Σ_t sg(p_t)·log p_t
    return -(token_weights(log_p, power, floor) * log_p).sum() / max(log_p.numel(), 1)


def logit_gradient(log_p: Tensor, power: float = 1.0, floor: float = 0.0) -> Tensor:
    """Return how hard each token's loss raises that token's logit z, which the page draws."""
    # −∂(−w_t·log p_t)/∂z_t = w_t·(1 − p_t). Under SFT it peaks at p = 0, and under DFT at p = ½.
    return token_weights(log_p, power, floor) * (1 - log_p.exp())


def schedule(step: int, steps: int) -> float:
    """Return the share of the learning rate: a warm-up over a tenth, then a cosine down to 0."""
    warm_up = math.ceil(steps / 10)
    if step < warm_up:
        return (step + 1) / warm_up
    return (1 + math.cos(math.pi * (step - warm_up) / (steps - warm_up))) / 2


def fine_tune(
    model: TrainableModel,
    batches: Iterator[Sequence[PromptCompletion]],
    steps: int,
    learning_rate: float,
    power: float = 1.0,
    floor: float = 0.0,
) -> Iterator[None]:
    """Train the model in place on batches of demonstrations, and yield after each update."""
    optimiser = ClippedAdamW(model.weights, learning_rate, beta2=0.95)
    for step in range(steps):
        # log p_t for every answer token, given the demonstration's tokens before it
        log_p = model.score(next(batches)).log_p
        optimiser.step(loss(log_p, power, floor), schedule(step, steps))
        yield
