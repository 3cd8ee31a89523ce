"""PerFit, each of its stages alone, and its baselines, trained in turn on one set of users."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from backend.core.contract.results import Outcome, Progress, Steps, stage
from backend.core.models.language import Scorer
from backend.core.models.tuning import RANK, FrozenBlocks
from backend.engines.perfit import baselines, geometry, lora, method
from backend.engines.perfit.data import PersonalisationTask, UserHistory
from backend.engines.perfit.findings import (
    COLLECTIVE,
    COMMONEST,
    LORA,
    PERFIT,
    PERSONAL,
    RETRIEVAL,
    SHARED_LORA,
    UNTRAINED,
)
from backend.engines.perfit.lora import LoraClassifier
from backend.engines.perfit.method import EditTraining, LowRankEdit
from backend.engines.perfit.outputs import (
    ComparisonOutcome,
    PerfitComparisonMetrics,
    PerfitComparisonTables,
    PerfitScoreRow,
    PerfitShiftsMetrics,
    PerfitSwappedEditRow,
    PerfitUserRow,
)
from backend.engines.perfit.spec import ACCURACY_METRICS, MethodName
from backend.engines.perfit.split_model import SplitDecoder

USERS_PER_PASS = 6  # so many users' edits are trained in the same passes through the model
EDIT_LEARNING_RATE, LORA_LEARNING_RATE = 3e-3, 1e-3


@dataclass(frozen=True)
class EditHyperparameters:
    """The layer that is edited, the two ranks, and the training steps that each user gets.

    Without a `learning_rate`, the edits and the LoRAs each take their own.
    """

    layer: int
    collective_rank: int
    personal_rank: int
    steps: int
    seed: int
    learning_rate: float = 0
    lora_rank: int = RANK
    batch_size: int = method.BATCH_SIZE


def shift_metrics(shifts: PerfitShiftsMetrics) -> PerfitComparisonMetrics:
    """The shifts' metrics, under the names that they have beside the accuracies."""
    return {
        "shift_collective": shifts["collective"],
        "shift_personal": shifts["personal"],
        "shift_control_collective": shifts["control_collective"],
        "shift_control_cosine": shifts["control_cosine"],
        "shift_rank_80": shifts["rank_80"],
        "shift_control_rank_80": shifts["control_rank_80"],
        "shift_rank_90": shifts["rank_90"],
        "shift_control_rank_90": shifts["control_rank_90"],
        "shift_rank_95": shifts["rank_95"],
        "shift_control_rank_95": shifts["control_rank_95"],
    }


class PersonalisationComparison:
    """Trains and tests the methods. Each training yields after every step, then adds scores."""

    def __init__(
        self, scorer: Scorer, task: PersonalisationTask, hyperparameters: EditHyperparameters
    ) -> None:
        self.scorer, self.task, self.hyperparameters = scorer, task, hyperparameters
        self.model = SplitDecoder(scorer.model, hyperparameters.layer)
        self.collective = self.model.new_edit(hyperparameters.collective_rank, hyperparameters.seed)
        self.personal: list[LowRankEdit] = []
        self.scores: dict[MethodName, list[float]] = {}  # each user's accuracy
        self._weights_per_user: dict[MethodName, int] = {}
        self._shifts = np.empty(0)  # after retrieval: (users, history or control, blocks, width)
        self._histories = [user.history for user in task.users]
        self._pooled_steps = hyperparameters.steps * len(task.users) // 2

    def _accuracy_of_states(self, user: UserHistory, states: Tensor) -> float:
        predictions = self.task.labels.logits(states).argmax(-1).tolist()
        return float(np.equal(predictions, [item.label for item in user.tests]).mean())

    def _accuracy(self, user: UserHistory, *edits: LowRankEdit) -> float:
        """The accuracy on a user's tests, under any edits."""
        states = self.model.final_states([item.prompt for item in user.tests], edits)
        return self._accuracy_of_states(user, states)

    def _test_untrained(self, user: UserHistory) -> None:
        """Score the two baselines that need no training."""
        commonest = baselines.commonest_label(user)
        self.scores.setdefault(UNTRAINED, []).append(self._accuracy(user))
        share = float(np.mean([item.label == commonest for item in user.tests]))
        self.scores.setdefault(COMMONEST, []).append(share)

    def _training(self, steps: int) -> EditTraining:
        chosen = self.hyperparameters
        rate, logits = chosen.learning_rate or EDIT_LEARNING_RATE, self.task.labels.logits
        return EditTraining(self.model, logits, rate, steps, chosen.seed, chosen.batch_size)

    def train_collective(self) -> Iterator[None]:
        """Train PerFit's first stage, and score the collective edit alone."""
        for history in self._histories:
            self.model.states([item.prompt for item in history])  # fills the model's cache
        training = self._training(self._pooled_steps)
        yield from method.collective_stage(training, self.collective, self._histories)
        self.scores[COLLECTIVE] = [self._accuracy(u, self.collective) for u in self.task.users]

    def train_personal(self, name: MethodName = PERFIT) -> Iterator[None]:
        """Train PerFit's second stage, or for `PERSONAL` each user's edit with no collective."""
        rank = self.hyperparameters.personal_rank
        edits = [self.model.new_edit(rank, self.hyperparameters.seed + 1) for _ in self.task.users]
        training = self._training(self.hyperparameters.steps)
        for start in range(0, len(edits), USERS_PER_PASS):
            group = slice(start, start + USERS_PER_PASS)
            histories = self._histories[group]
            if name == PERSONAL:
                yield from method.train_edits(training, edits[group], histories)
            else:
                yield from method.personal_stage(training, self.collective, edits[group], histories)
        below = [] if name == PERSONAL else [self.collective]
        self.scores[name] = [
            self._accuracy(user, *below, edit)
            for user, edit in zip(self.task.users, edits, strict=True)
        ]
        self._weights_per_user[name] = sum(weight.numel() for weight in edits[0].parameters())
        if name == PERFIT:
            self.personal = edits

    def _test_retrieval(self) -> Steps[None]:
        """Score the frozen model with items of history in its prompt, and keep their shifts."""
        scorer, seed = self.scorer, self.hyperparameters.seed
        retrieved = baselines.RetrievedContexts(scorer, self.task.labels)
        scores, shifts = [], []
        for user in self.task.users:
            contexts, states = yield from retrieved.of(user)
            final_states = self.model.parts.final_norm(states[:, -1])
            scores.append(self._accuracy_of_states(user, final_states))
            shifts.append(baselines.shifts(scorer, user, contexts, states, seed))
            yield Progress(message=RETRIEVAL, fraction=len(scores) / len(self.task.users))
        self.scores[RETRIEVAL] = scores
        self._shifts = np.array(shifts)

    @torch.no_grad()
    def _lora_accuracy(self, model: LoraClassifier, user: UserHistory) -> float:
        states = model.final_states([item.prompt for item in user.tests])
        return self._accuracy_of_states(user, states)

    def _train_loras(self) -> Iterator[None]:
        """Train the baseline OPPU: a shared LoRA, which is merged, and then one for each user."""
        labels, chosen = self.task.labels, self.hyperparameters
        seed, steps, rank = chosen.seed, chosen.steps, chosen.lora_rank
        rate, size = chosen.learning_rate or LORA_LEARNING_RATE, chosen.batch_size
        shared = LoraClassifier(FrozenBlocks(self.scorer.model, lora.BLOCKS), seed, rank)
        pooled = [item for history in self._histories for item in history]
        yield from shared.train(labels, pooled, rate, self._pooled_steps, seed, size)
        self.scores[SHARED_LORA] = [self._lora_accuracy(shared, user) for user in self.task.users]
        merged = shared.merged()
        scores = []
        for user in self.task.users:
            personal = LoraClassifier(merged, seed + 1, rank)
            yield from personal.train(labels, user.history, rate, steps, seed, size)
            scores.append(self._lora_accuracy(personal, user))
        self.scores[LORA] = scores
        self._weights_per_user[LORA] = sum(weight.numel() for weight in shared.weights)

    def swaps(self) -> list[PerfitSwappedEditRow]:
        """Each user's accuracy with each user's personal edit."""
        return [
            {
                "edit": owner.name,
                "user": user.name,
                "accuracy": self._accuracy(user, self.collective, edit),
            }
            for owner, edit in zip(self.task.users, self.personal, strict=True)
            for user in self.task.users
        ]

    def outcome(self) -> ComparisonOutcome:
        """The scores that are known so far, and the shifts once retrieval has been tested."""
        names = [user.name for user in self.task.users]
        metrics: PerfitComparisonMetrics = {}
        scores = []
        users: list[PerfitUserRow] = [{"user": name} for name in names]
        for name, accuracies in self.scores.items():
            mean = float(np.mean(accuracies))
            weights = self._weights_per_user.get(name, 0)
            scores.append(PerfitScoreRow(method=name, accuracy=mean, weights=weights))
            if name in ACCURACY_METRICS:
                metrics[ACCURACY_METRICS[name]] = mean
            for row, accuracy in zip(users, accuracies, strict=False):  # some may be untested yet
                row[name] = accuracy
        tables: PerfitComparisonTables = {"scores": scores, "users": users}
        if self._shifts.size:
            shifts, control = self._shifts[:, :, self.model.depth - 1].swapaxes(0, 1)
            sizes, shift_rows, spectrum = geometry.describe(names, shifts, control, centred=False)
            metrics.update(shift_metrics(sizes))
            tables["shifts"] = shift_rows
            tables["spectrum"] = spectrum
        return Outcome(
            metrics=metrics, tables=tables, notes=self.task.notes, data=[self.task.source]
        )

    def run(self, with_baselines: bool) -> Steps[None]:
        """Compare PerFit and its stages alone, and perhaps LoRA and retrieval."""
        users, steps = len(self.task.users), self.hyperparameters.steps
        for user in self.task.users:
            self._test_untrained(user)
            yield Progress(message=UNTRAINED, fraction=0, partial=self.outcome())

        personal_steps = steps * math.ceil(users / USERS_PER_PASS)
        trainings: list[tuple[str, Iterator[None], int]] = [  # a message, the work, and its steps
            (COLLECTIVE, self.train_collective(), self._pooled_steps),
            (PERFIT, self.train_personal(PERFIT), personal_steps),
            (PERSONAL, self.train_personal(PERSONAL), personal_steps),
        ]
        if with_baselines:
            trainings.append((LORA, self._train_loras(), self._pooled_steps + steps * users))
        retrieval_steps = users if with_baselines else 0
        total = sum(count for _, _, count in trainings) + retrieval_steps

        done = 0
        for message, training, _ in trainings:
            for _ in training:
                done += 1
                yield Progress(message=message, fraction=done / total)
            yield Progress(message=message, fraction=done / total, partial=self.outcome())
        if with_baselines:
            yield from stage(self._test_retrieval(), done / total, 1)
