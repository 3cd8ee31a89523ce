"""`concm.stages`: where the creatures' prototypes lie among their targets, epoch by epoch."""

import functools

import torch
from torch.nn.functional import normalize

from backend.core.contract.results import Outcome, Steps
from backend.core.contract.settings import Upload
from backend.core.data.pictures import address
from backend.engines.concm import creatures, feature_sets, incremental
from backend.engines.concm.feature_sets import ClassFeatureSet
from backend.engines.concm.findings import CONCM, FIXED, PLAIN
from backend.engines.concm.incremental import BaseStageModels, IncrementalRun
from backend.engines.concm.outputs import ConcmClassRow, ConcmFrameRow, ConcmStageRow, StagesOutcome
from backend.engines.concm.spec import ConcmShotSettings, ConcmStagesSettings

BASE_HUE, NEW_HUE = 0.11, 0.56  # of the portraits


@functools.cache
def _base_stage() -> BaseStageModels:
    """The base stage, which is the same for every visitor."""
    return BaseStageModels(feature_sets.creature_features(), seed=0)


@functools.cache
def _class_rows() -> list[ConcmClassRow]:
    rows = []
    for label, (name, kind) in enumerate(creatures.CLASSES.items()):
        new = label >= creatures.BASE
        portrait = creatures.figure(kind, NEW_HUE if new else BASE_HUE).resize((64, 64))
        rows.append(ConcmClassRow(name=name, new=new, picture=address(portrait)))
    return rows


@torch.no_grad()
def _snapshot(
    run: IncrementalRun, features: ClassFeatureSet
) -> tuple[ConcmStageRow, ConcmFrameRow | None]:
    """A run's accuracies now, and if its method has targets, a frame of the animation."""
    if run.classifier is None:
        return run.accuracies(run.scores()), None
    projected = run.classifier(features.test[: run.known])  # (classes, pictures, target width)
    cosines = (normalize(projected.mean(1)) * run.classifier.targets).sum(1).double()
    accuracies = run.accuracies(projected @ run.classifier.targets.T)
    return accuracies, {
        **accuracies,
        "match": cosines.round(decimals=3).tolist(),
        "newest": float(cosines[-features.per_stage :].mean()),
    }


def _starting_cosine(frames: list[ConcmFrameRow], name: str) -> float:
    """How near new classes are to their targets before training, as a mean over the stages."""
    # Going backwards, each stage's first frame is the last to be written.
    first_of_stage = {
        frame["stage"]: frame["newest"]
        for frame in reversed(frames)
        if frame["method"] == name and frame["stage"]
    }
    return sum(first_of_stage.values()) / len(first_of_stage)


@functools.lru_cache(16)
def _outcome(settings: ConcmShotSettings) -> StagesOutcome:
    models = _base_stage()
    stages, frames, errors = [], [], {}
    for name in (CONCM, FIXED, PLAIN):
        run = IncrementalRun(name, models, settings)
        for stage_is_over in run:
            accuracies, frame = _snapshot(run, models.features)
            if stage_is_over:
                stages.append(accuracies)
            if frame:
                frames.append(frame)
        errors[name] = run.prototype_error
    return Outcome(
        metrics={
            **incremental.summary(stages),
            "calibrated_error": errors[CONCM],
            "plain_error": errors[PLAIN],
            "concm_start": _starting_cosine(frames, CONCM),
            "fixed_start": _starting_cosine(frames, FIXED),
        },
        tables={"stages": stages, "frames": frames, "classes": _class_rows()},
        data=[models.features.source],
    )


def run(settings: ConcmStagesSettings, upload: Upload | None) -> Steps[StagesOutcome]:
    """Compute every frame, for the page to play. The setting `moment` only chooses among them."""
    yield from ()
    return _outcome(ConcmShotSettings(**settings.model_dump(exclude={"moment"})))
