"""Runs ConCM, one of its halves or a baseline through all stages of a feature set, and tests it."""

import copy
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import cosine_similarity

from backend.core.models.seeding import seeded
from backend.core.stats import pairing
from backend.engines.concm import baselines, method
from backend.engines.concm.feature_sets import ClassFeatureSet
from backend.engines.concm.findings import CALIBRATED, CONCM, FIXED, MATCHED, PLAIN
from backend.engines.concm.method import ConcmClassifier, PartMemory
from backend.engines.concm.outputs import ConcmAccuracies, ConcmStageRow
from backend.engines.concm.spec import MOST_SHOTS, PAPER, ConcmShotSettings

# For the views. Each was best of three on CIFAR-100's training pictures, at their default weights.
LEARNING_RATES = {CONCM: 3e-4, MATCHED: 3e-4, FIXED: 1e-3, CALIBRATED: 1e-3}
_Harmonic = Literal[
    "concm_harmonic", "fixed_harmonic", "matched_harmonic", "calibrated_harmonic", "plain_harmonic"
]
_Base = Literal["concm_base", "fixed_base", "matched_base", "calibrated_base", "plain_base"]
_Novel = Literal["concm_novel", "fixed_novel", "matched_novel", "calibrated_novel", "plain_novel"]
# Each method's metrics. The claim compares the first two methods.
METRICS: dict[str, tuple[_Harmonic, _Base, _Novel]] = {
    CONCM: ("concm_harmonic", "concm_base", "concm_novel"),
    FIXED: ("fixed_harmonic", "fixed_base", "fixed_novel"),
    MATCHED: ("matched_harmonic", "matched_base", "matched_novel"),
    CALIBRATED: ("calibrated_harmonic", "calibrated_base", "calibrated_novel"),
    PLAIN: ("plain_harmonic", "plain_base", "plain_novel"),
}


@dataclass(frozen=True)
class BaseStageModels:
    """What is learned from the base classes. Each model is trained when it is first needed."""

    features: ClassFeatureSet
    seed: int

    @functools.cached_property
    def memory(self) -> PartMemory:
        """The memory of parts, for the methods that calibrate."""
        features, base = self.features, slice(self.features.base)
        return method.train_memory(
            features.train[base],
            features.class_names[base],
            features.has_part[base],
            features.part_names,
            self.seed,
        )

    @functools.cached_property
    def matched(self) -> ConcmClassifier:
        """The classifier whose targets follow the classes."""
        with seeded(self.seed):
            classifier = ConcmClassifier(self.features.width)
        return self._trained(classifier)

    @functools.cached_property
    def fixed(self) -> ConcmClassifier:
        """The classifier with a target set aside for every class to come."""
        classes = len(self.features.classes)
        with seeded(self.seed):
            classifier = baselines.FixedStructureClassifier(self.features.width, classes)
        return self._trained(classifier)

    def _trained(self, classifier: ConcmClassifier) -> ConcmClassifier:
        method.base_stage(classifier, self.features.train[: self.features.base], self.seed)
        return classifier


def shipped_base_stage() -> tuple[PartMemory, ConcmClassifier]:
    """The memory and the classifier that we trained on CIFAR-100's base classes."""
    stored = load_file(PAPER.assets / "cifar.safetensors")
    weights = {key: weight.float() for key, weight in stored.items()}
    memory = PartMemory(weights["means"], weights["spreads"], weights["parts"], weights["words"])
    with seeded(0):
        classifier = ConcmClassifier(memory.means.shape[1])
    for module in (memory, classifier):
        module.load_state_dict({key: weights[key] for key in module.state_dict()})
    return memory, classifier


def draw_shots(features: ClassFeatureSet, count: int, seed: int) -> list[Tensor]:
    """For each added class, the features of `count` pictures and of their mirror images."""
    rng = pairing.stream(seed, "shots")
    shots = []
    for label in range(features.base, len(features.classes)):
        drawn = rng.permutation(MOST_SHOTS)[:count]
        shots.append(torch.cat([features.train[label, drawn], features.mirrored[label, drawn]]))
    return shots


class IncrementalRun:
    """One method's way through the stages. With one seed, every method gets the same shots."""

    def __init__(
        self,
        name: str,
        models: BaseStageModels,
        settings: ConcmShotSettings,
        rate: float | None = None,
    ) -> None:
        features, self._rate = models.features, rate
        self.name, self._settings, self._features = name, settings, features
        self.known = features.base  # how many classes have arrived
        self.shots = draw_shots(features, settings.shots, settings.seed)
        classes = [*features.train[: features.base], *self.shots]
        self.means, self.spreads = method.class_statistics(classes)
        if name in (CONCM, CALIBRATED):
            # No class's calibration depends on another added class, so all are done at once.
            added = slice(features.base, None)
            self.means[added], self.spreads[added], _ = models.memory.calibrate(
                self.shots, features.class_names[added], features.has_part[added], settings.alpha
            )
        self.classifier = None  # plain prototypes need none
        if name in (CONCM, MATCHED):
            self.classifier = copy.deepcopy(models.matched)
        elif name in (FIXED, CALIBRATED):
            self.classifier = copy.deepcopy(models.fixed)

    def __iter__(self) -> Iterator[bool]:
        """Run the stages. Yields whether the stage is over, before training and every epoch."""
        features = self._features
        yield True  # the base stage
        while self.known < len(features.classes):
            self.known += features.per_stage
            if self.classifier is None:
                yield True
                continue
            training = method.incremental_stage(
                self.classifier,
                self.means[: self.known],
                self.spreads[: self.known],
                self.shots[: self.known - features.base],
                self._rate or LEARNING_RATES[self.name],
                self._settings.base_weight,
                self._settings.seed,
            )
            for epochs_done, _ in enumerate(training):
                yield epochs_done == method.STAGE_EPOCHS

    @property
    def prototype_error(self) -> float:
        """1 − the mean cosine of an added class's prototype and the mean of its test pictures."""
        added = slice(self._features.base, None)
        true_means = self._features.test[added].mean(1)
        return float(1 - cosine_similarity(self.means[added], true_means).mean())

    def scores(self) -> Tensor:
        """Score the known classes' test pictures: (classes, pictures, classes)."""
        test = self._features.test[: self.known]
        if self.classifier is None:
            return baselines.prototype_scores(test, self.means[: self.known])
        return self.classifier.scores(test)

    def accuracies(self, scores: Tensor) -> ConcmStageRow:
        """The accuracies that these `scores` give in the present stage."""
        features = self._features
        correct = (scores.argmax(2) == torch.arange(self.known)[:, None]).double()
        stage = (self.known - features.base) // features.per_stage
        base = float(correct[: features.base].mean())
        novel = float(correct[features.base :].mean()) if stage else None
        harmonic = None if novel is None else method.harmonic_mean(base, novel)
        return ConcmStageRow(
            method=self.name, stage=stage, base=base, novel=novel, harmonic=harmonic
        )


def compare_methods(
    features: ClassFeatureSet, settings: ConcmShotSettings, names: Iterable[str]
) -> Iterator[list[ConcmStageRow]]:
    """Run the named methods in turn. After each stage of each, yields all rows so far."""
    models = BaseStageModels(features, settings.seed)
    rows = []
    for name in names:
        run = IncrementalRun(name, models, settings)
        for stage_is_over in run:
            if stage_is_over:
                rows.append(run.accuracies(run.scores()))
                yield rows


def summary(rows: list[ConcmStageRow]) -> ConcmAccuracies:
    """Each method's mean harmonic accuracy after the base stage, and its last other accuracies."""
    accuracies: ConcmAccuracies = {}
    for name, (harmonic, base, novel) in METRICS.items():
        stages = [row for row in rows if row["method"] == name and row["stage"]]
        if stages:  # only the base stage has None among its accuracies
            accuracies[harmonic] = sum(row["harmonic"] or 0.0 for row in stages) / len(stages)
            accuracies[base] = stages[-1]["base"]
            accuracies[novel] = stages[-1]["novel"] or 0.0
    return accuracies
