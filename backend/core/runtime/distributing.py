"""Jobs through any `concurrent.futures.Executor`, such as that of a Dask cluster."""

from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from backend.core.contract.errors import InputError, PaperplayError, UnavailableError, quote
from backend.core.runtime.jobs import Job

Key = TypeVar("Key")
T = TypeVar("T")
MOST_SUBMITTED = 256  # at one time, since each message holds the whole input file
CONNECT_SECONDS = 10


def each(
    work: Callable[[Mapping[str, Any]], T], jobs: Mapping[Key, Job], executor: Executor | None
) -> Generator[tuple[Key, T | Exception], None, None]:
    """Yield what `work` makes of each job's message, or what it raised, as each one ends.

    With no executor they run here, in order. Closing this cancels those that have not started.
    """
    if not isinstance(executor, Executor | None):
        raise InputError(
            "executor must be a concurrent.futures.Executor. A Dask client has one: "
            "client.get_executor()."
        )
    waiting = list(jobs)[::-1]
    submitted: dict[Future[T], Key] = {}
    try:
        while waiting or submitted:
            if waiting and len(submitted) < MOST_SUBMITTED:
                key = waiting.pop()
                try:
                    if executor:
                        submitted[executor.submit(work, jobs[key].to_message())] = key
                        continue
                    answer: T | Exception = work(jobs[key].to_message())
                except Exception as error:
                    answer = error
            else:
                future = next(iter(wait(submitted, return_when=FIRST_COMPLETED).done))
                key = submitted.pop(future)
                try:
                    answer = future.result()
                except Exception as error:
                    answer = error
            yield key, answer
    finally:
        for future in submitted:
            future.cancel()


def message(error: Exception) -> str:
    """Why a job failed, in one line."""
    said = " ".join(str(error).split())
    return said if isinstance(error, PaperplayError) else f"{type(error).__name__}: {said}"


@contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
    """The executor of the Dask cluster whose scheduler is at an address, or None without one."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise UnavailableError(
            'A scheduler needs Dask. Install the extra: pip install "paperplay[cluster]".'
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UnavailableError(
            f"No Dask scheduler answers at {quote(address)} ({message(error)})."
        ) from None
    with client:
        yield client.get_executor(pure=False)
