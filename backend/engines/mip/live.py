"""Training all five variants as the visitor watches, and asking them about a new observation."""

import json
from collections.abc import Callable

import numpy as np
import torch
from safetensors.torch import save
from sklearn.neighbors import NearestNeighbors

from backend.core.contract.results import (
    Outcome,
    Progress,
    Record,
    Source,
    Steps,
    records,
)
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.data.reading import features
from backend.core.memo import Memo
from backend.engines.mip import data, method, policies, pushing
from backend.engines.mip.data import Task
from backend.engines.mip.policies import Policy
from backend.engines.mip.scene import Array
from backend.engines.mip.spec import NAMES, Train

WIDTH, RATE, CHECKS, NEIGHBOURS, STARTS = 128, 3e-3, 15, 5, 10
_Trained = tuple[Outcome, dict[str, Policy]]
_last: Memo[_Trained] = Memo(1)


def _straying(task: Task) -> Callable[[Array], Array]:
    """How far held-out predictions are from what the demonstrator ever does around there."""
    if (projectors := task.projectors) is not None:
        return lambda said: np.linalg.norm(said - (projectors @ said[..., None])[..., 0], axis=1)
    seen, chunks = task.train
    nearest = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(seen))).fit(seen)
    near = torch.from_numpy(chunks[nearest.kneighbors(task.test[0])[1]])
    return lambda said: method.off_manifold(torch.from_numpy(said), near).numpy()


def _train(task: Task, settings: Train) -> Steps[_Trained]:
    (seen, said), steps, straying = task.train, settings.steps, _straying(task)
    taught = {v: Policy(v, seen.shape[1], said.shape[1], WIDTH, settings.seed) for v in NAMES}
    tables: dict[str, list[Record]] = {"curve": [], "pushes": [], "fit": [], "points": []}
    metrics: dict[str, float | None] = {}

    def outcome() -> Outcome:
        return Outcome(metrics=metrics, tables=tables, notes=task.notes, data=[task.source])

    for policy in taught.values():
        policy.later = settings.later
    batch = 32 if task.projectors is not None else 128
    runs = [
        policies.train(one, seen, said, steps, batch, RATE, settings.seed)
        for one in taught.values()
    ]
    for step, _ in enumerate(zip(*runs, strict=True), 1):
        if step % max(steps // CHECKS, 4) and step < steps:
            continue
        guesses = {variant: policy.ideas(task.test[0])[-1] for variant, policy in taught.items()}
        for variant, guess in guesses.items():
            found = {
                "error": np.linalg.norm(guess - task.test[1], axis=1).mean(),
                "off": straying(guess).mean(),
            }
            tables["curve"].append({"method": NAMES[variant], "step": step} | found)
            metrics |= {f"{variant}_{key}": value for key, value in found.items()}
        if task.places is not None:
            shown = {"Truth": task.test[1]} | {NAMES[v]: guess for v, guess in guesses.items()}
            c, taught_at = task.places[len(seen) :].round(4), task.places[: len(seen)]
            tables["fit"] = [
                {"method": n, "c": c, "first": y[:, 0].round(3)} for n, y in shown.items()
            ]
            tables["points"] = records(c=taught_at, first=said[:, 0])
        yield Progress(message=f"Step {step} of {steps}", fraction=step / steps, partial=outcome())
    starts = np.array([pushing.start(seed) for seed in range(STARTS)])
    for variant, policy in taught.items() if task.pushes else ():
        metrics[f"{variant}_score"] = score = float(
            np.mean([p.score for p in pushing.push(policy, starts)])
        )
        tables["pushes"].append({"method": NAMES[variant], "score": score})
    about = json.dumps({"columns": task.names, "later": settings.later} | task.scaling)
    tables["files"] = [
        file_row(
            "MIP's network", "mip.safetensors", save(taught["mip"].state_dict(), {"about": about})
        )
    ]
    return outcome(), taught


def run(settings: Train, upload: Upload | None) -> Steps[Outcome]:
    """Train, then give each policy one observation, as if nothing had moved just before."""
    task, key, typed = (
        data.chosen(settings, upload),
        settings.without("ask"),
        settings.ask.strip(),
    )
    now = (
        np.array(list(map(features.number, features.cells(typed, task.names))))
        if typed
        else task.example
    )
    outcome, taught = yield from _last.through((key, upload), _train(task, settings))
    prompt = ", ".join(f"{name} = {value:.4g}" for name, value in zip(task.names, now, strict=True))
    answers = []
    for variant, policy in taught.items():
        chunk = task.decode(policy.ideas(task.observe(np.tile(now, (1, 2, 1))))[-1], now[None])[0]
        action = ", ".join(f"{value:.3g}" for value in chunk[min(1, len(chunk) - 1)])
        answers.append({"method": NAMES[variant], "prompt": prompt, "answer": action})
    own = [Source.typed("Your observation")] * bool(typed)
    return outcome.model_copy(
        update={"tables": outcome.tables | {"answers": answers}, "data": outcome.data + own}
    )
