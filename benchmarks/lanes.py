"""Each lane and the cache, through the server's runner and with the pictures drawn."""

import os
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import numpy as np

from backend.core.contract.errors import StoppedError
from backend.core.contract.paper import Experiment
from backend.core.contract.results import Progress, Result, finish
from backend.core.runtime import machine
from backend.core.runtime.jobs import Job
from backend.core.runtime.runner import Runner
from benchmarks import moves
from benchmarks.report import report
from components.draw import claims
from components.draw.view import Plot, View
from components.tabs import tabs

SAMPLES = 20


def _draw(view: View, result: Result) -> None:
    view.say(result)
    for panel in view.pictures:
        if isinstance(panel, Plot):
            panel.draw(result).to_json()
        else:
            panel.draw(result)


def _timed(runner: Runner, view: View, values: dict[str, Any]) -> tuple[float, float]:
    """Seconds to the first picture, and to the last."""
    start, partials = time.perf_counter(), []

    def note(progress: Progress) -> None:
        if progress.partial:
            partials.append(time.perf_counter() - start)

    _draw(view, finish(runner.run(Job.create(view.experiment.name, values), "benchmark"), note))
    total = time.perf_counter() - start
    return min([*partials, total]), total


def _p95(runner: Runner, view: View, first_seed: int) -> float:
    seeds = range(first_seed, first_seed + SAMPLES + 1)
    times = [_timed(runner, view, moves.fresh(view.experiment, seed))[1] for seed in seeds]
    return float(np.percentile(times[1:], 95))  # the first loads the model


def _warming_up(experiment: Experiment) -> dict[str, Any]:
    """The smoke settings, less any that would leave a model of the defaults unloaded."""

    def models(values: dict[str, Any]) -> set[object]:
        return set(Job.create(experiment.name, values).needs.models)

    kept = {name: v for name, v in experiment.smoke.items() if models({name: v}) >= models({})}
    return kept | {"seed": 1}


@contextmanager
def _beside_a_long_run(runner: Runner) -> Iterator[None]:
    def work() -> None:
        with suppress(StoppedError):
            finish(runner.run(Job.create("diffusion-blend.claim", {"items": 1000}), "other"))

    thread = threading.Thread(target=work)
    thread.start()
    time.sleep(10)
    yield
    runner.stop("other")
    thread.join()


def main(papers: Sequence[str] = ()) -> None:
    """Measure every view of these tabs, or of all, with an empty cache."""
    chosen = [tab for tab in tabs() if tab.paper.id in papers or not papers]
    views = [v for t in chosen for v in (*t.views, *(s.view for s in t.sections), claims.view(t))]
    lane = {
        name: [view for view in views if view.experiment.lane == name]
        for name in ("instant", "quick", "long")
    }
    with tempfile.TemporaryDirectory() as folder, closing(Runner()) as runner:
        os.environ["PAPERPLAY_CACHE_DIR"] = folder
        for view in lane["instant"]:
            report(f"instant, p95: {view.experiment.name}", 1e3 * _p95(runner, view, 1), 100, "ms")
        for view in lane["quick"]:
            report(f"quick, p95: {view.experiment.name}", _p95(runner, view, 1), 1, "s")
        with _beside_a_long_run(runner):
            for view in lane["quick"]:
                name = view.experiment.name
                report(f"quick beside a long run, p95: {name}", _p95(runner, view, 100), 1, "s")
        most = 0.0
        for view in lane["long"]:
            _timed(runner, view, _warming_up(view.experiment))
            first, total = _timed(runner, view, {})
            report(f"long, first partial result: {view.experiment.name}", first, 3, "s")
            report(f"long, done: {view.experiment.name}", total, 60, "s")
            most = max(most, machine.resident_mb([os.getpid()]) / 1e3)
        repeats = {
            view.experiment.name: np.percentile(
                [_timed(runner, view, {})[1] for _ in range(SAMPLES + 1)][1:], 95
            )
            for view in views
            if view.experiment.cached
        }
        slowest = max(repeats, key=lambda name: repeats[name])
        report(f"repeat from the cache, worst p95: {slowest}", 1e3 * repeats[slowest], 100, "ms")
        report("memory of all processes, most after any run", most, 8, "GB")
