"""Dynamic Fine-Tuning: weigh each token's loss by the probability that the model gives it.

Wu, Zhou, Ziheng, Peng, Ye, Hu, Zhu, Qi, Yang and Yang, ICLR 2026, arXiv 2508.05629.

Supervised fine-tuning (SFT) lowers −log p for every token of a demonstration. Seen as
reinforcement learning, that rewards a match with the weight 1/p, which explodes for unlikely
tokens. DFT multiplies it away.
"""

import math

from torch import Tensor


def weights(log_p: Tensor, power: float = 1.0, floor: float = 0.0) -> Tensor:
    """sg(p)^γ, where sg stops the gradient. γ = 1 is DFT and γ = 0 is SFT.

    Other powers, and a `floor` under the weight, go beyond the paper.
    """
    return (power * log_p.detach().float()).exp().clamp(min=floor)


def loss(log_p: Tensor, power: float = 1.0, floor: float = 0.0) -> Tensor:
    """−(1/T)·Σ sg(p)·log p over the T answer tokens. T is their number, not their total weight."""
    return -(weights(log_p, power, floor) * log_p).sum() / max(log_p.numel(), 1)


def pull(log_p: Tensor, power: float = 1.0, floor: float = 0.0) -> Tensor:
    """How hard a token's loss pulls its own logit up: its weight times 1 − p."""
    return weights(log_p, power, floor) * (1 - log_p.exp())


def schedule(step: int, steps: int) -> float:
    """The share of the full rate: a warm-up over the first tenth, then a cosine down to 0."""
    warm = math.ceil(steps / 10)
    if step < warm:
        return (step + 1) / warm
    return (1 + math.cos(math.pi * (step - warm) / (steps - warm))) / 2
