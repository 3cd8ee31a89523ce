"""One experiment over a grid of settings and some seeds, here or through an executor."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tqdm import tqdm

from backend.core import catalog
from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted
from backend.core.contract.results import Record, Result, finish, plain
from backend.core.files import write_whole
from backend.core.runtime import cache, distributing, execution
from backend.core.runtime.jobs import Job, as_upload

FAILURE = "failure"  # the column that says why a run failed; `error` is a metric of some


@dataclass(frozen=True)
class SweepPoint:
    """One run: the values that its row starts with, and its job, or why it has none."""

    values: dict[str, Any]
    job: Job | InputError


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"The grid must give {name} a list of values, not {quote(values)}.")
    if not (listed := [plain(value) if hasattr(value, "tolist") else value for value in values]):
        raise InputError(f"The grid gives {name} no value.")
    return listed


def _seeds(seeds: int | Iterable[int], first: int) -> Iterable[int]:
    if isinstance(seeds, Iterable):
        return seeds
    if not hasattr(seeds, "__index__") or seeds < 1:
        raise InputError(f"seeds must be a whole number of 1 or more, not {quote(seeds)}.")
    config.SWEEP.check(seeds, f"A sweep of {counted(seeds, 'seed')}")
    return range(first, first + seeds)


def compute(message: Mapping[str, Any]) -> str:
    """Run the job in a message, wherever an executor calls this, and give its result as JSON."""
    return finish(execution.run(Job.from_message(message))).to_json()


@dataclass(frozen=True)
class Sweep:
    """The runs of a sweep, in the order of its rows."""

    experiment: str
    points: list[SweepPoint]

    @classmethod
    def plan(
        cls,
        name: str,
        grid: Mapping[str, Iterable[Any]],
        seeds: int | Iterable[int],
        file: Any,
        settings: Mapping[str, Any],
    ) -> Self:
        """Check a request. It is refused if none of its runs could start."""
        experiment = catalog.find(name)[1]
        declared = experiment.settings
        if not isinstance(grid, Mapping):
            raise InputError('The grid must be a dictionary, such as {"steps": [10, 20]}.')
        if both := [setting for setting in grid if setting in settings]:
            raise InputError(f"{both[0]} is in the grid and is also set. Leave one out.")
        replaced = experiment.input.replaces if experiment.input and file is not None else ()
        if void := [setting for setting in grid if setting in replaced]:
            raise InputError(f"The file is read in place of {void[0]}, so leave one of them out.")
        if "seed" in grid and (isinstance(seeds, Iterable) or seeds != 1):
            raise InputError("seed is in the grid, and seeds are given too. Leave one out.")
        axes = {setting: _listed(setting, values) for setting, values in grid.items()}
        first = declared.parse_one("seed", settings.get("seed", 0))
        axes["seed"] = axes.pop("seed", []) or _listed("seed", _seeds(seeds, first))
        count = math.prod(map(len, axes.values()))
        config.SWEEP.check(count, f"A sweep of {counted(count, 'run')}")
        upload, points = as_upload(file), []
        for combination in itertools.product(*axes.values()):
            values = dict(zip(axes, combination, strict=True))
            try:
                job = Job.create(name, {**settings, **values}, upload)
            except InputError as error:
                for setting in values.keys() & declared.model_fields.keys():
                    with suppress(InputError):  # so that a column keeps one type where it can
                        values[setting] = declared.parse_one(setting, values[setting])
                points.append(SweepPoint(values, error))
            else:
                points.append(SweepPoint({s: getattr(job.settings, s) for s in values}, job))
        if all(isinstance(point.job, InputError) for point in points):
            raise next(point.job for point in points if isinstance(point.job, InputError))
        return cls(name, points)

    def rows(self, executor: Executor | None = None, folder: Path | None = None) -> list[Record]:
        """Make the runs, with a progress bar. A `folder` keeps their results, to resume from."""
        outcomes: dict[int, Mapping[str, Any] | str] = {}  # a run's metrics, or why it failed
        waiting: dict[int, Job] = {}
        for i, point in enumerate(self.points):
            if isinstance(point.job, InputError):
                outcomes[i] = str(point.job)
            elif folder and (kept := _read(folder, point.job)):
                outcomes[i] = kept.metrics
            else:
                waiting[i] = point.job
        bar = tqdm(desc=self.experiment, total=len(self.points), initial=len(outcomes), unit="run")
        with bar, closing(distributing.each(compute, waiting, executor)) as answers:
            for i, answer in answers:
                if isinstance(answer, Exception):
                    outcomes[i] = distributing.message(answer)
                else:
                    outcomes[i] = Result.from_json(answer).metrics
                    if folder:
                        write_whole(_path(folder, waiting[i]), answer.encode())
                bar.update()
        return table([(point.values, outcomes[i]) for i, point in enumerate(self.points)])


def _path(folder: Path, job: Job) -> Path:
    """The name changes with the settings, the file and the code, so it fits one run alone."""
    return folder / f"{job.experiment.name}-{cache.key(job)[:20]}.json"


def _read(folder: Path, job: Job) -> Result | None:
    with suppress(OSError, InputError):
        return Result.from_json(_path(folder, job).read_bytes())
    return None


def table(runs: Sequence[tuple[dict[str, Any], Mapping[str, Any] | str]]) -> list[Record]:
    """Rows that all have the same columns. A metric whose name is taken gets a prefix."""
    failed = any(isinstance(outcome, str) for _, outcome in runs)
    names = dict.fromkeys(name for _, found in runs if not isinstance(found, str) for name in found)
    rows = []
    for values, outcome in runs:
        metrics = {} if isinstance(outcome, str) else outcome
        row = values | {f"metric_{n}" if n in values else n: metrics.get(n) for n in names}
        rows.append(
            row | {FAILURE: outcome if isinstance(outcome, str) else None} if failed else row
        )
    return rows
