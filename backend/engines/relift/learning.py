"""One method's training, an iteration at a time, on any model and any task with a verifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from backend.core.contract.results import Record
from backend.core.models import generation
from backend.core.models.continuations import Ids, PromptCompletion
from backend.core.models.tuning import ClippedAdamW, TrainableModel
from backend.core.stats import pairing
from backend.engines.relift import method
from backend.engines.relift.spec import Teaching

TIER_SAMPLES, RL_CLIP = 8, 0.7


@dataclass(frozen=True)
class Question:
    """A prompt, the answer that the verifier wants, and the teacher's demonstration."""

    prompt: Ids
    answer: str
    demonstration: Ids
    text: str


@dataclass(frozen=True)
class Task:
    """`final` gives an output's answer, and `ends` says when an output is over."""

    final: Callable[[Ids], str]
    ends: Callable[[list[int]], bool]
    longest: int
    at_once: int  # questions whose answers are sampled together


@dataclass(frozen=True)
class Recipe:
    """N, M and α, what fills the buffer, and the two optimisers' rates."""

    rollouts: int
    threshold: int
    rl_rate: float
    ft_rate: float
    alpha: float = 1e-4
    trigger: str = "hardest"
    normalise: bool = False


def recipe(settings: Teaching, threshold: int, rl_rate: float, ft_rate: float) -> Recipe:
    """The visitor's choices, with what suits the model."""
    chosen = settings.model_dump(include={"rollouts", "alpha", "trigger", "normalise"})
    return Recipe(threshold=threshold, rl_rate=rl_rate, ft_rate=ft_rate, **chosen)


def draws(seed: int, purpose: str) -> torch.Generator:
    """Random draws of their own, so that testing and supervised steps do not disturb RL's."""
    return torch.Generator().manual_seed(int(pairing.stream(seed, purpose).integers(2**62)))


def roll_out(
    model: TrainableModel,
    task: Task,
    questions: Sequence[Question],
    count: int,
    rng: torch.Generator,
) -> tuple[list[Ids], torch.Tensor]:
    """`count` sampled outputs for each question, and their rewards, questions x count."""
    outputs: list[Ids] = []
    for start in range(0, len(questions), task.at_once):
        prompts = [question.prompt for question in questions[start : start + task.at_once]]
        outputs += generation.complete(model.model, prompts, task.longest, rng, count, task.ends)
    right = [task.final(ids) == questions[i // count].answer for i, ids in enumerate(outputs)]
    return outputs, torch.tensor(right).float().view(-1, count)


class Learner:
    """A model with two separate optimisers, one for each kind of step."""

    def __init__(self, model: TrainableModel, task: Task, recipe: Recipe, seed: int) -> None:
        self.model, self._task, self._recipe = model, task, recipe
        self._rl = ClippedAdamW(model.weights, recipe.rl_rate, RL_CLIP)
        self._ft = ClippedAdamW(model.weights, recipe.ft_rate)
        self._sampling, self._choosing = draws(seed, "rollouts"), draws(seed, "buffer")
        self.buffer: method.Buffer[Question] = method.Buffer(recipe.threshold)
        self.demonstrations = 0

    def _verified(self, questions: Sequence[Question]) -> list[Question]:
        """Those whose demonstration ends in the right answer."""
        return [q for q in questions if self._task.final(q.demonstration) == q.answer]

    def _reinforce(self, questions: Sequence[Question]) -> torch.Tensor:
        count = self._recipe.rollouts
        outputs, rewards = roll_out(self.model, self._task, questions, count, self._sampling)
        # Equal outputs have equal gradients, so each is read once, with their advantages added.
        pulls: dict[PromptCompletion, float] = {}
        for i, gain in enumerate(
            method.advantages(rewards, self._recipe.normalise).flatten().tolist()
        ):
            if gain:
                request = PromptCompletion(questions[i // count].prompt, outputs[i])
                pulls[request] = pulls.get(request, 0) + gain
        if pulls:
            found = self.model.score(list(pulls))
            advantage = found.log_p.new_tensor(list(pulls.values()))[found.owner]
            tokens = sum(map(len, outputs))
            self._rl.step(method.rl_loss(found.log_p, found.log_p.detach(), advantage, tokens))
        return rewards

    def _imitate(self, questions: Sequence[Question]) -> None:
        if questions:
            found = self.model.score(
                [PromptCompletion(q.prompt, q.demonstration) for q in questions], True
            )
            self._ft.step(method.ft_loss(found.log_p, found.entropy, self._recipe.alpha))
            self.demonstrations += len(questions)

    def iterate(self, questions: Sequence[Question], way: str) -> Record:
        """One iteration of `rl`, `sft` or `relift`, and what happened in it."""
        if way == "sft":
            self._imitate(self._verified(questions))
            return {"all_wrong": None, "buffer": 0, "tuned": True}
        stuck = method.hardest(self._reinforce(questions))
        if way == "relift":
            shuffled = stuck[torch.randperm(len(stuck), generator=self._choosing)]
            wanted = shuffled if self._recipe.trigger == "random" else stuck
            self.buffer.add(self._verified([questions[i] for i in wanted.nonzero()[:, 0]]))
        level, taken = len(self.buffer.items), self.buffer.take()
        self._imitate(taken)
        return {"all_wrong": stuck.float().mean().item(), "buffer": level, "tuned": bool(taken)}


def way_of(name: str, iteration: int, iterations: int) -> str:
    """What a method does in an iteration, counted from 1. SFT then RL gives each half the time."""
    if name == "sft-rl":
        return "sft" if 2 * iteration <= iterations + 1 else "rl"
    return name


class Exam:
    """Held-out questions, in tiers that are measured on the model before training."""

    def __init__(
        self, base: TrainableModel, task: Task, questions: Sequence[Question], seed: int
    ) -> None:
        self._task, self._questions, self._seed = task, questions, seed
        _, rewards = roll_out(base, task, questions, TIER_SAMPLES, draws(seed, "tiers"))
        self._tiers = np.array([method.tier(int(row.sum())) for row in rewards])
        self.sizes = {name: int((self._tiers == name).sum()) for name in method.TIERS}

    def scores(self, model: TrainableModel, samples: int) -> Record:
        """Sampled accuracy in all and by tier, with other draws than those that set the tiers."""
        _, rewards = roll_out(
            model, self._task, self._questions, samples, draws(self._seed, "exam")
        )
        right = rewards.mean(1).double().numpy()
        return {"accuracy": float(right.mean())} | {
            name.lower(): float(right[self._tiers == name].mean()) if size else None
            for name, size in self.sizes.items()
        }
