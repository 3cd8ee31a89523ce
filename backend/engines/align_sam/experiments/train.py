"""`align-sam.train`: train a network on noisy labels with each optimiser, then classify a row."""

from torch import nn

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.core.data.labelled import ClassificationTask, Rows
from backend.core.memo import Memo
from backend.engines.align_sam import classifier, probes
from backend.engines.align_sam.outputs import (
    AlignSamCurveRow,
    AlignSamSliceRow,
    AlignSamTrainMetrics,
    AlignSamTrainTables,
    TrainOutcome,
)
from backend.engines.align_sam.spec import (
    ALIGN,
    DOUBLE,
    OPTIMISERS,
    SAM,
    SGD,
    AlignSamTrainSettings,
)

EVALUATIONS = 20
_Trained = tuple[TrainOutcome, dict[str, nn.Sequential]]
_last_training: Memo[_Trained] = Memo(1)  # so that asking about another row retrains nothing


def _latest_metrics(curve: list[AlignSamCurveRow]) -> AlignSamTrainMetrics:
    sgd, sam, double, align = curve[-len(OPTIMISERS) :]
    return {
        "sgd_accuracy": sgd["accuracy"],
        "sgd_memorised": sgd["memorised"],
        "sgd_agreement": sgd["agreement"],
        "sam_accuracy": sam["accuracy"],
        "sam_memorised": sam["memorised"],
        "sam_agreement": sam["agreement"],
        "double_accuracy": double["accuracy"],
        "double_memorised": double["memorised"],
        "double_agreement": double["agreement"],
        "align_accuracy": align["accuracy"],
        "align_memorised": align["memorised"],
        "align_agreement": align["agreement"],
    }


def _train(task: ClassificationTask, settings: AlignSamTrainSettings) -> Steps[_Trained]:
    """Train the four networks in step with each other, then measure their sharpness."""
    rows, wrong = classifier.with_label_noise(task, settings)
    mislabelled = Rows(rows.x[wrong], rows.y[wrong])
    steps = settings.updates
    models = {name: classifier.network(task, settings.seed) for name in OPTIMISERS}
    tables: AlignSamTrainTables = {"curve": [], "slices": []}

    def outcome(metrics: AlignSamTrainMetrics) -> TrainOutcome:
        return Outcome(metrics=metrics, tables=tables, notes=task.notes, data=[task.source])

    trainings = [classifier.train(name, model, rows, settings) for name, model in models.items()]
    for step, _ in enumerate(zip(*trainings, strict=True), 1):
        if step % max(steps // EVALUATIONS, 4) and step < steps:
            continue
        tables["curve"] += [
            AlignSamCurveRow(
                method=name,
                step=step,
                accuracy=labelled.accuracy(model, task.test),
                memorised=labelled.accuracy(model, mislabelled) if wrong.any() else None,
                agreement=probes.agreement(model, rows, settings.auxiliary),
            )
            for name, model in models.items()
        ]
        partial = outcome(_latest_metrics(tables["curve"]))
        yield Progress(message=f"Step {step} of {steps}", fraction=step / steps, partial=partial)

    sharpness = {}
    for name, model in models.items():
        sharpness[name], direction = probes.sharpness(model, rows)
        losses = probes.loss_slice(model, rows, direction)
        tables["slices"] += [
            AlignSamSliceRow(method=name, distance=distance, loss=loss)
            for distance, loss in zip(probes.SLICE_DISTANCES, losses, strict=True)
        ]
    metrics = _latest_metrics(tables["curve"])
    metrics["sgd_sharpness"] = sharpness[SGD]
    metrics["sam_sharpness"] = sharpness[SAM]
    metrics["double_sharpness"] = sharpness[DOUBLE]
    metrics["align_sharpness"] = sharpness[ALIGN]
    tables["files"] = [
        labelled.download("Align-SAM's network", "network.safetensors", task, models[ALIGN])
    ]
    return outcome(metrics), models


def run(settings: AlignSamTrainSettings, upload: Upload | None) -> Steps[TrainOutcome]:
    """Train a network with each optimiser, then let each network classify one row."""
    task = labelled.uploaded(upload, settings) if upload else labelled.digits()
    row = labelled.question(task, settings.ask)
    key = (settings.without("ask"), upload)
    outcome, models = yield from _last_training.through(key, _train(task, settings))
    return labelled.with_answers(outcome, task, models, row)
