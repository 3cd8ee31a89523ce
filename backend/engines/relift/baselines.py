"""What ReLIFT is compared with: RL alone, SFT alone, and three hybrids of the two."""

from collections.abc import Sequence

import torch
from torch import Tensor

from backend.core.models import rollouts
from backend.core.models.rollouts import VerifiableQuestion, VerifiableTask
from backend.core.models.tuning import TrainableModel
from backend.engines.relift import method
from backend.engines.relift.method import ReliftLearner, ReliftRecipe
from backend.engines.relift.outputs import ReliftIteration
from backend.engines.relift.spec import ReliftTrainingSettings

SFT_WEIGHT = 1.0  # λ, outside the claim check, which tunes it


class SftThenRlLearner(ReliftLearner):
    """Supervised steps on whole batches for the first `sft_iterations`, and then RL alone."""

    def __init__(
        self,
        model: TrainableModel,
        task: VerifiableTask,
        recipe: ReliftRecipe,
        seed: int,
        sft_iterations: int,
    ) -> None:
        super().__init__(model, task, recipe, seed)
        self._sft_iterations_left = sft_iterations

    def iterate(self, questions: Sequence[VerifiableQuestion]) -> ReliftIteration:
        if self._sft_iterations_left:
            self._sft_iterations_left -= 1
            self.ft_step(self.task.with_right_demonstration(questions))
            return {"all_wrong": None, "buffer": 0, "tuned": True}
        unsolved = method.hardest(self.rl_step(questions))
        return {"all_wrong": unsolved.float().mean().item(), "buffer": 0, "tuned": False}


class MixedLossLearner(ReliftLearner):
    """RL with an SFT loss: each update lowers L_RL + λ·L_SFT, where λ is `sft_weight`."""

    def __init__(
        self,
        model: TrainableModel,
        task: VerifiableTask,
        recipe: ReliftRecipe,
        seed: int,
        sft_weight: float,
    ) -> None:
        super().__init__(model, task, recipe, seed)
        self._sft_weight = sft_weight

    def iterate(self, questions: Sequence[VerifiableQuestion]) -> ReliftIteration:
        shown = self.task.with_right_demonstration(questions)
        unsolved = method.hardest(self.mixed_step(questions, shown))
        return {"all_wrong": unsolved.float().mean().item(), "buffer": 0, "tuned": bool(shown)}

    def mixed_step(
        self, questions: Sequence[VerifiableQuestion], shown: Sequence[VerifiableQuestion]
    ) -> Tensor:
        """Update on rollouts of `questions` and demonstrations of `shown`. Return the rewards."""
        loss, rewards = self.rl_loss(questions)
        if shown:
            log_p = self.model.score([question.example for question in shown]).log_p
            loss = (0 if loss is None else loss) - self._sft_weight * log_p.mean()
            self.demonstrations += len(shown)
        if loss is not None:
            self._rl_optimiser.step(loss)
        return rewards


class RandomBufferLearner(ReliftLearner):
    """The paper's ablation: as many questions are buffered as were unsolved, but at random."""

    def __init__(
        self, model: TrainableModel, task: VerifiableTask, recipe: ReliftRecipe, seed: int
    ) -> None:
        super().__init__(model, task, recipe, seed)
        self._shuffling = rollouts.generator(seed, "buffer")

    def select_for_buffer(
        self, questions: Sequence[VerifiableQuestion], unsolved: Tensor
    ) -> list[VerifiableQuestion]:
        shuffled = unsolved[torch.randperm(len(unsolved), generator=self._shuffling)]
        return super().select_for_buffer(questions, shuffled)


def make_learner(
    name: str,
    model: TrainableModel,
    task: VerifiableTask,
    settings: ReliftTrainingSettings,
    *,
    iterations: int,
    threshold: int,
    rl_learning_rate: float,
    ft_learning_rate: float,
) -> ReliftLearner:
    """Set up one of `spec.METHODS`, with the visitor's settings and rates that suit the model."""
    recipe = ReliftRecipe(
        rollouts=settings.rollouts,
        threshold=threshold,
        rl_learning_rate=rl_learning_rate,
        ft_learning_rate=ft_learning_rate,
        alpha=settings.alpha,
        normalise=settings.normalise,
    )
    if name == "relift":
        kind = RandomBufferLearner if settings.trigger == "random" else ReliftLearner
        return kind(model, task, recipe, settings.seed)
    if name == "rl-sft":
        return MixedLossLearner(model, task, recipe, settings.seed, SFT_WEIGHT)
    sft_iterations = {"rl": 0, "sft": iterations, "sft-rl": (iterations + 1) // 2}[name]
    return SftThenRlLearner(model, task, recipe, settings.seed, sft_iterations)
