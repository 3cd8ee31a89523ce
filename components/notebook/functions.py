"""`paperplay.run` and `paperplay.sweep`."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

import backend
from components.notebook.results import NotebookResult

if TYPE_CHECKING:
    from pandas import DataFrame


def run(
    name: str, /, *, input: "str | os.PathLike[str] | DataFrame | None" = None, **settings: Any
) -> NotebookResult:
    """Run an experiment in this process, on a file or a DataFrame if `input` is one.

    >>> run("moe.latency", gamma=1.5, devices=32).metrics["speed_up"] > 1
    True

    Raises `InputError` for bad settings or input, and `PaperplayError` for a missing model.
    """
    return NotebookResult.model_construct(**dict(backend.run(name, input=input, **settings)))


def sweep(
    name: str,
    /,
    grid: Mapping[str, Iterable[Any]],
    seeds: int | Iterable[int] = 1,
    input: "str | os.PathLike[str] | DataFrame | None" = None,
    executor: Executor | None = None,
    **settings: Any,
) -> "DataFrame":
    """Run an experiment at every point of a grid, with each seed. Returns a row for each run.

    `seeds` is their number, counted from the setting `seed`, or a list. The columns are the grid's
    settings, `seed`, and the metrics. If any run fails, a last column `failure` has its message.
    With an `executor`, the runs are submitted to it, and otherwise made in this process.

    >>> rows = sweep("moe.latency", {"gamma": [1, 2]}, seeds=2, devices=32)
    >>> rows[["gamma", "seed"]].values.tolist()
    [[1.0, 0.0], [1.0, 1.0], [2.0, 0.0], [2.0, 1.0]]
    """
    from pandas import DataFrame

    from backend.core.runtime.sweeping import Sweep

    return DataFrame(Sweep.plan(name, grid, seeds, input, settings).rows(executor))
