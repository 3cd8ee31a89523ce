"""`emg.zero-shot`: train or adapt EMBridge on one recording, and test it beside the baselines."""

import copy
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch

from backend.core.contract.errors import listing
from backend.core.contract.numerals import number
from backend.core.contract.results import Outcome, Progress, Steps, stage
from backend.core.contract.settings import Upload
from backend.engines.emg import baselines, evaluation, method, sources, wearer_calibration, weights
from backend.engines.emg.baselines import CPEP
from backend.engines.emg.evaluation import GroupPredictions
from backend.engines.emg.features import EmgFeatures, WindowFeatures, select_rows
from backend.engines.emg.method import EMBRIDGE, EmbridgeParts
from backend.engines.emg.method_accuracies import MethodAccuracies
from backend.engines.emg.networks import EmbridgeModel
from backend.engines.emg.outputs import (
    EmgAccuracies,
    EmgCalibrationRow,
    EmgConfusionRow,
    EmgCurveRow,
    ZeroShotOutcome,
)
from backend.engines.emg.protocol import WindowSplit, split_recording
from backend.engines.emg.recording import EmgRecording
from backend.engines.emg.spec import FOLDS, PARTS, EmgZeroShotSettings

CURVE_POINTS = 15
ALIGNED = 0.55  # where the alignment's part of the progress bar ends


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

    notes = [*recording.notes, start_note, _protocol_note(split)]
    is_gated = settings.novelty_gate and split.training_repetitions > 1
    if settings.novelty_gate and not is_gated:
        notes.append("The novelty gate is not used: it takes two training repetitions to set.")
    novel = evaluation.novel_windows(features) if is_gated else None
    classify = evaluation.with_gaussians if settings.gaussians else evaluation.zero_shot

    def alone() -> EmgAccuracies:
        return score(evaluation.zero_shot(features, embridge, novel))

    unadapted = copy.deepcopy(embridge) if scratch_reason is None else None
    predictions = classify(features, embridge, novel)
    scores = MethodAccuracies(
        embridge=score(predictions),
        cpep=score(evaluation.zero_shot(features, cpep, novel)),
        ridge=score(baselines.ridge(split, novel)),
        matched_ridge=score(baselines.matched_ridge(features, novel)),
        chance=evaluation.chance(split),
        unadapted=alone() if unadapted else None,
    )
    if settings.gaussians:
        gaussian = score(evaluation.with_gaussians(features, None, novel))
        scores = replace(scores, alone=alone(), gaussian=gaussian)
    curve = [scores.curve_row(0, None)]
    calibration: list[EmgCalibrationRow] = []

    def outcome() -> ZeroShotOutcome:
        return Outcome(
            metrics=scores.metrics() | {"gated": int(is_gated)},
            tables={
                "confusion": _confusion_rows(predictions),
                "curve": curve,
                "calibration": calibration,
            },
            notes=notes,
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
            predictions = classify(features, embridge, novel)
            scores = replace(
                scores,
                embridge=score(predictions),
                alone=alone() if settings.gaussians else None,
                cpep=score(evaluation.zero_shot(features, cpep, novel)),
            )
            curve.append(scores.curve_row(step, loss))
            partial = outcome()
        fraction = ALIGNED * step / steps
        yield Progress(message="Aligning EMG to poses", fraction=fraction, partial=partial)
    probe = score(evaluation.linear_probe(features, embridge))
    scores = replace(scores, probe=probe, lda=score(baselines.lda(split)))

    smaller = wearer_calibration.smaller_splits(split)
    edges = np.linspace(ALIGNED, 1, len(smaller) + 1).tolist()
    for fewer, (start, end) in zip(smaller, pairwise(edges), strict=True):
        calibrating = wearer_calibration.calibrate(fewer, unadapted, parts, steps, settings.seed)
        calibration.append((yield from stage(calibrating, start, end)))
    calibration.append(wearer_calibration.row(features, embridge))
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
    *others, last = np.unique(split.repetition[split.test]).tolist()
    tested = f"repetitions {listing(others)} and {last}" if others else f"repetition {last}"
    return (
        f"Tested on {tested} of the same person ({number(split.test.sum())} "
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
