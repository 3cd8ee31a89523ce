"""How long one of Granite's experts takes at each load, as timed on its real weights.

The claim check reads these measurements and times nothing itself, so that its result does not
depend on what else the machine is doing.
"""

import functools
import json

import numpy as np

from backend.engines.moe.method import Counts
from backend.engines.moe.spec import PAPER
from backend.engines.moe.timing import Microseconds

FILE = PAPER.assets / "expert-times.json"
HIGHEST_LOAD = 512


@functools.cache
def by_load() -> Microseconds:
    """The time for 0 tokens, for 1, and so on."""
    return np.array(json.loads(FILE.read_bytes())["microseconds"], dtype=np.float64)


def slowest_device(loads: Counts, devices: int) -> float:
    """The microseconds of each layer's slowest device, added up. `loads` is (layers, experts)."""
    measured = by_load()
    # Past the highest load that was timed, the time grows in proportion.
    times = measured[np.minimum(loads, HIGHEST_LOAD)] * np.maximum(loads / HIGHEST_LOAD, 1)
    return float(times.reshape(len(loads), devices, -1).sum(2).max(1).sum())
