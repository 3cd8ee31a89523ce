"""Timing a call, and one line per measured target."""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
LEDGER = "BENCHMARK_LEDGER"  # names the file in which every process notes its lines


def timed(work: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """What a call returns, and its seconds."""
    began = time.perf_counter()
    return work(*arguments), time.perf_counter() - began


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    """How long a call takes."""
    return timed(work, *arguments)[1]


def _note(what: str, measured: float, unit: str, target: str, met: bool, factor: float) -> None:
    line = f"{what:<66} {measured:>8.3f} {unit:<3} target {target}  {'met' if met else 'MISSED'}"
    print(line, flush=True)
    if ledger := os.environ.get(LEDGER):
        with Path(ledger).open("a", encoding="utf-8") as file:
            file.write(f"{0 if met else factor}\t{line}\n")


def report(what: str, measured: float, target: float, unit: str) -> None:
    """Print a figure beside the most that it should be."""
    factor = measured / target if target else math.inf
    _note(what, measured, unit, f"<= {target:.3g}", measured <= target, factor)


def at_least(what: str, measured: float, target: float, unit: str = "") -> None:
    """Print a figure beside the least that it should be."""
    factor = target / measured if measured > 0 else math.inf
    _note(what, measured, unit, f">= {target:.3g}", measured >= target, factor)


def summary(ledger: str) -> str:
    """How many targets were met, and the others with the worst first."""
    rows = [line.split("\t") for line in ledger.splitlines()]
    missed = sorted(((float(by), line) for by, line in rows if float(by)), reverse=True)
    head = f"{len(rows) - len(missed)} of {len(rows)} targets are met."
    return "\n".join([head, *(f"{line} by {by:.2f} x" for by, line in missed)])
