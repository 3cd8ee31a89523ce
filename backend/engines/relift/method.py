"""ReLIFT: reinforcement learning, with a demonstration for each question that it cannot solve.

Ma, Liang, Qiang, Tang, Ma, Wong, Niu, Shen, He, Li, Cui and Zhang, ICLR 2026, arXiv 2506.07527.

GRPO, a kind of reinforcement learning (RL), samples N answers to a question, called rollouts, and
moves towards those that did better than the others. If all N are wrong, none did better, and
nothing is learned. ReLIFT keeps those hardest questions in a buffer, and whenever it holds M of
them takes one fine-tuning (FT) step on their demonstrations. Training repeats
`ReliftLearner.iterate` on fresh batches of questions.

GRPO itself is in `backend/core/models/grpo.py`. Advantages are not normalised by default, as in
the authors' code, and the RL loss is averaged over tokens, as in the paper. Their code's small
entropy bonus for RL is left out. The baselines are in `baselines.py`.

`rewards` has shape (questions, N). `log_p` and `entropy` have one entry for each answer token.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from torch import Tensor

from backend.core.models import grpo, rollouts
from backend.core.models.rollouts import VerifiableQuestion, VerifiableTask
from backend.core.models.tuning import ClippedAdamW, TrainableModel
from backend.engines.relift.outputs import ReliftIteration

T = TypeVar("T")


@dataclass(frozen=True)
class ReliftRecipe:
    """The method's hyperparameters."""

    rollouts: int  # N, the answers sampled for each question
    threshold: int  # M, the buffered questions that trigger a fine-tuning step
    rl_learning_rate: float
    ft_learning_rate: float
    alpha: float = 1e-4  # α, the weight of the entropy bonus
    normalise: bool = False  # whether advantages are divided by their standard deviation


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
        self._rl_optimiser = ClippedAdamW(
            model.weights, recipe.rl_learning_rate, grpo.GRADIENT_CLIP
        )
        self._ft_optimiser = ClippedAdamW(model.weights, recipe.ft_learning_rate)
        self._generator = rollouts.generator(seed, "rollouts")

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
        """Make one update by GRPO, and return the rewards of its rollouts."""
        loss, rewards = self.rl_loss(questions)
        if loss is not None:
            self._rl_optimiser.step(loss)
        return rewards

    def rl_loss(self, questions: Sequence[VerifiableQuestion]) -> tuple[Tensor | None, Tensor]:
        """Sample and verify N rollouts of each question. Return their loss, and their rewards."""
        # o_i ~ π_θ(· | q) at temperature 1, and R_i = 1 if o_i ends in the right answer, else 0
        outputs, rewards = rollouts.roll_out(
            self.model, self.task, questions, self.recipe.rollouts, self._generator
        )
        # A_i = R_i − mean R. The paper also divides by std R, and its code does not.
        advantages = grpo.advantages(rewards, self.recipe.normalise)
        # L_RL has the gradient of −(1/Σ|o_i|)·Σ_i A_i·log π_θ(o_i | q)
        return grpo.loss(self.model, questions, outputs, advantages), rewards

    def ft_step(self, questions: Sequence[VerifiableQuestion]) -> None:
        """Make one supervised update on these questions' demonstrations, if there are any."""
        if not questions:
            return
        tokens = self.model.score([question.example for question in questions], entropy=True)
        self._ft_optimiser.step(ft_loss(tokens.log_p, tokens.entropy, self.recipe.alpha))
        self.demonstrations += len(questions)
