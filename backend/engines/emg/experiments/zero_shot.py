"""`emg.zero-shot`: train or adapt EMBridge on one recording, and test it beside the baselines."""

from collections import Counter
from dataclasses import dataclass, replace

import torch

from backend.core.contract.numerals import number
from backend.core.contract.results import Outcome, Progress, Steps, stage
from backend.core.contract.settings import Upload
from backend.engines.emg import baselines, evaluation, method, sources, weights
from backend.engines.emg.baselines import CPEP
from backend.engines.emg.evaluation import GroupPredictions
from backend.engines.emg.features import EmgFeatures, WindowFeatures, select_rows
from backend.engines.emg.method import EMBRIDGE, EmbridgeParts
from backend.engines.emg.networks import EmbridgeModel
from backend.engines.emg.outputs import (
    EmgAccuracies,
    EmgConfusionRow,
    EmgCurveRow,
    EmgZeroShotMetrics,
    ZeroShotOutcome,
)
from backend.engines.emg.protocol import WindowSplit, split_recording
from backend.engines.emg.recording import EmgRecording
from backend.engines.emg.spec import FOLDS, PARTS, EmgZeroShotSettings

CURVE_POINTS = 15


@dataclass(frozen=True)
class _MethodAccuracies:
    """Each method's accuracies, or None for a method that has not been tested."""

    embridge: EmgAccuracies
    cpep: EmgAccuracies
    ridge: EmgAccuracies
    matched_ridge: EmgAccuracies
    chance: EmgAccuracies
    unadapted: EmgAccuracies | None = None
    probe: EmgAccuracies | None = None
    lda: EmgAccuracies | None = None

    def metrics(self) -> EmgZeroShotMetrics:
        """Name each accuracy with its method's prefix."""
        metrics: EmgZeroShotMetrics = {
            "seen": self.embridge["seen"],
            "unseen": self.embridge["unseen"],
            "unseen_among_all": self.embridge["unseen_among_all"],
            "ridge_seen": self.ridge["seen"],
            "ridge_unseen": self.ridge["unseen"],
            "ridge_unseen_among_all": self.ridge["unseen_among_all"],
            "matched_ridge_seen": self.matched_ridge["seen"],
            "matched_ridge_unseen": self.matched_ridge["unseen"],
            "matched_ridge_unseen_among_all": self.matched_ridge["unseen_among_all"],
        }
        if self.unadapted:
            metrics["unadapted_seen"] = self.unadapted["seen"]
            metrics["unadapted_unseen"] = self.unadapted["unseen"]
            metrics["unadapted_unseen_among_all"] = self.unadapted["unseen_among_all"]
        metrics["cpep_seen"] = self.cpep["seen"]
        metrics["cpep_unseen"] = self.cpep["unseen"]
        metrics["cpep_unseen_among_all"] = self.cpep["unseen_among_all"]
        if self.probe:
            metrics["probe_seen"] = self.probe["seen"]
            metrics["probe_unseen"] = self.probe["unseen"]
            metrics["probe_unseen_among_all"] = self.probe["unseen_among_all"]
        if self.lda:
            metrics["lda_seen"] = self.lda["seen"]
            metrics["lda_unseen"] = self.lda["unseen"]
            metrics["lda_unseen_among_all"] = self.lda["unseen_among_all"]
        metrics["chance_seen"] = self.chance["seen"]
        metrics["chance_unseen"] = self.chance["unseen"]
        metrics["chance_unseen_among_all"] = self.chance["unseen_among_all"]
        return metrics

    def curve_row(self, step: int, loss: float | None) -> EmgCurveRow:
        """Make a point of the learning curve from the two networks' accuracies."""
        return {
            "step": step,
            "loss": loss,
            "seen": self.embridge["seen"],
            "unseen": self.embridge["unseen"],
            "unseen_among_all": self.embridge["unseen_among_all"],
            "cpep_seen": self.cpep["seen"],
            "cpep_unseen": self.cpep["unseen"],
            "cpep_unseen_among_all": self.cpep["unseen_among_all"],
        }


def run(settings: EmgZeroShotSettings, upload: Upload | None) -> Steps[ZeroShotOutcome]:
    """Align EMBridge and CPEP side by side, with the unseen gestures left out."""
    yield Progress(message="Reading the recording")
    recording = yield from sources.load_recording(settings, upload)
    if not recording.pose.shape[1]:
        return (yield from _run_without_poses(recording, settings))
    split = split_recording(recording, settings.held_out)
    features = WindowFeatures.of(split)
    parts = EmbridgeParts(**settings.model_dump(include=set(PARTS)))
    scratch_reason = _why_from_scratch(recording, settings, parts)
    if scratch_reason is None:
        embridge = weights.load("embridge", settings.held_out)
        cpep = weights.load("cpep", settings.held_out)
        start_note = (
            "Both networks start from weights trained on people 1 to 4 and 7 to 12 of NinaPro DB1, "
            "without the held-out gestures or any test repetition."
        )
    else:
        embridge, cpep = yield from stage(_new_models(features, settings, parts), 0, 0)
        start_note = f"Both networks are trained from scratch{scratch_reason}."

    def score(predictions: GroupPredictions) -> EmgAccuracies:
        return evaluation.accuracies(split, predictions)

    predictions = evaluation.zero_shot(features, embridge)
    scores = _MethodAccuracies(
        embridge=score(predictions),
        cpep=score(evaluation.zero_shot(features, cpep)),
        ridge=score(baselines.ridge(split)),
        matched_ridge=score(baselines.matched_ridge(features)),
        chance=evaluation.chance(split),
        unadapted=score(predictions) if scratch_reason is None else None,
    )
    curve = [scores.curve_row(0, None)]

    def outcome() -> ZeroShotOutcome:
        return Outcome(
            metrics=scores.metrics(),
            tables={"confusion": _confusion_rows(predictions), "curve": curve},
            notes=[*recording.notes, start_note, _protocol_note(split)],
            data=[recording.source],
        )

    yield Progress(message="Aligning EMG to poses", fraction=0, partial=outcome())
    steps = settings.steps
    test_interval = max(steps // CURVE_POINTS, 10)
    embridge_losses = method.align(embridge, features.pairs, parts, steps, settings.seed)
    cpep_losses = method.align(cpep, features.pairs, CPEP, steps, settings.seed)
    for step, (loss, _) in enumerate(zip(embridge_losses, cpep_losses, strict=True), 1):
        partial = None
        if step % test_interval == 0 or step == steps:
            predictions = evaluation.zero_shot(features, embridge)
            cpep_predictions = evaluation.zero_shot(features, cpep)
            scores = replace(scores, embridge=score(predictions), cpep=score(cpep_predictions))
            curve.append(scores.curve_row(step, loss))
            partial = outcome()
        yield Progress(message="Aligning EMG to poses", fraction=step / steps, partial=partial)
    probe = score(evaluation.linear_probe(features, embridge))
    scores = replace(scores, probe=probe, lda=score(baselines.lda(split)))
    return outcome()


def _why_from_scratch(
    recording: EmgRecording, settings: EmgZeroShotSettings, parts: EmbridgeParts
) -> str | None:
    """Say why the shipped weights are not used, as the end of a sentence, or None if they are."""
    if not settings.pretrained:
        return ""
    if not weights.is_compatible(recording):
        return ", as the shipped weights are for the layout and gestures of NinaPro DB1, exercise 1"
    if settings.held_out not in FOLDS:
        return ", as no shipped weights were made for this choice of gestures"
    if parts != EMBRIDGE:
        return ", as the shipped weights were made with every part switched on"
    return None


def _new_models(
    features: WindowFeatures, settings: EmgZeroShotSettings, parts: EmbridgeParts
) -> Steps[tuple[EmbridgeModel, EmbridgeModel]]:
    """Pre-train and build EMBridge and CPEP. CPEP has both autoencoders, whatever `parts` says."""
    steps, seed = settings.steps, settings.seed
    cpep_encoders = yield from method.pretrain_encoders(
        features.pairs, method.brief_pretraining(steps), seed
    )
    if parts.emg_mae and parts.pose_mae:
        encoders = cpep_encoders
    else:
        encoders = yield from method.pretrain_encoders(
            features.pairs, method.brief_pretraining(steps), seed, parts
        )
    return method.build_model(encoders, parts, seed), method.build_model(cpep_encoders, CPEP, seed)


def _confusion_rows(predictions: GroupPredictions) -> list[EmgConfusionRow]:
    rows = []
    for group, answers in predictions.items():
        counts = Counter(zip(answers.true.tolist(), answers.predicted.tolist(), strict=True))
        rows += [
            EmgConfusionRow(group=group, gesture=true, predicted=predicted, windows=count)
            for (true, predicted), count in sorted(counts.items())
        ]
    return rows


def _protocol_note(split: WindowSplit) -> str:
    return (
        f"Tested on repetitions 2, 5 and 7 of the same person ({number(split.test.sum())} "
        "one-second windows). Rest is left out."
    )


def _run_without_poses(
    recording: EmgRecording, settings: EmgZeroShotSettings
) -> Steps[ZeroShotOutcome]:
    """Run the paper's EMG-only baseline: a linear probe on a masked autoencoder's CLS token."""
    split = split_recording(recording, ())
    emg = EmgFeatures(split)(split.windows(recording.emg))
    training_emg = select_rows(emg, split.train)
    encoder, losses = method.masked_autoencoder(training_emg, settings.steps, settings.seed)
    lda = baselines.lda(split)["all"]
    curve: list[EmgCurveRow] = []

    def test(step: int, loss: float) -> ZeroShotOutcome:
        with torch.no_grad():
            embeddings = encoder.cls_token(emg).double().numpy()
        probe = evaluation.supervised(split, embeddings)
        curve.append({"step": step, "loss": loss, "probe_all": probe["all"].accuracy})
        return Outcome(
            metrics={
                "seen": None,
                "unseen": None,
                "ridge_seen": None,
                "ridge_unseen": None,
                "probe_all": probe["all"].accuracy,
                "lda_all": lda.accuracy,
                "chance_all": 1 / len(set(split.gesture)),
            },
            tables={"confusion": _confusion_rows(probe), "curve": curve},
            notes=[
                *recording.notes,
                "There are no poses, so there is nothing to align to and no gesture can be held "
                "out. The EMG autoencoder was trained instead, and a linear probe on it and LDA "
                "were fitted to labelled EMG of every gesture.",
                _protocol_note(split),
            ],
            data=[recording.source],
        )

    test_interval = max(settings.steps // 5, 10)
    for step, loss in enumerate(losses, 1):
        partial = None
        if step % test_interval == 0 or step in (1, settings.steps):
            outcome = partial = test(step, loss)
        yield Progress(message="Training on EMG", fraction=step / settings.steps, partial=partial)
    return outcome
