"""Reporting progress on a blocking library call, such as a download."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from backend.core.contract.results import Progress, Steps

T = TypeVar("T")


def run(work: Callable[[], T], report: Callable[[], Progress]) -> Steps[T]:
    """Call `work` in a thread, yielding `report()` twice a second. Return or raise as it does.

    The thread is a daemon, unlike an executor's, so Ctrl-C does not wait for a download to end.
    """
    future: Future[T] = Future()

    def perform() -> None:
        try:
            future.set_result(work())
        except Exception as error:  # raised again below, in the caller's thread
            future.set_exception(error)

    threading.Thread(target=perform, daemon=True).start()
    yield report()
    while not future.done():
        wait([future], timeout=0.5)
        yield report()
    return future.result()
