"""Errors whose message is written for the person who caused or met them."""

from collections.abc import Sequence


class PaperplayError(Exception):
    """A failure that is shown as one message, never as a traceback."""


class InputError(PaperplayError, ValueError):
    """A setting, a typed text or a file cannot be used."""


class LimitError(InputError):
    """Input is past a limit that the operator can raise."""


class UnavailableError(PaperplayError):
    """A model or a data set is not on this machine and cannot be fetched."""


class StoppedError(PaperplayError):
    """The run was stopped before it finished."""


class SupersededError(StoppedError):
    """The same visitor asked for something newer."""


def quote(value: object, width: int = 60) -> str:
    """Quote a user's value for a message, shortened so that a huge one cannot flood it."""
    text = str(value)
    return repr(text if len(text) <= width else text[:width] + "…")


def listing(numbers: Sequence[int]) -> str:
    """List the first ten numbers, for a message."""
    return ", ".join(map(str, numbers[:10])) + (", …" if len(numbers) > 10 else "")
