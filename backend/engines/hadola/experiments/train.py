"""`hadola.train`: run HaDola, its ablations and its baselines on one set of votes."""

import json
from dataclasses import replace

import numpy as np
from safetensors.numpy import save

from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.rows import FileRow, file_row
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.engines.hadola import digits, reports, texts, thirds
from backend.engines.hadola.findings import HADOLA, PLAIN, SFT, THIRDS, THIRDS_BY_ANSWER
from backend.engines.hadola.learners import FIT_RATE, RATES, SeedLearner
from backend.engines.hadola.linear_model import Array, predict
from backend.engines.hadola.outputs import HadolaTrainTables, TrainOutcome
from backend.engines.hadola.spec import METHODS, HadolaTrainSettings
from backend.engines.hadola.votes import AnnotatedTask

_OutcomeAndModels = tuple[TrainOutcome, dict[str, Array]]
_last_training: Memo[_OutcomeAndModels] = Memo(1)  # so that a new question retrains nothing


def _load_task(settings: HadolaTrainSettings, upload: Upload | None) -> Steps[AnnotatedTask]:
    if upload:
        return texts.uploaded(upload, settings)
    if settings.dataset == "cifar10h":
        from backend.engines.hadola import pictures  # only this set needs torch

        return (yield from stage(pictures.task(), 0, 0.9))
    yield Progress(message="Reading the votes")
    if settings.dataset == "vqa":
        return texts.vqa(settings.maybe)
    return digits.task(settings.doubt, settings.maybe)


def _weights_file(task: AnnotatedTask, weights: Array) -> FileRow:
    about = json.dumps({"answers": task.answers, "columns": task.columns})
    content = save({"weights": np.ascontiguousarray(weights)}, {"about": about})
    return file_row("HaDola's model", "hadola.safetensors", content)


def _train(task: AnnotatedTask, settings: HadolaTrainSettings) -> Steps[_OutcomeAndModels]:
    """Train every method in turn, and keep the weights of HaDola and of its two plain rivals."""
    tables: HadolaTrainTables = {"curve": [], "funnel": [], "calibration": []}
    models: dict[str, Array] = {}
    for done, name in enumerate(METHODS, 1):
        learner = SeedLearner(name, task, settings)
        curve, rounds = reports.train_with_curve(learner)
        tables["curve"] += curve
        if name in (HADOLA, PLAIN, SFT):
            models[name] = learner.weights
            tables["calibration"] = reports.calibration_rows(task, models)
        if name == HADOLA:
            tables["funnel"] = reports.funnel_rows(task, rounds)
            tables["files"] = [_weights_file(task, learner.weights)]
        outcome: TrainOutcome = Outcome(
            metrics=reports.run_metrics(tables["curve"], tables["funnel"]),
            tables=tables,
            notes=task.notes,
            data=[task.source],
        )
        yield Progress(message=name, fraction=done / len(METHODS), partial=outcome)
    tables["thirds"] = []
    for name in (*THIRDS, *THIRDS_BY_ANSWER):
        weights = thirds.fit(name, task, settings.share, settings.seed, RATES[FIT_RATE])
        accuracy = reports.evaluate(task, weights)["accuracy"]
        tables["thirds"].append({"method": name, "value": accuracy, "low": None, "high": None})
    return replace(outcome, tables=tables), models


def run(settings: HadolaTrainSettings, upload: Upload | None) -> Steps[TrainOutcome]:
    """Train, then put the visitor's question to the models, or else a disputed test item."""
    task = yield from _load_task(settings, upload)
    typed = settings.ask.strip()
    question = task.encode(typed) if typed else None
    key = (settings.without("ask"), upload)
    outcome, models = yield from _last_training.through(key, _train(task, settings))
    if question is None:
        item, opinions = reports.disputed_item(task, models, rank=len(task.test) // 10 + 1)
    else:
        is_digit = task.source is digits.SOURCE
        item = {"pixels": digits.pixels_of(question[0])} if is_digit else {"text": typed}
        distributions = {name: predict(question, weights)[0] for name, weights in models.items()}
        opinions = reports.opinion_rows(task, distributions)
    tables = outcome.tables.copy()
    tables["item"] = [item]
    tables["opinions"] = opinions
    tables["digit"] = [item] if "pixels" in item else []
    data = [*outcome.data, Source.typed("Your question")] if typed else outcome.data
    return replace(outcome, tables=tables, data=data)
