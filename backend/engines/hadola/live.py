"""Every method on one set of votes, and the claim check over many seeds."""

import json

import numpy as np
from safetensors.numpy import save

from backend.core.contract.results import Outcome, Progress, Record, Source, Steps, stage
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.core.stats import pairing
from backend.engines.hadola import digits, loop, method, reports, texts
from backend.engines.hadola.loop import Run
from backend.engines.hadola.method import Array
from backend.engines.hadola.spec import (
    ALL,
    COMMONEST,
    HADOLA,
    KEYS,
    PAPER,
    PLAIN,
    Check,
    Loop,
    Train,
)
from backend.engines.hadola.votes import Task

_Trained = tuple[Outcome, dict[str, Array]]
_last: Memo[_Trained] = Memo(1)


def _task(settings: Train, upload: Upload | None) -> Steps[Task]:
    if upload:
        return texts.uploaded(upload, settings)
    if settings.dataset == "cifar10h":
        from backend.engines.hadola import pictures

        return (yield from stage(pictures.task(), 0, 0.9))
    yield Progress(message="Reading the votes")
    return (
        texts.vqa(settings.maybe)
        if settings.dataset == "vqa"
        else digits.task(settings.doubt, settings.maybe)
    )


def _train(task: Task, settings: Train) -> Steps[_Trained]:
    tables: dict[str, list[Record]] = {"curve": [], "funnel": [], "calibration": []}
    models: dict[str, Array] = {}
    for done, name in enumerate(KEYS, 1):
        curve, rounds = reports.followed(name, run := Run(name, task, settings), task)
        tables["curve"] += curve
        if name in (HADOLA, PLAIN):
            models[name] = run.weights
            tables["calibration"] = reports.calibration(task, models)
        if name == HADOLA:
            about = {"about": json.dumps({"answers": task.answers, "columns": task.columns})}
            file = save({"weights": np.ascontiguousarray(run.weights)}, about)
            tables |= {
                "funnel": reports.funnel(task, rounds),
                "files": [file_row("HaDola's model", "hadola.safetensors", file)],
            }
        metrics = reports.finals(tables["curve"]) | reports.shares(tables["funnel"])
        outcome = Outcome(metrics=metrics, tables=tables, notes=task.notes, data=[task.source])
        yield Progress(message=name, fraction=done / len(KEYS), partial=outcome)
    return outcome, models


def run(settings: Train, upload: Upload | None) -> Steps[Outcome]:
    """Train, then put the visitor's question to the models, or else a doubtful item of the test."""
    task, typed = (yield from _task(settings, upload)), settings.ask.strip()
    row, key = task.read(typed) if typed else None, settings.without("ask")
    outcome, models = yield from _last.through((key, upload), _train(task, settings))
    if row is None:
        asked = reports.one_item(task, models, len(task.test) // 10 + 1)
    else:
        chances = {name: method.predict(row, weights)[0] for name, weights in models.items()}
        item = digits.look(row[0]) if task.source is digits.SOURCE else {"text": typed}
        asked = {"item": [dict(item)], "opinions": reports.opinions(task, chances)}
    asked["digit"] = asked["item"] if "pixels" in asked["item"][0] else []
    own = [Source.typed("Your question")] * bool(typed)
    return outcome.model_copy(update={"tables": outcome.tables | asked, "data": outcome.data + own})


def claim(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """A seed draws the labelled 5%, and the order of the rest."""
    full, usual, runs = settings.size == "full", Loop(), list[dict[str, float]]()
    yield Progress(message="Reading the votes")
    task = texts.vqa(usual.maybe) if full else digits.task(usual.doubt, usual.maybe)
    fixed = [
        {"method": name} | loop.marks(task, Run(name, task, usual).weights)
        for name in (ALL, COMMONEST)
    ]
    for seed in (seeds := pairing.seeds(settings.seed, settings.runs)):
        own, marks = Loop.model_construct(seed=seed, draw=0.01 if full else usual.draw), list(fixed)
        for name in list(KEYS)[:-2]:
            list(one := Run(name, task, own))
            marks.append({"method": name} | loop.marks(task, one.weights))
        runs.append(reports.finals(marks))
        scores = {name: [run[f"{key}_accuracy"] for run in runs] for name, key in KEYS.items()}
        found, methods = pairing.compare(PAPER.claim.statement, scores, [ALL, COMMONEST])
        outcome = Outcome(
            metrics={"effect": found.effect}
            | {key: np.mean([run[key] for run in runs]) for key in runs[0]},
            tables={"methods": methods, "runs": runs},
            claim=found,
            notes=task.notes,
            data=[task.source],
        )
        yield Progress(
            message=f"Seed {len(runs)} of {len(seeds)}",
            fraction=len(runs) / len(seeds),
            partial=outcome,
        )
    return outcome
