"""Every method on one set of users, one after another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from backend.core.contract.results import Outcome, Progress, Record, Steps, records, stage
from backend.core.models.language import Scorer
from backend.core.models.tuning import FrozenBlocks, LoraModel
from backend.engines.perfit import baselines, editing, geometry
from backend.engines.perfit.data import Example, Task, User
from backend.engines.perfit.method import Edit
from backend.engines.perfit.spec import (
    COLLECTIVE,
    COMMONEST,
    KEYS,
    LORA,
    PERFIT,
    PERSONAL,
    RETRIEVAL,
    SHARED_LORA,
    UNTRAINED,
)

TOGETHER, SHOWN, LORA_BLOCKS = 6, 3, 3
# Each is its method's best of three in tuning.
RATES = {COLLECTIVE: 3e-3, PERFIT: 3e-3, PERSONAL: 3e-3, SHARED_LORA: 1e-3, LORA: 1e-3}
Work = Iterator[None]


@dataclass(frozen=True)
class Recipe:
    """Where the edits go, their ranks, and the steps that each user gets."""

    layer: int
    collective: int
    personal: int
    steps: int
    seed: int


class Study:
    """Each piece of `Work` adds its method's accuracy for every user."""

    def __init__(self, scorer: Scorer, task: Task, recipe: Recipe) -> None:
        self.scorer, self.task, self.recipe = scorer, task, recipe
        self.model = editing.Editable(scorer.model, recipe.layer)
        self.collective = self.model.fresh(recipe.collective, recipe.seed)
        self.personal: list[Edit] = []
        self.scores: dict[str, list[float]] = {}
        self._weights: dict[str, int] = {}
        self._shifts = np.empty(0)
        self._pooled = [example for user in task.users for example in user.history]
        self._pooled_steps = recipe.steps * len(task.users) // 2

    def _right(self, user: User, states: Tensor) -> float:
        guesses = self.task.labels.logits(states).argmax(-1).tolist()
        return float(np.mean([g == e.label for g, e in zip(guesses, user.tests, strict=True)]))

    def accuracy(self, user: User, *edits: Edit) -> float:
        """On a user's tests, under any edits."""
        return self._right(user, self.model.read([e.prompt for e in user.tests], edits))

    def untrained(self, user: User) -> None:
        """The two answers that need no training."""
        commonest = Counter(example.label for example in user.history).most_common(1)[0][0]
        self.scores.setdefault(UNTRAINED, []).append(self.accuracy(user))
        share = float(np.mean([example.label == commonest for example in user.tests]))
        self.scores.setdefault(COMMONEST, []).append(share)

    def _taught(
        self, pupils: list[tuple[Edit, list[Example]]], under: list[Edit], name: str, steps: int
    ) -> Work:
        labels, seed = self.task.labels, self.recipe.seed
        return editing.train(self.model, labels, pupils, under, RATES[name], steps, seed)

    def first_stage(self) -> Work:
        """One edit on everybody's history."""
        for user in self.task.users:
            self.model.states([example.prompt for example in user.history])
        yield from self._taught(
            [(self.collective, self._pooled)], [], COLLECTIVE, self._pooled_steps
        )
        self.scores[COLLECTIVE] = [self.accuracy(user, self.collective) for user in self.task.users]

    def second_stage(self, kind: str = PERFIT, rank: int = 0) -> Work:
        """An edit for each user: over the collective one for PerFit, and otherwise alone."""
        users, under = self.task.users, [self.collective] * (kind == PERFIT)
        edits = [
            self.model.fresh(rank or self.recipe.personal, self.recipe.seed + 1) for _ in users
        ]
        pupils = [(edit, user.history) for edit, user in zip(edits, users, strict=True)]
        for start in range(0, len(pupils), TOGETHER):
            yield from self._taught(pupils[start:][:TOGETHER], under, kind, self.recipe.steps)
        name = f"{kind}, rank {rank}" if rank else kind
        self.scores[name] = [self.accuracy(u, *under, e) for u, e in zip(users, edits, strict=True)]
        self._weights[name] = sum(weight.numel() for weight in edits[0].parameters())
        if name == PERFIT:
            self.personal = edits

    def retrieval(self) -> Steps[None]:
        """The frozen model with a few items of history in its prompt, and the shifts they make."""
        scores, shifts, scorer = [], [], self.scorer
        for user in self.task.users:
            openings = yield from baselines.retrieved(scorer, self.task.labels, user, SHOWN)
            told = baselines.after(scorer, openings, user.tests)
            scores.append(self._right(user, scorer.model.base_model.ln_f(told[:, -1])))
            shifts.append(baselines.shifts(scorer, user, openings, told, self.recipe.seed))
            yield Progress(message=RETRIEVAL, fraction=len(scores) / len(self.task.users))
        self.scores[RETRIEVAL], self._shifts = scores, np.array(shifts)

    @torch.no_grad()
    def _lora_accuracy(self, model: LoraModel, user: User) -> float:
        return self._right(user, baselines.lora_states(model, [e.prompt for e in user.tests]))

    def lora(self) -> Work:
        """As OPPU does: a shared LoRA, merged, and then one for each user."""
        labels, seed, users = self.task.labels, self.recipe.seed, self.task.users
        shared = LoraModel(FrozenBlocks(self.scorer.model, LORA_BLOCKS), seed)
        rate, steps = RATES[SHARED_LORA], self._pooled_steps
        yield from baselines.train_lora(shared, labels, self._pooled, rate, steps, seed)
        self.scores[SHARED_LORA] = [self._lora_accuracy(shared, user) for user in users]
        merged, scores = shared.merged(), []
        for user in users:
            own = LoraModel(merged, seed + 1)
            yield from baselines.train_lora(
                own, labels, user.history, RATES[LORA], self.recipe.steps, seed
            )
            scores.append(self._lora_accuracy(own, user))
        self.scores[LORA], self._weights[LORA] = scores, sum(w.numel() for w in shared.weights)

    def swaps(self) -> list[Record]:
        """Each user's accuracy with each user's edit."""
        return [
            {
                "edit": owner.name,
                "user": user.name,
                "accuracy": self.accuracy(user, self.collective, edit),
            }
            for owner, edit in zip(self.task.users, self.personal, strict=True)
            for user in self.task.users
        ]

    def outcome(self) -> Outcome:
        """What is known so far."""
        means = {name: np.mean(scores) for name, scores in self.scores.items()}
        sizes = [self._weights.get(name, 0) for name in means]
        names = [user.name for user in self.task.users]
        metrics: dict[str, Any] = {KEYS[name]: mean for name, mean in means.items() if name in KEYS}
        tables = {
            "scores": records(method=list(means), accuracy=list(means.values()), weights=sizes),
            "users": [
                {"user": user} | {name: own[i] for name, own in self.scores.items() if i < len(own)}
                for i, user in enumerate(names)
            ],
        }
        if self._shifts.size:
            moved, control = self._shifts[:, :, self.recipe.layer - 1].swapaxes(0, 1)
            found, drawn = geometry.describe(names, moved, control, centred=False)
            metrics, tables = metrics | {f"shift_{k}": v for k, v in found.items()}, tables | drawn
        return Outcome(
            metrics=metrics, tables=tables, notes=self.task.notes, data=[self.task.source]
        )

    def run(self, rivals: bool, ranks: Sequence[int] = ()) -> Steps[None]:
        """PerFit and its stages, at further `ranks` too, and perhaps its `rivals`."""
        users, steps = len(self.task.users), self.recipe.steps
        for user in self.task.users:
            self.untrained(user)
            yield Progress(message=UNTRAINED, fraction=0, partial=self.outcome())
        each = steps * -(-users // TOGETHER)
        plan = [(COLLECTIVE, self.first_stage(), self._pooled_steps)]
        plan += [(kind, self.second_stage(kind), each) for kind in (PERFIT, PERSONAL)]
        plan += [(f"Rank {rank}", self.second_stage(rank=rank), each) for rank in ranks]
        plan += [(LORA, self.lora(), self._pooled_steps + steps * users)] * rivals
        done, total = 0, sum(count for *_, count in plan) + users * rivals
        for name, work, _ in plan:
            for _ in work:
                yield Progress(message=name, fraction=(done := done + 1) / total)
            yield Progress(message=name, fraction=done / total, partial=self.outcome())
        if rivals:
            yield from stage(self.retrieval(), done / total, 1)
