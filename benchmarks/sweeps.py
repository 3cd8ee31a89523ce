"""`import paperplay`, and a sweep on a Dask cluster of two workers against one."""

import functools
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

import numpy as np
import pandas as pd

import paperplay
from benchmarks.report import at_least, report, seconds, timed

LOOPBACK = "127.0.0.1"
REPEATS, UPDATES = 3, 200


@contextmanager
def _cluster(workers: int) -> Iterator[Executor]:
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=f"{LOOPBACK}:0",
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client.get_executor(pure=False)


def _sweep_seconds(executor: Executor, table: pd.DataFrame, updates: int) -> float:
    """The time of twelve trainings. They read a file, so none is cached."""
    sweep = functools.partial(paperplay.sweep, updates=updates)
    rows, taken = timed(sweep, "align-sam.train", {"rho": [0.1, 0.2, 0.4]}, 4, table, executor)
    assert "failure" not in rows
    return taken


def _ceiling() -> float:
    """What two processes gain over one on this machine, when they share nothing."""
    work = "import torch; torch.set_num_threads(1); x = torch.rand(64, 64); import time\n"
    work += "t = time.time()\nfor _ in range(400_000): (x @ x).relu()\nprint(time.time() - t)"

    def slowest(count: int) -> float:
        command = [sys.executable, "-c", work]
        running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(count)]
        return max(float(process.communicate()[0]) for process in running)

    return 2 * slowest(1) / slowest(2)


def main() -> None:
    """Print both figures beside their targets."""
    command = [sys.executable, "-c", "import paperplay"]
    starts = [seconds(subprocess.check_call, command) for _ in range(REPEATS)]
    report("import paperplay, with Python's own start", statistics.median(starts), 1, "s")
    x = np.random.default_rng(0).normal(size=(500, 20))
    table = pd.DataFrame(x).add_prefix("x").assign(label=x[:, 0] * x[:, 1] > 0)
    with _cluster(1) as one, _cluster(2) as two:
        # In turns, since a shared machine's speed drifts. The first round only imports torch.
        _, *rounds = (
            [_sweep_seconds(executor, table, updates) for executor in (one, two)]
            for updates in (4, *[UPDATES] * REPEATS)
        )
    print("One worker and two:", ", ".join(f"{a:.1f} and {b:.1f} s" for a, b in rounds))
    print(f"Two processes that share nothing reach {_ceiling():.2f} x one.")
    gain = statistics.median(alone / together for alone, together in rounds)
    at_least("a sweep on two Dask workers, against one", gain, 1.7, "x")
