"""Runs a job in this process, so that it gives the same result wherever it is called from."""

import random
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from importlib import import_module

import numpy as np

from backend.core import memory
from backend.core.contract.errors import UnavailableError
from backend.core.contract.paper import Entry
from backend.core.contract.results import Result, Steps
from backend.core.models import shortage
from backend.core.runtime import cache
from backend.core.runtime.jobs import Job

# These import torch, which the server must not.
MODEL_LOADER, DEVICES = "backend.core.models.loading", "backend.core.models.devices"
_one_at_a_time = threading.Lock()


def entry(job: Job) -> Entry:
    """Import the experiment's function."""
    function: Entry = job.paper.function(f"{job.module}:run")
    return function


def execute(job: Job) -> Steps[Result]:
    """Run the job, with no cache."""
    try:
        with memory.reserve():
            function = entry(job)
            with nullcontext() if job.lane == "instant" else _isolated(job):
                start = time.perf_counter()
                outcome = yield from function(job.settings, job.upload)
                seconds = round(time.perf_counter() - start, 3)
    except Exception as error:
        if not memory.ran_out(error):
            raise
        traceback.clear_frames(error.__traceback__)  # they hold the run's tensors
        if job.lane != "instant" and (loading := sys.modules.get(MODEL_LOADER)):
            loading.unload_all()
        raise UnavailableError(shortage.message(error, job.settings, job.upload)) from error
    return job.result(outcome, seconds, _ran_in_bfloat16(job))


def _ran_in_bfloat16(job: Job) -> bool:
    # Looked up and not imported, since it imports torch. A job that loaded a model has imported it.
    if (loading := sys.modules.get(MODEL_LOADER)) is None:
        return False
    return any(loading.dtype(model).itemsize == 2 for model in job.needs.models)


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
    # Instant jobs do not come here, and so run in a browser, which has neither of these.
    from threadpoolctl import threadpool_limits

    from backend.core.runtime import machine

    seed, count = job.settings.seed, machine.threads(job.lane) if job.needs.parallel else 1
    with _one_at_a_time, ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002 - shap draws from NumPy's global generator
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            restore.callback(torch.set_default_dtype, torch.get_default_dtype())
            restore.enter_context(import_module(DEVICES).confined(seed))
            restore.enter_context(torch.enable_grad())
            torch.set_num_threads(count)
            torch.set_default_dtype(torch.float32)
        restore.enter_context(threadpool_limits(count))
        yield
