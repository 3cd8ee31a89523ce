"""Runs a job in this process, so that it gives the same result wherever it is called from."""

import random
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from backend.core import cache, hub
from backend.core.contract import Entry, Lane
from backend.core.jobs import Job
from backend.core.results import Result, Steps

_one_at_a_time = threading.Lock()


def cores() -> int:
    """The cores that this process may use, counting no more than a laptop's worth."""
    process = psutil.Process()
    usable = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else None
    return min(usable or psutil.cpu_count() or 1, 16)


def workers(lane: Lane) -> int:
    """How many workers a lane has. Each holds its own models, so memory bounds them too."""
    by_memory = int(psutil.virtual_memory().total // 8e9)
    return max(1, min(cores() // 4, by_memory, 2 if lane == "quick" else 4))


def threads(lane: Lane) -> int:
    """Threads per job. Sums round differently with another count, so it is fixed by the lane."""
    return min(max(1, cores() // workers(lane)), 4) if lane == "long" else 1


def entry(job: Job) -> Entry:
    """Import the experiment's function."""
    function: Entry = job.paper.function(job.experiment.entry)
    return function


def execute(job: Job) -> Steps[Result]:
    """Run the job, with no cache."""
    function = entry(job)
    with nullcontext() if job.lane == "instant" else _isolated(job):
        start = time.perf_counter()
        outcome = yield from function(job.settings, job.upload)
        seconds = round(time.perf_counter() - start, 3)
    return job.result(outcome, seconds, any(map(_halved, job.needs.models)))


def _halved(model: hub.Model) -> bool:
    models = sys.modules.get("backend.core.models")  # there if the job loaded any
    return bool(models and models.dtype(model).itemsize == 2)


def run(job: Job) -> Steps[Result]:
    """Run the job, or take its result from the disk cache."""
    if found := cache.read(job):
        return found
    result = yield from execute(job)
    cache.write(job, result)
    return result


@contextmanager
def _isolated(job: Job) -> Iterator[None]:
    """Set the process-wide state that libraries read, and give the caller's back afterwards."""
    seed, count = job.settings.seed, threads(job.lane) if job.needs.parallel else 1
    with _one_at_a_time, ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002 - shap draws from NumPy's global generator
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            restore.callback(torch.set_default_dtype, torch.get_default_dtype())
            restore.enter_context(torch.random.fork_rng(range(torch.cuda.device_count())))
            restore.enter_context(torch.enable_grad())
            torch.set_num_threads(count)
            torch.set_default_dtype(torch.float32)
            torch.manual_seed(seed)
        restore.enter_context(threadpool_limits(count))
        yield
