"""The results of many jobs, computed on as many of this machine's cores as is worth it."""

import multiprocessing
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, nullcontext

from tqdm import tqdm

from backend.core import recorded
from backend.core.contract.results import Result
from backend.core.runtime import cache, distributing, machine, sweeping
from backend.core.runtime.jobs import Job

WORTH_WORKERS_SECONDS = 20
MOST_WORKERS, WORKER_MB = 4, 4000


def results(jobs: Iterable[Job], label: str) -> dict[Job, Result | str]:
    """Each job's result, or why it failed. A recorded or cached result is not made again."""
    known = {job: recorded.matching(job) or cache.read(job) for job in dict.fromkeys(jobs)}
    found: dict[Job, Result | str] = {job: result for job, result in known.items() if result}
    # Runs of one experiment stay together, so that no worker loads a model twice.
    waiting = sorted((job for job in known if job not in found), key=lambda j: j.experiment.name)
    workers = min(machine.cores(), int(machine.memory_mb() // WORKER_MB), MOST_WORKERS)
    alone = workers < 2 or sum(job.needs.seconds for job in waiting) < WORTH_WORKERS_SECONDS
    spawn = multiprocessing.get_context("spawn")
    with (
        nullcontext()
        if alone
        else ProcessPoolExecutor(workers, spawn, machine.use_one_core) as pool,
        closing(distributing.each(sweeping.compute, {j: j for j in waiting}, pool)) as answers,
    ):
        for job, answer in tqdm(answers, label, len(waiting), unit="run", disable=not waiting):
            if isinstance(answer, Exception):
                found[job] = distributing.message(answer)
            else:
                found[job] = result = Result.from_json(answer)
                cache.write(job, result)  # a worker does not know which texts are published
    return found
