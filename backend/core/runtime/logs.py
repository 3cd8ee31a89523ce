"""Keeps users' text out of a server's log.

Warnings, log records and exceptions of the libraries may quote a column's name or a whole text, so
only their kind and their place in the code are written.
"""

import logging
import sys
import traceback
import warnings
from typing import Any


def fault(error: BaseException | None = None) -> None:
    """Log where an exception came from: this one, or the one being handled."""
    if error := error or sys.exception():
        print("".join(traceback.format_tb(error.__traceback__)), type(error), file=sys.stderr)


def _warning(_: Any, category: type[Warning], filename: str, lineno: int, *__: Any) -> None:
    print(f"{filename}:{lineno}: {category.__name__}", file=sys.stderr)


def _record(*args: Any, **kwargs: Any) -> logging.LogRecord:
    record = logging.LogRecord(*args, **kwargs)
    place = f"{record.name} logged at {record.filename}:{record.lineno}"
    if record.exc_info and (error := record.exc_info[1]):
        place += f"\n{''.join(traceback.format_tb(error.__traceback__))} {type(error)}"
    record.msg, record.args, record.exc_info = place, (), None
    return record


def keep_private() -> None:
    """Strip the text from all later warnings and log records of this process."""
    warnings.showwarning = _warning  # type: ignore[assignment]
    logging.setLogRecordFactory(_record)


def unexpected(error: BaseException) -> str:
    """Log a fault in Paperplay, and return what to tell the user."""
    fault(error)
    if isinstance(error, MemoryError):
        return "The run ran out of memory. Try smaller settings or a smaller file."
    return (
        f"The run failed with an unexpected {type(error).__name__}. This is a fault in Paperplay, "
        "not in your input; `paperplay run` with the same settings shows the details."
    )
