"""The claim check: EMBridge against CPEP, beside its ablations and the shipped weights."""

from dataclasses import dataclass, field, replace

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Record, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.stats import intervals
from backend.engines.emg import (
    baselines,
    evaluation,
    simulator,
    sources,
    training,
    weights,
    windows,
)
from backend.engines.emg.evaluation import Scored
from backend.engines.emg.features import Study
from backend.engines.emg.networks import Bridge
from backend.engines.emg.spec import FOLDS, PAPER, REPORTED_PEOPLE, Check
from backend.engines.emg.training import CPEP, EMBRIDGE, Parts

ABLATIONS = {
    "No Q-Former": replace(EMBRIDGE, qformer=False),
    "No MPRL": replace(EMBRIDGE, mprl=False),
    "No CASCLe": replace(EMBRIDGE, cascle=False),
    "InfoNCE alone": replace(EMBRIDGE, mprl=False, cascle=False),
}
ROLES = {
    "EMBridge": "paper",
    "CPEP": "baseline",
    "Ridge regression": "reference",
    "Ridge on our features": "reference",
}
_PAIR = ("EMBridge", "CPEP")


@dataclass
class _Tally:
    """Scores by method, then person, then fold."""

    source: Source
    scores: dict[str, dict[int, list[dict[str, float]]]] = field(default_factory=dict)

    def people(self, name: str, measure: str = "unseen") -> list[float]:
        """Each person's mean over their folds."""
        folds = self.scores[name].values()
        return [float(np.mean([fold[measure] for fold in own])) for own in folds]

    def against(self, name: str) -> intervals.Estimate:
        """EMBridge minus another method, paired by person."""
        pairs = zip(self.people("EMBridge"), self.people(name), strict=False)
        return intervals.student_t([ours - theirs for ours, theirs in pairs])

    def outcome(self) -> Outcome:
        """The verdict so far."""
        effect = self.against("CPEP") if "CPEP" in self.scores else None
        everything: list[Record] = [
            {"method": name} | {m: np.mean(self.people(name, m)) for m in people[0][0]}
            for name, people in sorted(self.scores.items(), key=lambda one: one[0] not in _PAIR)
        ]
        return Outcome(
            metrics={"effect": effect.value} if effect else {},
            tables={
                "methods": [
                    intervals.method_row(name, role, intervals.student_t(self.people(name)))
                    for name, role in ROLES.items()
                    if name in self.scores
                ],
                "ablations": [
                    intervals.method_row(name, "baseline", self.against(name))
                    for name in ABLATIONS
                    if name in self.scores
                ],
                "scores": everything,
            },
            claim=intervals.judge(PAPER.claim.statement, effect) if effect else None,
            data=[self.source],
        )


@dataclass(frozen=True)
class _Split:
    """One person with one fold of gestures held out."""

    study: Study
    fold: tuple[int, ...]
    person: int
    settings: Check
    tally: _Tally

    def note(self, name: str, scored: Scored) -> None:
        """Add a method's answers to the tally."""
        own = self.tally.scores.setdefault(name, {}).setdefault(self.person, [])
        own.append(evaluation.accuracies(self.study.cut, scored))

    def train(self, name: str, model: Bridge, parts: Parts) -> Steps[None]:
        """Align a model and score it."""
        steps, seed = self.settings.steps, self.settings.seed
        for step, _ in enumerate(training.align(model, self.study.pairs, parts, steps, seed)):
            if step % 10 == 0:
                yield Progress(message=name)
        self.note(name, evaluation.zero_shot(self.study, model))

    def compare(self) -> Steps[None]:
        """Train every method from scratch, with one first stage and the same batches."""
        study, seed = self.study, self.settings.seed
        self.note("Ridge regression", baselines.ridge(study.cut))
        self.note("Ridge on our features", baselines.matched_ridge(study))
        if "CPEP" not in self.tally.scores:
            yield Progress(message="Ridge regression", partial=self.tally.outcome())
        encoders = yield from training.pretrain(study.pairs, self.settings.steps, seed)
        for name, parts in ({"EMBridge": EMBRIDGE, "CPEP": CPEP} | ABLATIONS).items():
            yield from self.train(name, training.assemble(encoders, parts, seed), parts)
            if name == "CPEP":
                yield Progress(message=name, partial=self.tally.outcome())

    def transfer(self) -> Steps[None]:
        """Score the shipped models on this new person, before and after adapting them."""
        for name, parts in (("EMBridge", EMBRIDGE), ("CPEP", CPEP)):
            model = weights.load(name.lower(), self.fold)
            self.note(f"{name}, pre-trained only", evaluation.zero_shot(self.study, model))
            yield from self.train(f"{name}, pre-trained and adapted", model, parts)
        self.note("LDA, given labelled EMG", baselines.lda(self.study.cut))


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """At full size, real people on all three folds. Otherwise simulated ones, on one fold each."""
    full, people = settings.size == "full", settings.people
    if full and people > len(REPORTED_PEOPLE):
        raise InputError(f"Only {len(REPORTED_PEOPLE)} people are held out; lower Items (items).")
    tally = _Tally(sources.NINAPRO if full else simulator.SOURCE)
    for person in range(people):
        if full:
            recording = yield from sources.ninapro(REPORTED_PEOPLE[person])
        else:
            recording = simulator.Forearm(settings.seed * 1000 + person + 1).record()
        folds = FOLDS if full else [FOLDS[person % len(FOLDS)]]
        for i, fold in enumerate(folds):
            split = _Split(Study.of(windows.split(recording, fold)), fold, person, settings, tally)
            done, label = (person + i / len(folds)) / people, f"Person {person + 1} of {people}"
            for progress in split.compare():
                message = f"{label}: {progress.message}"
                yield Progress(message=message, fraction=done, partial=progress.partial)
            if full:
                yield from stage(split.transfer(), done, done, f"{label}: adapting")
    return tally.outcome()
