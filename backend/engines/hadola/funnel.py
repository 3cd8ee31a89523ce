"""The instant view: HaDola on the digits, beside its baselines."""

import functools

from backend.core.results import Outcome, Record, Steps
from backend.core.settings import Upload
from backend.engines.hadola import digits, reports
from backend.engines.hadola.loop import Round, Run
from backend.engines.hadola.method import Array
from backend.engines.hadola.spec import ALL, HADOLA, PLAIN, SEED, TIERS, Funnel, Loop


@functools.lru_cache(64)
def _trained(name: str, settings: Loop) -> tuple[Array, list[Record], list[Round]]:
    task = digits.task(settings.doubt, settings.maybe)
    curve, rounds = reports.followed(name, run := Run(name, task, settings), task)
    return run.weights, curve, rounds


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
    models = {name: trained[name][0] for name in (HADOLA, PLAIN)}
    shown = rounds[(number := min(settings.shown, len(rounds))) - 1]
    drawn = [
        digits.look(task.train.x[row])
        | {
            "label": label,
            "majority": task.train.counts[row].argmax(),
            "tier": TIERS[task.train.tier[row]],
        }
        | {"fate": "kept" if kept else "triggered" if windowed else "outside"}
        for row, label, windowed, kept in zip(
            shown.drawn, shown.labels, shown.windowed, shown.kept, strict=True
        )
    ]
    return Outcome(
        metrics=reports.finals(curve) | reports.shares(funnel) | {"round": number},
        tables={
            "funnel": funnel,
            "curve": curve,
            "drawn": drawn,
            "calibration": reports.calibration(task, models),
        }
        | reports.one_item(task, models, settings.item),
        data=[task.source],
    )
