"""Giving freed memory back to the system."""

import ctypes
import sys
from contextlib import suppress


def trim() -> None:
    """Release the pages that glibc holds on to after they are freed."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # musl has no malloc_trim
            ctypes.CDLL(None).malloc_trim(0)
