"""ReLIFT: reinforcement learning, with a demonstration for each question that it cannot solve.

Ma, Liang, Qiang, Tang, Ma, Wong, Niu, Shen, He, Li, Cui and Zhang, ICLR 2026, arXiv 2506.07527.

GRPO samples N answers to a question, and moves towards those that did better than the others. If
all N are wrong, none did better, and nothing is learned. ReLIFT keeps those questions in a buffer,
and whenever it holds M of them takes one supervised step on their demonstrations.
"""

from collections.abc import Sequence
from typing import Generic, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")
TIERS = ("Easy", "Medium", "Hard", "Hardest")
CLIP = 0.2


def tier(right: int) -> str:
    """The paper's difficulty of a question, by how many of the base model's 8 answers are right."""
    return TIERS[(right < 6) + (right < 3) + (right < 1)]


def advantages(rewards: Tensor, normalise: bool = False) -> Tensor:
    """A = R − mean R within each question's row. The paper divides by the std; its code not."""
    centred = rewards - rewards.mean(-1, keepdim=True)
    return centred / (rewards.std(-1, keepdim=True) + 1e-6) if normalise else centred


def rl_loss(log_p: Tensor, old_log_p: Tensor, advantage: Tensor, tokens: int) -> Tensor:
    """−(1/Σ|o|)·Σ min(ρ·A, clip(ρ, 1 − ε, 1 + ε)·A), where ρ = π/π_old for each answer token.

    `tokens` counts those of all answers, so that answers with A = 0 need not be passed in.
    """
    ratio = (log_p - old_log_p).exp()
    clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
    return -torch.minimum(ratio * advantage, clipped * advantage).sum() / tokens


def ft_loss(log_p: Tensor, entropy: Tensor, alpha: float) -> Tensor:
    """Cross-entropy − α·H. The minus rewards entropy, so that the model goes on exploring."""
    return -log_p.mean() - alpha * entropy.mean()


def hardest(rewards: Tensor) -> Tensor:
    """The questions with no right answer."""
    return ~rewards.bool().any(-1)


class Buffer(Generic[T]):
    """Demonstrations waiting for a supervised step. The newest go first."""

    def __init__(self, threshold: int) -> None:
        self._threshold = threshold
        self.items: list[T] = []

    def add(self, items: Sequence[T]) -> None:
        """Put these at the front."""
        self.items[:0] = items

    def take(self) -> list[T]:
        """M items if there are that many, or else none."""
        if len(self.items) < self._threshold:
            return []
        taken, self.items = self.items[: self._threshold], self.items[self._threshold :]
        return taken
