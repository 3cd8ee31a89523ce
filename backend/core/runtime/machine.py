"""How this machine's cores and memory are shared among the lanes."""

import psutil

from backend.core.contract.paper import Lane


def cores() -> int:
    """The cores that this process may use, up to 16."""
    process = psutil.Process()
    usable = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else None
    return min(usable or psutil.cpu_count() or 1, 16)


def workers(lane: Lane) -> int:
    """How many workers a lane has. Each holds its own models, so memory bounds them too."""
    by_memory = int(psutil.virtual_memory().total // 8e9)
    return max(1, min(cores() // 4, by_memory, 2 if lane == "quick" else 4))


def threads(lane: Lane) -> int:
    """Threads per job. Sums round differently with another count, so it is fixed by the lane."""
    return min(max(1, cores() // workers(lane)), 4) if lane == "long" else 1
