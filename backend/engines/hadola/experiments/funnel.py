"""`hadola.funnel`: run HaDola on the digits, and follow one round's items through its gates."""

import functools
from typing import NamedTuple

from backend.core.contract.results import Outcome, Steps
from backend.core.contract.settings import Upload
from backend.engines.hadola import digits, method, reports
from backend.engines.hadola.findings import ALL, HADOLA, PLAIN, SEED
from backend.engines.hadola.learners import SeedLearner
from backend.engines.hadola.linear_model import one_hot, predict
from backend.engines.hadola.method import SelfTrainingRound
from backend.engines.hadola.outputs import (
    Fate,
    FunnelOutcome,
    HadolaCurveRow,
    HadolaDrawnRow,
    HadolaLimitsRow,
)
from backend.engines.hadola.spec import TIERS, HadolaFunnelSettings, HadolaLoopSettings

# The settings that each baseline ignores. Resetting them lets the cache serve every value.
_GATES = {"width", "trigger", "beta"}
_IGNORED = {PLAIN: _GATES, SEED: _GATES, ALL: _GATES | {"share"}}


class _TrainedLearner(NamedTuple):
    learner: SeedLearner
    curve: list[HadolaCurveRow]
    rounds: list[SelfTrainingRound]


@functools.lru_cache(64)
def _train(name: str, settings: HadolaLoopSettings) -> _TrainedLearner:
    learner = SeedLearner(name, digits.task(settings.doubt, settings.maybe), settings)
    curve, rounds = reports.train_with_curve(learner)
    return _TrainedLearner(learner, curve, rounds)


def _fate(in_window: bool, kept: bool) -> Fate:
    if not in_window:
        return "outside"
    return "kept" if kept else "triggered"


def _drawn_rows(learner: SeedLearner, shown: SelfTrainingRound) -> list[HadolaDrawnRow]:
    """List a round's digits, each with the signals that the gates tested."""
    items, weights = learner.task.train[shown.drawn], shown.weights_before
    predicted = predict(items.x, weights)
    if shown.trigger:
        cosines = shown.trigger.cosines
    else:  # the picture places each digit by its cosine, even if no trigger tested it
        cosines = method.gradient_consistency(
            items.x, one_hot(predicted), weights, learner.seed_items
        )
    majorities, confidences = items.counts.argmax(1).tolist(), predicted.max(1).tolist()
    rows = []
    for i, label in enumerate(shown.labels.tolist()):
        row: HadolaDrawnRow = {
            "pixels": digits.pixels_of(items.x[i]),
            "label": label,
            "majority": majorities[i],
            "tier": TIERS[items.tier[i]],
            "fate": _fate(shown.in_window[i], shown.kept[i]),
            "confidence": confidences[i],
            "score": float(shown.scores[i]),
            "cosine": float(cosines[i]),
        }
        if shown.trigger:
            row["trace"] = float(shown.trigger.influences[i])
        rows.append(row)
    return rows


def _limits_row(shown: SelfTrainingRound) -> HadolaLimitsRow:
    low, high = shown.window
    limits: HadolaLimitsRow = {"low": low, "high": high}
    if shown.trigger:
        limits["cosine"] = shown.trigger.cosine_limit
        limits["trace"] = shown.trigger.influence_limit
    return limits


def run(settings: HadolaFunnelSettings, upload: Upload | None) -> Steps[FunnelOutcome]:
    """Train HaDola and three baselines, or reuse them if only the view has changed."""
    yield from ()
    loop = HadolaLoopSettings(**settings.model_dump(include=set(HadolaLoopSettings.model_fields)))
    hadola = _train(HADOLA, loop)
    baselines = {
        name: _train(name, HadolaLoopSettings(**loop.model_dump(exclude=ignored)))
        for name, ignored in _IGNORED.items()
    }

    task = hadola.learner.task
    curve = [row for trained in (hadola, *baselines.values()) for row in trained.curve]
    funnel = reports.funnel_rows(task, hadola.rounds)
    models = {HADOLA: hadola.learner.weights, PLAIN: baselines[PLAIN].learner.weights}
    round_number = min(settings.shown, len(hadola.rounds))
    shown = hadola.rounds[round_number - 1]
    item, opinions = reports.disputed_item(task, models, settings.item)
    return Outcome(
        metrics={**reports.run_metrics(curve, funnel), "round": round_number},
        tables={
            "funnel": funnel,
            "curve": curve,
            "drawn": _drawn_rows(hadola.learner, shown),
            "limits": [_limits_row(shown)],
            "calibration": reports.calibration_rows(task, models),
            "item": [item],
            "opinions": opinions,
        },
        data=[task.source],
    )
