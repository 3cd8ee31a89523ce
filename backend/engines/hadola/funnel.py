"""The instant view: HaDola on the digits, beside its baselines."""

import functools

import numpy as np

from backend.core.contract.results import Outcome, Record, Steps, records
from backend.core.contract.settings import Upload
from backend.engines.hadola import digits, method, reports
from backend.engines.hadola.loop import Round, Run
from backend.engines.hadola.spec import ALL, HADOLA, PLAIN, SEED, TIERS, Funnel, Loop
from backend.engines.hadola.votes import Task, one_hot


@functools.lru_cache(64)
def _trained(name: str, settings: Loop) -> tuple[Run, list[Record], list[Round]]:
    task = digits.task(settings.doubt, settings.maybe)
    curve, rounds = reports.followed(name, run := Run(name, task, settings), task)
    return run, curve, rounds


def _drawn(task: Task, run: Run, shown: Round) -> list[Record]:
    """A round's digits, each with what the gates read. The cosine is given with no trigger too."""
    items = task.train[shown.drawn]
    chances = method.predict(items.x, shown.weights)
    readings = dict(shown.readings)
    if "cosine" not in readings:
        readings["cosine"] = run.cosines(items.x, one_hot(chances), shown.weights)
    return records(
        pixels=[digits.look(row)["pixels"] for row in items.x],
        label=shown.labels,
        majority=items.counts.argmax(1),
        tier=[TIERS[tier] for tier in items.tier],
        fate=np.where(shown.kept, "kept", np.where(shown.windowed, "triggered", "outside")),
        confidence=chances.max(1),
        **readings,
    )


def run(settings: Funnel, upload: Upload | None) -> Steps[Outcome]:
    """The baselines have no gates, so they are kept while those are moved."""
    yield from ()
    own = Loop(**settings.model_dump(include=set(Loop.model_fields)))
    gateless = Loop(**own.model_dump(exclude={"width", "trigger", "beta"}))
    trained = {
        name: _trained(name, own if name == HADOLA else gateless)
        for name in (HADOLA, PLAIN, SEED, ALL)
    }
    task, rounds = digits.task(settings.doubt, settings.maybe), trained[HADOLA][2]
    curve, funnel = (
        [row for _, rows, _ in trained.values() for row in rows],
        reports.funnel(task, rounds),
    )
    models = {name: trained[name][0].weights for name in (HADOLA, PLAIN)}
    shown = rounds[(number := min(settings.shown, len(rounds))) - 1]
    return Outcome(
        metrics=reports.finals(curve) | reports.shares(funnel) | {"round": number},
        tables={
            "funnel": funnel,
            "curve": curve,
            "drawn": _drawn(task, trained[HADOLA][0], shown),
            "limits": [shown.limits],
            "calibration": reports.calibration(task, models),
        }
        | reports.one_item(task, models, settings.item),
        data=[task.source],
    )
