"""ReLIFT: reinforcement learning, with a demonstration for each question that it cannot solve.

Ma, Liang, Qiang, Tang, Ma, Wong, Niu, Shen, He, Li, Cui and Zhang, ICLR 2026, arXiv 2506.07527.

GRPO, a kind of reinforcement learning (RL), samples N answers to a question, called rollouts, and
moves towards those that did better than the others. If all N are wrong, none did better, and
nothing is learned. ReLIFT keeps those hardest questions in a buffer, and whenever it holds M of
them takes one fine-tuning (FT) step on their demonstrations. Training repeats
`ReliftLearner.iterate` on fresh batches of questions.

We make one RL update from each batch, so the ratio ρ is 1 and clipping never acts. Advantages are
not normalised by default, as in the authors' code, and the RL loss is averaged over tokens, as in
the paper. Their code's small entropy bonus for RL is left out. The baselines are in `baselines.py`.

`rewards` has shape (questions, N). `log_p`, `entropy` and `advantage` have one entry for each
answer token of a batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
from torch import Tensor

from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import ClippedAdamW, TrainableModel
from backend.engines.relift import sampling
from backend.engines.relift.outputs import ReliftIteration
from backend.engines.relift.sampling import VerifiableQuestion, VerifiableTask

T = TypeVar("T")
RATIO_CLIP = 0.2  # ε
RL_GRADIENT_CLIP = 0.7


@dataclass(frozen=True)
class ReliftRecipe:
    """The method's hyperparameters."""

    rollouts: int  # N, the answers sampled for each question
    threshold: int  # M, the buffered questions that trigger a fine-tuning step
    rl_learning_rate: float
    ft_learning_rate: float
    alpha: float = 1e-4  # α, the weight of the entropy bonus
    normalise: bool = False  # whether advantages are divided by their standard deviation


def advantages(rewards: Tensor, normalise: bool = False) -> Tensor:
    """Return how much better each rollout did than the others of its question."""
    # A_i = R_i − mean R. The paper also divides by std R, and its code does not.
    centred = rewards - rewards.mean(-1, keepdim=True)
    return centred / (rewards.std(-1, keepdim=True) + 1e-6) if normalise else centred


def rl_loss(log_p: Tensor, old_log_p: Tensor, advantage: Tensor, tokens: int) -> Tensor:
    """Return GRPO's loss.

    Rollouts with no advantage may be left out of `log_p`, but still count among the `tokens`.
    """
    # ρ = π_θ / π_old, for each token
    ratio = (log_p - old_log_p).exp()
    clipped = ratio.clamp(1 - RATIO_CLIP, 1 + RATIO_CLIP)
    # L_RL = −(1/Σ|o_i|)·Σ_i Σ_t min(ρ·A_i, clip(ρ, 1 − ε, 1 + ε)·A_i)
    return -torch.minimum(ratio * advantage, clipped * advantage).sum() / tokens


def ft_loss(log_p: Tensor, entropy: Tensor, alpha: float) -> Tensor:
    """Return cross-entropy less a bonus for entropy, so that the model goes on exploring."""
    # L_FT = −mean_t log π_θ(s_t | q, s_<t) − α·mean_t H_t
    return -log_p.mean() - alpha * entropy.mean()


def hardest(rewards: Tensor) -> Tensor:
    """Mark the questions with no right rollout."""
    return ~rewards.bool().any(-1)


class DemonstrationBuffer(Generic[T]):
    """Questions that wait, with their demonstrations, for an FT step. The newest go first."""

    def __init__(self, threshold: int) -> None:
        self._threshold = threshold
        self.items: list[T] = []

    def add(self, items: Sequence[T]) -> None:
        """Put new items at the front."""
        self.items[:0] = items

    def take(self) -> list[T]:
        """Remove and return M items if there are that many, and otherwise none."""
        if len(self.items) < self._threshold:
            return []
        taken, self.items = self.items[: self._threshold], self.items[self._threshold :]
        return taken


class ReliftLearner:
    """A model in training. RL and FT share its weights, but each has an optimiser of its own."""

    def __init__(
        self, model: TrainableModel, task: VerifiableTask, recipe: ReliftRecipe, seed: int
    ) -> None:
        self.model, self.task, self.recipe = model, task, recipe
        self.buffer = DemonstrationBuffer[VerifiableQuestion](recipe.threshold)
        self.demonstrations = 0  # how many have been trained on
        self._rl_optimiser = ClippedAdamW(model.weights, recipe.rl_learning_rate, RL_GRADIENT_CLIP)
        self._ft_optimiser = ClippedAdamW(model.weights, recipe.ft_learning_rate)
        self._generator = sampling.generator(seed, "rollouts")

    def iterate(self, questions: Sequence[VerifiableQuestion]) -> ReliftIteration:
        """Run one iteration of ReLIFT on a batch of questions, and report what happened in it."""
        # 1. One RL step on the whole batch.
        rewards = self.rl_step(questions)

        # 2. Each question whose N rollouts all failed goes to the buffer, if its demonstration
        #    ends in the right answer.
        unsolved = hardest(rewards)
        self.buffer.add(
            self.task.with_right_demonstration(self.select_for_buffer(questions, unsolved))
        )
        waiting = len(self.buffer.items)

        # 3. Once the buffer holds M questions, one FT step on M of them. The rest stay.
        ready = self.buffer.take()
        self.ft_step(ready)
        return {
            "all_wrong": unsolved.float().mean().item(),
            "buffer": waiting,
            "tuned": bool(ready),
        }

    def select_for_buffer(
        self, questions: Sequence[VerifiableQuestion], unsolved: Tensor
    ) -> list[VerifiableQuestion]:
        """Choose the questions that get a demonstration: in ReLIFT, the unsolved ones."""
        return [question for question, failed in zip(questions, unsolved, strict=True) if failed]

    def rl_step(self, questions: Sequence[VerifiableQuestion]) -> Tensor:
        """Sample and verify N rollouts of each question, update by GRPO, and return the rewards."""
        # o_i ~ π_θ(· | q) at temperature 1, and R_i = 1 if o_i ends in the right answer, else 0
        outputs, rewards = sampling.roll_out(
            self.model, self.task, questions, self.recipe.rollouts, self._generator
        )
        by_rollout = sampling.merge_equal_rollouts(
            questions, outputs, advantages(rewards, self.recipe.normalise)
        )
        if by_rollout:
            tokens = self.model.score(list(by_rollout))
            # Every token has the advantage of the rollout that it belongs to.
            advantage = tokens.log_p.new_tensor(list(by_rollout.values()))[tokens.owner]
            old_log_p = tokens.log_p.detach()  # the weights have not changed since sampling
            token_count = sum(map(len, outputs))
            self._rl_optimiser.step(rl_loss(tokens.log_p, old_log_p, advantage, token_count))
        return rewards

    def ft_step(self, questions: Sequence[VerifiableQuestion]) -> None:
        """Make one supervised update on these questions' demonstrations, if there are any."""
        if not questions:
            return
        examples = [PromptCompletion(q.prompt, q.demonstration) for q in questions]
        tokens = self.model.score(examples, entropy=True)
        self._ft_optimiser.step(ft_loss(tokens.log_p, tokens.entropy, self.recipe.alpha))
        self.demonstrations += len(questions)
