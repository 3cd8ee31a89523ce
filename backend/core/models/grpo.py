"""GRPO, a kind of reinforcement learning: move towards the rollouts that beat their group's mean.

Shao et al. 2024, arXiv 2402.03300. We make one update from each batch, so the ratio ρ is 1 and
clipping never acts. There is no penalty for drifting from the starting model.

`rewards` has shape (questions, N). `log_p` and `advantage` have one entry for each answer token.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from backend.core.models import rollouts
from backend.core.models.continuations import Ids
from backend.core.models.rollouts import VerifiableQuestion
from backend.core.models.tuning import TrainableModel

RATIO_CLIP = 0.2  # ε
GRADIENT_CLIP = 0.7


def advantages(rewards: Tensor, normalise: bool = False) -> Tensor:
    """Return how much better each rollout did than the others of its question."""
    # A_i = R_i − mean R, which may be divided by std R
    centred = rewards - rewards.mean(-1, keepdim=True)
    return centred / (rewards.std(-1, keepdim=True) + 1e-6) if normalise else centred


def token_loss(log_p: Tensor, old_log_p: Tensor, advantage: Tensor, tokens: int) -> Tensor:
    """Return GRPO's loss.

    Rollouts with no advantage may be left out of `log_p`, but still count among the `tokens`.
    """
    # ρ = π_θ / π_old, for each token
    ratio = (log_p - old_log_p).exp()
    clipped = ratio.clamp(1 - RATIO_CLIP, 1 + RATIO_CLIP)
    # L_RL = −(1/Σ|o_i|)·Σ_i Σ_t min(ρ·A_i, clip(ρ, 1 − ε, 1 + ε)·A_i)
    return -torch.minimum(ratio * advantage, clipped * advantage).sum() / tokens


def loss(
    model: TrainableModel,
    questions: Sequence[VerifiableQuestion],
    outputs: Sequence[Ids],
    rollout_advantages: Tensor,
) -> Tensor | None:
    """Return the loss of rollouts that the model has just written, or None if all are level."""
    by_rollout = rollouts.merge_equal_rollouts(questions, outputs, rollout_advantages)
    if not by_rollout:
        return None
    tokens = model.score(list(by_rollout))
    # Every token has the advantage of the rollout that it belongs to.
    advantage = tokens.log_p.new_tensor(list(by_rollout.values()))[tokens.owner]
    return token_loss(tokens.log_p, tokens.log_p.detach(), advantage, sum(map(len, outputs)))
