"""`emg.claim`: compare EMBridge with CPEP, with its own ablations and with the shipped weights."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.rows import Role
from backend.core.contract.settings import Upload
from backend.core.stats import intervals
from backend.engines.emg import baselines, evaluation, method, simulator, sources, weights
from backend.engines.emg.baselines import CPEP
from backend.engines.emg.evaluation import GroupPredictions
from backend.engines.emg.features import WindowFeatures
from backend.engines.emg.method import EMBRIDGE, EmbridgeParts
from backend.engines.emg.networks import EmbridgeModel
from backend.engines.emg.outputs import ClaimOutcome, EmgAccuracies, EmgScoreRow
from backend.engines.emg.protocol import split_recording
from backend.engines.emg.spec import FOLDS, PAPER, REPORTED_PEOPLE, EmgClaimSettings

COMPARED = {"EMBridge": EMBRIDGE, "CPEP": CPEP}
ABLATIONS = {
    "No Q-Former": replace(EMBRIDGE, qformer=False),
    "No MPRL": replace(EMBRIDGE, mprl=False),
    "No CASCLe": replace(EMBRIDGE, cascle=False),
    "InfoNCE alone": replace(EMBRIDGE, mprl=False, cascle=False),
}
ROLES: dict[str, Role] = {
    "EMBridge": "paper",
    "CPEP": "baseline",
    "Ridge regression": "reference",
    "Ridge on our features": "reference",
}


@dataclass
class _AccuracyLog:
    """The accuracies so far, by method, then person, then fold."""

    source: Source
    scores: dict[str, dict[int, list[EmgAccuracies]]] = field(default_factory=dict)

    def add(self, name: str, person: int, accuracies: EmgAccuracies) -> None:
        """Store a method's accuracies on one more fold of a person."""
        self.scores.setdefault(name, {}).setdefault(person, []).append(accuracies)

    def per_person(
        self, name: str, measure: Literal["seen", "unseen", "unseen_among_all"] = "unseen"
    ) -> list[float]:
        """Average a method's accuracy over each person's folds."""
        people = self.scores[name].values()
        return [float(np.mean([fold[measure] for fold in folds])) for folds in people]

    def advantage_over(self, name: str) -> intervals.Estimate:
        """Estimate EMBridge minus another method, paired by the people who have both scores."""
        pairs = zip(self.per_person("EMBridge"), self.per_person(name), strict=False)
        return intervals.student_t([embridge - other for embridge, other in pairs])

    def score_row(self, name: str) -> EmgScoreRow:
        """Average a method's accuracies over people."""
        return {
            "method": name,
            "seen": float(np.mean(self.per_person(name, "seen"))),
            "unseen": float(np.mean(self.per_person(name, "unseen"))),
            "unseen_among_all": float(np.mean(self.per_person(name, "unseen_among_all"))),
        }

    def outcome(self) -> ClaimOutcome:
        """Judge the claim on the scores so far."""
        effect = self.advantage_over("CPEP") if "CPEP" in self.scores else None
        compared_first = sorted(self.scores, key=lambda name: name not in COMPARED)
        return Outcome(
            metrics={"effect": effect.value} if effect else {},
            tables={
                "methods": [
                    intervals.method_row(name, role, intervals.student_t(self.per_person(name)))
                    for name, role in ROLES.items()
                    if name in self.scores
                ],
                "ablations": [
                    intervals.method_row(name, "baseline", self.advantage_over(name))
                    for name in ABLATIONS
                    if name in self.scores
                ],
                "scores": [self.score_row(name) for name in compared_first],
            },
            claim=intervals.judge(PAPER.claim.statement, effect) if effect else None,
            data=[self.source],
        )


@dataclass(frozen=True)
class _PersonFold:
    """One person's recording with one fold of gestures held out. Its scores go into `log`."""

    features: WindowFeatures
    fold: tuple[int, ...]
    person: int
    settings: EmgClaimSettings
    log: _AccuracyLog

    def score(self, name: str, predictions: GroupPredictions) -> None:
        """Add the accuracies of a method's predictions to the log."""
        self.log.add(name, self.person, evaluation.accuracies(self.features.split, predictions))

    def align_and_score(self, name: str, model: EmbridgeModel, parts: EmbridgeParts) -> Steps[None]:
        """Align a model on this person's training windows, and score it zero-shot."""
        steps, seed = self.settings.steps, self.settings.seed
        for step, _ in enumerate(method.align(model, self.features.pairs, parts, steps, seed)):
            if step % 10 == 0:
                yield Progress(message=name)
        self.score(name, evaluation.zero_shot(self.features, model))

    def train_from_scratch(self) -> Steps[None]:
        """Train and score every method, from the same pre-trained encoders and the same batches."""
        features, seed = self.features, self.settings.seed
        self.score("Ridge regression", baselines.ridge(features.split))
        self.score("Ridge on our features", baselines.matched_ridge(features))
        if "CPEP" not in self.log.scores:
            yield Progress(message="Ridge regression", partial=self.log.outcome())
        encoders = yield from method.pretrain_encoders(features.pairs, self.settings.steps, seed)
        for name, parts in (COMPARED | ABLATIONS).items():
            yield from self.align_and_score(name, method.build_model(encoders, parts, seed), parts)
            if name == "CPEP":
                yield Progress(message=name, partial=self.log.outcome())

    def adapt_shipped_models(self) -> Steps[None]:
        """Score the shipped models on this new person, before and after adapting them."""
        for name, parts in COMPARED.items():
            model = weights.load(name.lower(), self.fold)
            self.score(f"{name}, pre-trained only", evaluation.zero_shot(self.features, model))
            yield from self.align_and_score(f"{name}, pre-trained and adapted", model, parts)
        self.score("LDA, given labelled EMG", baselines.lda(self.features.split))


def run(settings: EmgClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Score real people on all three folds at full size, or else simulated people on one each."""
    full, people = settings.size == "full", settings.people
    if full and people > len(REPORTED_PEOPLE):
        raise InputError(f"Only {len(REPORTED_PEOPLE)} people are held out; lower Items (items).")
    log = _AccuracyLog(sources.NINAPRO if full else simulator.SOURCE)
    for person in range(people):
        label = f"Person {person + 1} of {people}"
        if full:
            recording = yield from sources.read_ninapro(REPORTED_PEOPLE[person])
        else:
            recording = simulator.SimulatedForearm(settings.seed * 1000 + person + 1).record()
        folds = FOLDS if full else [FOLDS[person % len(FOLDS)]]
        for folds_done, fold in enumerate(folds):
            features = WindowFeatures.of(split_recording(recording, fold))
            person_fold = _PersonFold(features, fold, person, settings, log)
            done = (person + folds_done / len(folds)) / people
            for progress in person_fold.train_from_scratch():
                message = f"{label}: {progress.message}"
                yield Progress(message=message, fraction=done, partial=progress.partial)
            if full:
                adapting = person_fold.adapt_shipped_models()
                yield from stage(adapting, done, done, f"{label}: adapting")
    return log.outcome()
