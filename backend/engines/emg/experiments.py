"""Training EMBridge on a recording, and checking it against its baselines."""

from collections import Counter
from dataclasses import replace

import numpy as np
import torch

from backend.core import datasets, stats
from backend.core.errors import InputError
from backend.core.jobs import read_upload
from backend.core.results import Outcome, Progress, Record, Source, Steps, stage
from backend.core.settings import Upload
from backend.engines.emg import evaluation, simulator, spec, training, windows
from backend.engines.emg.evaluation import Answers
from backend.engines.emg.recording import Recording, read_mat

NINAPRO = Source(name="NinaPro DB1, exercise 1", kind="real", credit="Atzori et al. 2014")


def zero_shot(settings: spec.ZeroShot, upload: Upload | None) -> Steps[Outcome]:
    """Train from scratch without the unseen gestures, testing as it goes."""
    yield Progress(message="Reading the recording")
    recording = read_mat(upload, settings.rate) if upload else simulator.simulate(settings.seed)
    cut = windows.split(recording, settings.held_out)
    emg, pose, ridge = cut.emg_patches(), cut.pose_patches(), evaluation.ridge(cut)
    yield Progress(message="Pre-training", partial=_report(cut, {}, ridge, []))
    start = yield from stage(
        training.pretrain(emg[cut.train], pose[cut.train], settings.steps), 0, 0
    )
    gallery = start.space(pose[~cut.test])
    model, losses = training.embridge(start, settings.steps)
    curve: list[Record] = []
    every = max(settings.steps // 15, 10)
    for step, loss in enumerate(losses, 1):
        partial = None
        if step % every == 0 or step == settings.steps:
            with torch.no_grad():
                answers = evaluation.zero_shot(cut, model.embed(emg[cut.test]), gallery)
            curve.append({"step": step, "loss": loss} | {k: a.accuracy for k, a in answers.items()})
            outcome = partial = _report(cut, answers, ridge, curve)
        yield Progress(
            message="Aligning EMG to poses", fraction=step / settings.steps, partial=partial
        )
    return outcome


def _report(
    cut: windows.Windows,
    answers: dict[str, Answers],
    ridge: dict[str, Answers],
    curve: list[Record],
) -> Outcome:
    confusion = [
        {"group": group, "gesture": true, "predicted": predicted, "windows": count}
        for group, found in answers.items()
        for (true, predicted), count in sorted(
            Counter(zip(found.true.tolist(), found.predicted.tolist(), strict=True)).items()
        )
    ]
    return Outcome(
        metrics={group: answers[group].accuracy if answers else None for group in ridge}
        | {f"ridge_{group}": found.accuracy for group, found in ridge.items()}
        | {f"chance_{group}": 1 / len(set(found.true)) for group, found in ridge.items()},
        tables={"confusion": confusion, "curve": curve},
        notes=[
            *cut.recording.notes,
            f"Tested on repetitions 2, 5 and 7 of the same person ({cut.test.sum():,} one-second "
            "windows). Rest is left out.",
        ],
        data=[cut.recording.source],
    )


def _person(settings: spec.Check, index: int) -> Recording:
    if settings.size == "quick":
        return simulator.simulate(settings.seed * 1000 + index + 1)
    file = datasets.path(f"{spec.NINAPRO}/S{spec.REPORTED_PEOPLE[index]}_A1_E1.mat")
    return replace(read_mat(read_upload(file)), source=NINAPRO)


def compare(cut: windows.Windows, steps: int) -> Steps[dict[str, dict[str, float]]]:
    """Each method's seen and unseen accuracy on one split, from one pre-training."""
    emg, pose = cut.emg_patches(), cut.pose_patches()
    start = yield from training.pretrain(emg[cut.train], pose[cut.train], steps)
    gallery = start.space(pose[~cut.test])
    answers = {"Ridge regression": evaluation.ridge(cut)}
    for name, trainer in (("EMBridge", training.embridge), ("CPEP", training.cpep)):
        model, losses = trainer(start, steps)
        for step, _ in enumerate(losses):
            if step % 10 == 0:
                yield Progress(message=name, fraction=(len(answers) - 1 + step / steps) / 2)
        with torch.no_grad():
            answers[name] = evaluation.zero_shot(cut, model.embed(emg[cut.test]), gallery)
    return {name: {g: a.accuracy for g, a in found.items()} for name, found in answers.items()}


def claim(settings: spec.Check, upload: Upload | None) -> Steps[Outcome]:
    """Train both methods for each person: on all three folds at full size, else on one."""
    full, people = settings.size == "full", settings.people
    if full and people > len(spec.REPORTED_PEOPLE):
        raise InputError(
            f"Only {len(spec.REPORTED_PEOPLE)} people are held out; lower Items (items)."
        )
    roles = {"EMBridge": "paper", "CPEP": "baseline", "Ridge regression": "reference"}
    scores: dict[str, dict[str, list[float]]] = {n: {"seen": [], "unseen": []} for n in roles}
    for i in range(people):
        recording, runs = _person(settings, i), []
        folds = spec.FOLDS if full else [spec.FOLDS[i % len(spec.FOLDS)]]
        marks = np.linspace(i / people, (i + 1) / people, len(folds) + 1).tolist()
        for j, fold in enumerate(folds):
            work = compare(windows.split(recording, fold), settings.steps)
            runs.append(
                (yield from stage(work, marks[j], marks[j + 1], f"Training on person {i + 1}"))
            )
        for name, groups in scores.items():
            for group, values in groups.items():
                values.append(float(np.mean([run[name][group] for run in runs])))
        effect = stats.student(np.subtract(scores["EMBridge"]["unseen"], scores["CPEP"]["unseen"]))
        seen = ", ".join(f"{name} {np.mean(scores[name]['seen']):.2f}" for name in roles)
        outcome = Outcome(
            metrics={"effect": effect.value},
            tables={
                "methods": [
                    stats.method_row(name, role, stats.student(scores[name]["unseen"]))
                    for name, role in roles.items()
                ]
            },
            claim=stats.judge(spec.PAPER.claim.statement, effect),
            notes=[f"Among the eight seen gestures (chance 0.125): {seen}."],
            data=[recording.source],
        )
        yield Progress(message="Comparing", fraction=(i + 1) / people, partial=outcome)
    return outcome
