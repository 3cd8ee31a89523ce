"""`mip.train`: train all five variants side by side, and ask them about one observation."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from safetensors.torch import save

from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.rows import AnswerRow, file_row
from backend.core.contract.settings import Upload
from backend.core.data.reading import features
from backend.core.memo import Memo
from backend.engines.mip import closed_loop, demonstrations, manifold
from backend.engines.mip.demonstrations import ImitationTask
from backend.engines.mip.outputs import (
    SCORE_METRICS,
    MipCurveRow,
    MipToyCurveRow,
    MipToyPointRow,
    MipTrainMetrics,
    MipTrainTables,
    TrainOutcome,
)
from backend.engines.mip.policies import BATCH, LEARNING_RATE, WIDTH, ActionChunkPolicy
from backend.engines.mip.scene import Array
from backend.engines.mip.spec import NAMES, MipTrainSettings

TOY_BATCH = 32
CURVE_POINTS = 15
EPISODES = 10  # of Push-T, that each policy plays once it is trained

_OutcomeAndPolicies = tuple[TrainOutcome, dict[str, ActionChunkPolicy]]
_last_training: Memo[_OutcomeAndPolicies] = Memo(1)  # so that a new question retrains nothing


def _error_metrics(latest: Mapping[str, MipCurveRow]) -> MipTrainMetrics:
    return {
        "mip_error": latest["mip"]["error"],
        "mip_off": latest["mip"]["off"],
        "regression_error": latest["regression"]["error"],
        "regression_off": latest["regression"]["off"],
        "flow_error": latest["flow"]["error"],
        "flow_off": latest["flow"]["off"],
        "noise_error": latest["noise"]["error"],
        "noise_off": latest["noise"]["off"],
        "iteration_error": latest["iteration"]["error"],
        "iteration_off": latest["iteration"]["off"],
    }


def _toy_rows(
    task: ImitationTask, predictions: Mapping[str, Array]
) -> tuple[list[MipToyCurveRow], list[MipToyPointRow]]:
    """Give the tables `fit` and `points`, which are empty unless the task is the toy."""
    if task.toy_inputs is None:
        return [], []
    train_c, test_c = np.split(task.toy_inputs, [len(task.train.actions)])
    curves = {"Truth": task.test.actions} | {NAMES[v]: a for v, a in predictions.items()}
    fit = [
        MipToyCurveRow(method=name, c=test_c.round(4).tolist(), first=a[:, 0].round(3).tolist())
        for name, a in curves.items()
    ]
    points = zip(train_c.tolist(), task.train.actions[:, 0].tolist(), strict=True)
    return fit, [MipToyPointRow(c=c, first=first) for c, first in points]


def _train(task: ImitationTask, settings: MipTrainSettings) -> Steps[_OutcomeAndPolicies]:
    observations, actions = task.train
    steps, seed = settings.steps, settings.seed
    policies = {
        variant: ActionChunkPolicy(
            variant, observations.shape[1], actions.shape[1], WIDTH, seed, t_star=settings.later
        )
        for variant in NAMES
    }
    batch_size = BATCH if task.toy_inputs is None else TOY_BATCH
    trainings = [
        policy.fit(observations, actions, steps, batch_size, LEARNING_RATE, seed)
        for policy in policies.values()
    ]
    off_manifold_error = manifold.off_manifold_error(task)
    tables: MipTrainTables = {"curve": [], "pushes": [], "fit": [], "points": []}

    def outcome(metrics: MipTrainMetrics) -> TrainOutcome:
        return Outcome(metrics=metrics, tables=tables, notes=task.notes, data=[task.source])

    test_interval = max(steps // CURVE_POINTS, 4)
    for step, _ in enumerate(zip(*trainings, strict=True), 1):
        if step % test_interval and step < steps:
            continue
        predictions = {
            variant: policy.predict(task.test.observations)[-1]
            for variant, policy in policies.items()
        }
        latest = {
            variant: MipCurveRow(
                method=NAMES[variant],
                step=step,
                error=float(np.linalg.norm(predicted - task.test.actions, axis=1).mean()),
                off=float(off_manifold_error(predicted).mean()),
            )
            for variant, predicted in predictions.items()
        }
        metrics = _error_metrics(latest)
        tables["curve"] += latest.values()
        tables["fit"], tables["points"] = _toy_rows(task, predictions)
        message = f"Step {step} of {steps}"
        yield Progress(message=message, fraction=step / steps, partial=outcome(metrics))

    if task.is_pusht:
        for variant, policy in policies.items():
            score = closed_loop.mean_score(policy, EPISODES)
            metrics[SCORE_METRICS[variant]] = score
            tables["pushes"].append({"method": NAMES[variant], "score": score})
    about = json.dumps({"columns": task.names, "later": settings.later} | task.scaling)
    weights = save(policies["mip"].state_dict(), {"about": about})
    tables["files"] = [file_row("MIP's network", "mip.safetensors", weights)]
    return outcome(metrics), policies


def _answer(task: ImitationTask, policy: ActionChunkPolicy, state: Array) -> AnswerRow:
    """Give the policy's next action in a state, as if nothing had moved just before."""
    observation = task.observe(np.tile(state, (1, 2, 1)))
    chunk = task.decode(policy.predict(observation)[-1], state[None])[0]
    # A chunk starts at the previous step, but the toy has only one action.
    action = chunk[1] if len(chunk) > 1 else chunk[0]
    columns = zip(task.names, state, strict=True)
    return {
        "method": NAMES[policy.variant],
        "prompt": ", ".join(f"{name} = {value:.4g}" for name, value in columns),
        "answer": ", ".join(f"{value:.3g}" for value in action),
    }


def run(settings: MipTrainSettings, upload: Upload | None) -> Steps[TrainOutcome]:
    """Train, then ask each policy about the typed observation, or else about an example."""
    task = demonstrations.load_task(settings, upload)
    state = task.example_state
    if typed := settings.ask.strip():
        state = np.array([features.number(cell) for cell in features.cells(typed, task.names)])
    key = (settings.without("ask"), upload)
    outcome, policies = yield from _last_training.through(key, _train(task, settings))
    tables = outcome.tables.copy()
    tables["answers"] = [_answer(task, policy, state) for policy in policies.values()]
    data = [*outcome.data, Source.typed("Your observation")] if typed else outcome.data
    return replace(outcome, tables=tables, data=data)
