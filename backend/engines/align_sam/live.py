"""Training as the visitor watches, and asking the trained networks something new."""

from torch import nn

from backend.core.contract.results import Outcome, Progress, Record, Steps, records
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.core.data.labelled import ClassificationTask, Rows
from backend.core.memo import Memo
from backend.engines.align_sam import probes, training
from backend.engines.align_sam.spec import ALIGN, KEYS, Train

CHECKS = 20
_Trained = tuple[Outcome, dict[str, nn.Sequential]]
_last: Memo[_Trained] = Memo(1)


def _train(task: ClassificationTask, settings: Train) -> Steps[_Trained]:
    rows, wrong = training.spoiled(task, settings)
    lies, steps = Rows(rows.x[wrong], rows.y[wrong]), settings.updates
    models = {name: training.network(task, settings.seed) for name in KEYS}
    tables: dict[str, list[Record]] = {"curve": [], "slices": []}
    metrics: dict[str, float | None] = {}

    def outcome() -> Outcome:
        return Outcome(metrics=metrics, tables=tables, notes=task.notes, data=[task.source])

    runs = [training.train(name, model, rows, settings) for name, model in models.items()]
    for step, _ in enumerate(zip(*runs, strict=True), 1):
        if step % max(steps // CHECKS, 4) and step < steps:
            continue
        for name, model in models.items():
            found = {
                "accuracy": labelled.accuracy(model, task.test),
                "memorised": labelled.accuracy(model, lies) if wrong.any() else None,
                "agreement": probes.agreement(model, rows, settings.auxiliary),
            }
            tables["curve"].append({"method": name, "step": step} | found)
            metrics |= {f"{KEYS[name]}_{key}": value for key, value in found.items()}
        yield Progress(message=f"Step {step} of {steps}", fraction=step / steps, partial=outcome())
    for name, model in models.items():
        metrics[f"{KEYS[name]}_sharpness"], way = probes.sharpness(model, rows)
        losses = probes.cut(model, rows, way)
        tables["slices"] += records(method=[name] * len(losses), distance=probes.REACH, loss=losses)
    tables["files"] = [
        labelled.download("Align-SAM's network", "network.safetensors", task, models[ALIGN])
    ]
    return outcome(), models


def run(settings: Train, upload: Upload | None) -> Steps[Outcome]:
    """Train all four, then let each classify one row."""
    task = labelled.uploaded(upload, settings) if upload else labelled.digits()
    row, key = labelled.question(task, settings.ask), settings.without("ask")
    outcome, models = yield from _last.through((key, upload), _train(task, settings))
    return labelled.with_answers(outcome, task, models, row)
