"""What both views show of a run. Only here are the pool's hidden votes looked at."""

from collections.abc import Mapping, Sequence

import numpy as np

from backend.core.contract.results import Record, records
from backend.engines.hadola import loop, method
from backend.engines.hadola.loop import Round, Run
from backend.engines.hadola.method import Array
from backend.engines.hadola.spec import KEYS, TIERS
from backend.engines.hadola.votes import Task

BINS, SHOWN = 6, 10


def followed(name: str, run: Run, task: Task) -> tuple[list[Record], list[Round]]:
    """Train, and give the test's marks before the first round and after each."""
    curve, rounds = [{"method": name, "round": 0} | loop.marks(task, run.weights)], []
    for one in run:
        rounds.append(one)
        curve.append({"method": name, "round": len(rounds)} | loop.marks(task, run.weights))
    return curve, rounds


def finals(curve: Sequence[Record]) -> dict[str, float]:
    """Each method's last marks, as metrics."""
    return {f"{KEYS[row['method']]}_{key}": row[key] for row in curve for key in ("accuracy", "kl")}


def funnel(task: Task, rounds: Sequence[Round]) -> list[Record]:
    """What became of each round's items. A label is right if it is people's commonest answer."""
    rows = []
    for number, one in enumerate(rounds, 1):
        right, tier = (
            task.train.counts[one.drawn].argmax(1) == one.labels,
            task.train.tier[one.drawn],
        )
        fates = {
            "outside": ~one.windowed,
            "triggered": one.windowed & ~one.kept,
            "kept_wrong": one.kept & ~right,
            "kept_right": one.kept & right,
            "dropped_right": ~one.kept & right,
        } | {f"kept_{name}": one.kept & (tier == i) for i, name in enumerate(TIERS)}
        rows.append(
            {"round": number, "drawn": len(right)}
            | {key: int(mask.sum()) for key, mask in fates.items()}
        )
    return rows


def shares(rows: Sequence[Record]) -> dict[str, float | None]:
    """The share that was kept, and the shares of right labels in it and in the rest."""
    drawn, right, wrong, missed = (
        sum(r[key] for r in rows) for key in ("drawn", "kept_right", "kept_wrong", "dropped_right")
    )
    kept = right + wrong
    return {
        "kept": kept / drawn,
        "kept_right": right / kept if kept else None,
        "dropped_right": missed / (drawn - kept) if kept < drawn else None,
    }


def calibration(task: Task, models: Mapping[str, Array]) -> list[Record]:
    """Test items grouped by the model's confidence, with people's weight on its answer."""
    rows = []
    for name, weights in models.items():
        chances = method.predict(task.test.x, weights)
        sure, people = chances.max(1), task.test.humans[np.arange(len(chances)), chances.argmax(1)]
        for group in np.array_split(np.argsort(sure, kind="stable"), min(BINS, len(sure))):
            rows.append(
                {"method": name, "model": sure[group].mean(), "people": people[group].mean()}
            )
    return rows


def opinions(task: Task, chances: Mapping[str, Array]) -> list[Record]:
    """Each one's distribution for an item, over the few answers that get the most."""
    shown = np.sort(np.argsort(-np.sum(list(chances.values()), 0), kind="stable")[:SHOWN])
    names = [task.answers[i] for i in shown]
    return [
        row
        for name, own in chances.items()
        for row in records(method=[name] * len(shown), answer=names, share=own[shown])
    ]


def one_item(task: Task, models: Mapping[str, Array], rank: int) -> dict[str, list[Record]]:
    """The tables `item` and `opinions`, for the test item of that rank in doubt."""
    at = np.argsort(task.test.counts.max(1), kind="stable")[min(rank, len(task.test)) - 1]
    chances = {
        name: method.predict(task.test.x[[at]], weights)[0] for name, weights in models.items()
    }
    item = task.describe(at) | {"tier": TIERS[task.test.tier[at]]}
    return {
        "item": [item],
        "opinions": opinions(task, {"Annotators": task.test.humans[at]} | chances),
    }
