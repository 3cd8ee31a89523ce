"""What a smaller layer saves, which depends on how it is computed."""

import statistics
import time

from backend.core.contract.results import Outcome, Progress, Record, Steps
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.engines.compressm.spec import Timing
from backend.engines.compressm.training import Run

SIZES = (8, 16, 32, 64, 128, 256)
WAYS = {"stepwise": "Step by step", "convolution": "As a convolution"}


def _milliseconds(run: Run, stepwise: bool) -> float:
    start = time.perf_counter()
    run.step(stepwise=stepwise)
    return 1000 * (time.perf_counter() - start)


def run(settings: Timing, upload: Upload | None) -> Steps[Outcome]:
    """Time whole training steps, after one that is not counted."""
    rows: list[Record] = []
    metrics: dict[str, float | None] = {}
    for done, states in enumerate(SIZES, 1):
        timed = Run(labelled.digits(), states, 1e-3, settings.seed)
        for way, name in WAYS.items():
            times = [_milliseconds(timed, way == "stepwise") for _ in range(settings.repeats + 1)]
            metrics[f"{way}_{states}"] = median = statistics.median(times[1:])
            rows.append({"method": name, "states": states, "milliseconds": median})
        outcome = Outcome(metrics=metrics, tables={"times": rows}, data=[labelled.DIGITS])
        yield Progress(message=f"{states} states", fraction=done / len(SIZES), partial=outcome)
    return outcome
