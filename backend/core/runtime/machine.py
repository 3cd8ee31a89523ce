"""This machine's cores and memory, and how the lanes share them.

A container sees its host's cores and memory. Its own share is in its control groups, and on a
Hugging Face Space also in the variables `CPU_CORES` and `MEMORY`.
"""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Literal

import psutil
from pydantic import ByteSize, TypeAdapter

from backend.core.contract import config
from backend.core.contract.paper import Lane

# A server moves runs of minutes out of the long lane, to a worker that gives way to all others.
ServerLane = Literal[Lane, "background"]
MEMBERSHIPS, CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
MOST_CORES = 16
MODEL_SHARE = 0.2  # of the memory, for the models that one worker keeps loaded


def _group_numbers(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in some files of each control group around this process, where they are set."""
    with suppress(OSError):
        for line in MEMBERSHIPS.read_text("utf-8").splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers and controller not in controllers.split(","):
                continue
            # Version 1 has a folder for each controller, and version 2 names none.
            root, own = CONTROL_GROUPS / (controllers and controller), PurePosixPath(name[1:])
            for group in (own, *own.parents):
                with suppress(OSError, ValueError):  # no limit is written as "max"
                    text = " ".join((root / group / file).read_text("utf-8") for file in files)
                    yield [int(word) for word in text.split()]


def _core_limits() -> Iterator[float]:
    process = psutil.Process()
    yield len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        yield from (quota / period for quota, period in _group_numbers("cpu", *files))
    with suppress(KeyError, ValueError):
        yield float(os.environ["CPU_CORES"])


def _memory_limits() -> Iterator[int]:
    yield psutil.virtual_memory().total
    for file in ("memory.max", "memory.limit_in_bytes"):
        yield from (limit for [limit] in _group_numbers("memory", file))
    with suppress(KeyError, ValueError):
        size = os.environ["MEMORY"].strip()  # a Space writes 16 GiB as "16Gi"
        if not size.isdecimal() or int(size) > 1e8:  # a small bare number has an unknown unit
            yield TypeAdapter(ByteSize).validate_python(size.removesuffix("B") + "B")


def cores() -> int:
    """The cores that this process may use, up to 16."""
    return math.ceil(min(MOST_CORES, *(limit for limit in _core_limits() if limit > 0)))


def memory_mb() -> float:
    """The memory that Paperplay's processes may use between them."""
    return min(limit for limit in _memory_limits() if limit > 0) / 1e6


def resident_mb(processes: Iterable[int]) -> float:
    """The memory that the processes with these ids hold, with their children."""
    held = {}
    for number in processes:
        with suppress(psutil.Error):
            parent = psutil.Process(number)
            for process in (parent, *parent.children(recursive=True)):
                with suppress(psutil.Error):
                    held[process.pid] = process.memory_info().rss
    return float(sum(held.values()) / 1e6)


def free_mb() -> float:
    """The memory that this process and its workers could still take."""
    unused = memory_mb() - resident_mb([os.getpid()])
    return float(min(psutil.virtual_memory().available / 1e6, unused))


def model_budget_mb() -> int:
    """How many megabytes of models one worker keeps loaded: the operator's figure, or a share."""
    if config.MODEL_MB.is_set:
        return config.MODEL_MB.value
    return min(config.MODEL_MB.default, math.ceil(MODEL_SHARE * memory_mb()))


def workers(lane: ServerLane) -> int:
    """How many workers a lane has. Each holds its own models, so memory bounds them too."""
    if lane == "instant":  # at least two, so that one large file does not hold up every slider
        return max(2, min(cores() // 2, int(memory_mb() // 2000), 6))
    if lane == "background":
        return math.ceil(workers("long") / 2)
    if lane == "long" and (asked := config.long_workers()):
        return asked
    return max(1, min(cores() // (2 if lane == "quick" else 4), int(memory_mb() // 8000), 4))


def threads(lane: ServerLane) -> int:
    """Threads per job. Sums round differently with another count, so it is fixed by the lane."""
    return 1 if lane in ("instant", "quick") else min(max(1, cores() // workers("long")), 4)


def use_one_core() -> None:
    """Keep this process to one thread, as one of several that fill the machine."""
    os.environ["CPU_CORES"] = "1"
