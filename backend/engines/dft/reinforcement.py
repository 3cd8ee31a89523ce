"""DFT beside reinforcement learning (RL), on the small transformer and its digit tasks.

In the offline setting a model is fine-tuned on its own right answers, where RL would keep sampling
new ones. In the other, it is fine-tuned on a teacher's answers, and RL follows.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from backend.core.models import digit_tasks, grpo, rollouts
from backend.core.models.continuations import PromptCompletion
from backend.core.models.rollouts import VerifiableQuestion
from backend.core.models.tuning import ClippedAdamW, TrainableModel
from backend.core.stats import pairing
from backend.core.stats.scorebook import Options
from backend.engines.dft import findings, method

BATCH_QUESTIONS, ROLLOUTS, TEST_QUESTIONS = 20, 8, 240
_TAUGHT = (findings.TAUGHT_DFT, findings.TAUGHT_SFT, findings.DFT_THEN_RL, findings.SFT_THEN_RL)


@dataclass(frozen=True)
class DigitTraining:
    """What the methods share. Each stage has `steps` updates.

    The share `unseen` of the questions are of a task that the model was never shown. `power` and
    `floor` shape DFT's weights.
    """

    seed: int
    steps: int
    unseen: float = 0.0
    power: float = 1.0
    floor: float = 0.0

    def held_out(self) -> list[PromptCompletion]:
        """Draw questions that are never trained on, with their right answers."""
        rng = pairing.stream(self.seed, "held out")
        drawn = digit_tasks.questions(TEST_QUESTIONS, self.unseen, rng, "held out")
        return [question.example for question in drawn]

    def train(self, name: str, model: TrainableModel, options: Options) -> Iterator[None]:
        """Train the model in place by the method of that name, and yield after each update."""
        dynamic = name in (findings.TAUGHT_DFT, findings.OFFLINE_DFT, findings.DFT_THEN_RL)
        weighting = (self.power, self.floor) if dynamic else (0, 0)
        if name in (findings.OFFLINE_DFT, findings.OFFLINE_SFT):
            own = self.own_right_answers()
            yield from method.fine_tune(model, own, self.steps, options["rate"], *weighting)
        if name in _TAUGHT:
            taught = ([q.example for q in batch] for batch in self._batches("demonstrations"))
            yield from method.fine_tune(model, taught, self.steps, options["rate"], *weighting)
        if name in (findings.RL, findings.DFT_THEN_RL, findings.SFT_THEN_RL):
            yield from self._reinforce(model, options["rl_rate"])

    def own_right_answers(self) -> Iterator[list[PromptCompletion]]:
        """For each batch of questions, the starting model's samples that the verifier accepts."""
        start, rng = digit_tasks.load(), rollouts.generator(self.seed, "rollouts")
        for batch in self._batches("questions"):
            _, rewards = rollouts.roll_out(start, digit_tasks.TASK, batch, ROLLOUTS, rng)
            # A digit task has one right answer, so an accepted sample is the demonstration.
            yield [batch[row].example for row, _ in rewards.nonzero().tolist()]

    def _reinforce(self, model: TrainableModel, rate: float) -> Iterator[None]:
        """Train by GRPO, with the warm-up and the decay that fine-tuning has."""
        optimiser = ClippedAdamW(model.weights, rate, grpo.GRADIENT_CLIP)
        rng, batches = rollouts.generator(self.seed, "rollouts"), self._batches("questions")
        for step in range(self.steps):
            batch = next(batches)
            outputs, rewards = rollouts.roll_out(model, digit_tasks.TASK, batch, ROLLOUTS, rng)
            if (loss := grpo.loss(model, batch, outputs, grpo.advantages(rewards))) is not None:
                optimiser.step(loss, method.schedule(step, self.steps))
            yield

    def _batches(self, purpose: str) -> Iterator[list[VerifiableQuestion]]:
        rng = pairing.stream(self.seed, purpose)
        while True:
            yield digit_tasks.questions(BATCH_QUESTIONS, self.unseen, rng)
