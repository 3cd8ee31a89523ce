"""Accuracy on held-out questions by the paper's tiers of difficulty, and a training's result."""

from collections.abc import Sequence

import numpy as np

from backend.core.contract.results import Outcome, Source
from backend.core.models import rollouts
from backend.core.models.rollouts import VerifiableQuestion, VerifiableTask
from backend.core.models.tuning import TrainableModel
from backend.engines.relift.outputs import (
    ReliftAccuracies,
    ReliftBufferRow,
    ReliftCurveRow,
    ReliftTrainMetrics,
    TrainOutcome,
)

TIERS = ("Easy", "Medium", "Hard", "Hardest")
TIER_SAMPLES = 8


def tier(right: int) -> str:
    """Name a question's difficulty, by how many of the untrained model's 8 answers are right."""
    if right >= 6:
        return "Easy"
    if right >= 3:
        return "Medium"
    return "Hard" if right else "Hardest"


class TieredTestSet:
    """Held-out questions, in tiers that are measured on the model before training.

    Any `unfamiliar` questions are of a kind that was never trained on, and are scored apart.
    """

    def __init__(
        self,
        untrained: TrainableModel,
        task: VerifiableTask,
        questions: Sequence[VerifiableQuestion],
        seed: int,
        unfamiliar: Sequence[VerifiableQuestion] = (),
    ) -> None:
        self._unfamiliar = unfamiliar
        self._task, self._questions, self._seed = task, questions, seed
        rng = rollouts.generator(seed, "tiers")
        _, rewards = rollouts.roll_out(untrained, task, questions, TIER_SAMPLES, rng)
        self._tiers = np.array([tier(int(row.sum())) for row in rewards])
        self.sizes = {name: int((self._tiers == name).sum()) for name in TIERS}

    def accuracies(self, model: TrainableModel, samples: int) -> ReliftAccuracies:
        """Measure sampled accuracy, with other random draws than those that set the tiers."""
        rng = rollouts.generator(self._seed, "exam")
        _, rewards = rollouts.roll_out(model, self._task, self._questions, samples, rng)
        right = rewards.mean(1).double().numpy()

        def in_tier(name: str) -> float | None:
            return float(right[self._tiers == name].mean()) if self.sizes[name] else None

        found: ReliftAccuracies = {
            "accuracy": float(right.mean()),
            "easy": in_tier("Easy"),
            "medium": in_tier("Medium"),
            "hard": in_tier("Hard"),
            "hardest": in_tier("Hardest"),
        }
        if self._unfamiliar:
            _, rewards = rollouts.roll_out(model, self._task, self._unfamiliar, samples, rng)
            found["unfamiliar"] = rewards.double().mean().item()
        return found


def curve_row(
    name: str, iteration: int, demonstrations: int, accuracies: ReliftAccuracies
) -> ReliftCurveRow:
    """Label a model's accuracies with its method and how far its training has come."""
    return {"method": name, "iteration": iteration, "demonstrations": demonstrations, **accuracies}


def _metrics(latest: dict[str, ReliftCurveRow]) -> ReliftTrainMetrics:
    metrics: ReliftTrainMetrics = {}
    if row := latest.get("Untrained"):
        metrics["untrained_accuracy"] = row["accuracy"]
        metrics["untrained_hardest"] = row["hardest"]
        metrics["untrained_demonstrations"] = row["demonstrations"]
    if row := latest.get("ReLIFT"):
        metrics["relift_accuracy"] = row["accuracy"]
        metrics["relift_hardest"] = row["hardest"]
        metrics["relift_demonstrations"] = row["demonstrations"]
    if row := latest.get("RL"):
        metrics["rl_accuracy"] = row["accuracy"]
        metrics["rl_hardest"] = row["hardest"]
        metrics["rl_demonstrations"] = row["demonstrations"]
    if row := latest.get("SFT"):
        metrics["sft_accuracy"] = row["accuracy"]
        metrics["sft_hardest"] = row["hardest"]
        metrics["sft_demonstrations"] = row["demonstrations"]
    if row := latest.get("SFT then RL"):
        metrics["sft_rl_accuracy"] = row["accuracy"]
        metrics["sft_rl_hardest"] = row["hardest"]
        metrics["sft_rl_demonstrations"] = row["demonstrations"]
    return metrics


def training_outcome(
    curve: list[ReliftCurveRow],
    buffer: list[ReliftBufferRow],
    test_set: TieredTestSet,
    source: Source,
    notes: Sequence[str] = (),
) -> TrainOutcome:
    """Build the result of a training so far."""
    latest = {row["method"]: row for row in curve}
    return Outcome(
        metrics=_metrics(latest),
        tables={
            "scores": list(latest.values()),
            "curve": curve,
            "buffer": buffer,
            "tiers": [{"tier": name, "questions": size} for name, size in test_set.sizes.items()],
        },
        notes=list(notes),
        data=[source],
    )
