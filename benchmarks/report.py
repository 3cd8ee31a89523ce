"""Timing a call, and one line per measured target."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def timed(work: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """What a call returns, and its seconds."""
    began = time.perf_counter()
    return work(*arguments), time.perf_counter() - began


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    """How long a call takes."""
    return timed(work, *arguments)[1]


def report(what: str, measured: float, target: float, unit: str) -> None:
    """Print a figure beside the most that it should be."""
    verdict = "met" if measured <= target else "MISSED"
    print(f"{what:<58} {measured:>8.2f} {unit:<3} target {target:g}  {verdict}", flush=True)
