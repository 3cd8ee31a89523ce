"""What ReLIFT is compared with: RL alone, SFT alone, SFT then RL, and a buffer filled at random."""

from collections.abc import Sequence

import torch
from torch import Tensor

from backend.core.models.tuning import TrainableModel
from backend.engines.relift import method, sampling
from backend.engines.relift.method import ReliftLearner, ReliftRecipe
from backend.engines.relift.outputs import ReliftIteration
from backend.engines.relift.sampling import VerifiableQuestion, VerifiableTask
from backend.engines.relift.spec import ReliftTrainingSettings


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


class RandomBufferLearner(ReliftLearner):
    """The paper's ablation: as many questions are buffered as were unsolved, but at random."""

    def __init__(
        self, model: TrainableModel, task: VerifiableTask, recipe: ReliftRecipe, seed: int
    ) -> None:
        super().__init__(model, task, recipe, seed)
        self._shuffling = sampling.generator(seed, "buffer")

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
    sft_iterations = {"rl": 0, "sft": iterations, "sft-rl": (iterations + 1) // 2}[name]
    return SftThenRlLearner(model, task, recipe, settings.seed, sft_iterations)
