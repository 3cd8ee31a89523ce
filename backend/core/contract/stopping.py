"""Lets Stop reach code that cannot yield, such as the layers of one long forward pass."""

import threading

from backend.core.contract.errors import StoppedError

requested = threading.Event()  # only a worker sets it, and a worker runs one job at a time


def check() -> None:
    """Raise if the running job was told to stop."""
    if requested.is_set():
        raise StoppedError("Stopped.")
