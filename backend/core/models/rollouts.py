"""Questions with a verifier, and sampling a model's rollouts of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from backend.core.models import generation
from backend.core.models.continuations import Ids, PromptCompletion
from backend.core.models.tuning import TrainableModel
from backend.core.stats import pairing


@dataclass(frozen=True)
class VerifiableQuestion:
    """A prompt, the answer that the verifier wants, and the teacher's demonstration."""

    prompt: Ids
    answer: str
    demonstration: Ids
    text: str

    @property
    def example(self) -> PromptCompletion:
        """The prompt with its demonstration, to fine-tune on."""
        return PromptCompletion(self.prompt, self.demonstration)


@dataclass(frozen=True)
class VerifiableTask:
    """How a task's outputs are read. `final_answer` is what the verifier compares."""

    final_answer: Callable[[Ids], str]
    ends: Callable[[list[int]], bool]  # whether an output is over
    max_tokens: int
    questions_at_once: int  # whose rollouts are sampled together

    def with_right_demonstration(
        self, questions: Sequence[VerifiableQuestion]
    ) -> list[VerifiableQuestion]:
        """Keep the questions whose demonstration ends in the right answer."""
        return [q for q in questions if self.final_answer(q.demonstration) == q.answer]


def generator(seed: int, purpose: str) -> torch.Generator:
    """Return a random stream for one purpose, so that tests and baselines do not disturb RL's."""
    return torch.Generator().manual_seed(int(pairing.stream(seed, purpose).integers(2**62)))


def roll_out(
    model: TrainableModel,
    task: VerifiableTask,
    questions: Sequence[VerifiableQuestion],
    count: int,
    rng: torch.Generator,
) -> tuple[list[Ids], Tensor]:
    """Sample `count` outputs of each question in turn, and reward them, as (questions, count)."""
    outputs: list[Ids] = []
    for start in range(0, len(questions), task.questions_at_once):
        prompts = [q.prompt for q in questions[start : start + task.questions_at_once]]
        outputs += generation.complete(model.model, prompts, task.max_tokens, rng, count, task.ends)
    right = [
        task.final_answer(ids) == questions[i // count].answer for i, ids in enumerate(outputs)
    ]
    return outputs, torch.tensor(right).float().view(-1, count)


def merge_equal_rollouts(
    questions: Sequence[VerifiableQuestion], outputs: Sequence[Ids], advantages: Tensor
) -> dict[PromptCompletion, float]:
    """Map each distinct rollout to its total advantage, leaving out those whose advantage is 0.

    Equal rollouts have equal gradients, so the model need read each of them only once.
    """
    count = advantages.shape[1]
    totals: dict[PromptCompletion, float] = {}
    for i, advantage in enumerate(advantages.flatten().tolist()):
        if advantage:
            rollout = PromptCompletion(questions[i // count].prompt, outputs[i])
            totals[rollout] = totals.get(rollout, 0) + advantage
    return totals
