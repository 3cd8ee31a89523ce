"""`compressm.timing`: time a training step at each size, step by step and as a convolution."""

import statistics
import time

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.engines.compressm.outputs import (
    CompressmTimeRow,
    CompressmTimingMetrics,
    TimingMetric,
    TimingOutcome,
)
from backend.engines.compressm.spec import CONVOLUTION, STEPWISE, CompressmTimingSettings
from backend.engines.compressm.trainer import LruTrainer

# Each number of states, with its two metrics.
SIZES: dict[int, tuple[TimingMetric, TimingMetric]] = {
    8: ("stepwise_8", "convolution_8"),
    16: ("stepwise_16", "convolution_16"),
    32: ("stepwise_32", "convolution_32"),
    64: ("stepwise_64", "convolution_64"),
    128: ("stepwise_128", "convolution_128"),
    256: ("stepwise_256", "convolution_256"),
}


def _median_milliseconds(trainer: LruTrainer, repeats: int, stepwise: bool) -> float:
    """Time whole training steps, after one warm-up step that is not counted."""
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        trainer.step(stepwise=stepwise)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def run(settings: CompressmTimingSettings, upload: Upload | None) -> Steps[TimingOutcome]:
    """Time both ways of running the layer, from the smallest size up."""
    rows: list[CompressmTimeRow] = []
    metrics: CompressmTimingMetrics = {}
    for done, (states, (stepwise_metric, convolution_metric)) in enumerate(SIZES.items(), 1):
        trainer = LruTrainer(labelled.digits(), states, 1e-3, settings.seed)
        for name, metric in ((STEPWISE, stepwise_metric), (CONVOLUTION, convolution_metric)):
            milliseconds = _median_milliseconds(trainer, settings.repeats, name == STEPWISE)
            metrics[metric] = milliseconds
            rows.append({"method": name, "states": states, "milliseconds": milliseconds})
        outcome: TimingOutcome = Outcome(
            metrics=metrics, tables={"times": rows}, data=[labelled.DIGITS]
        )
        yield Progress(message=f"{states} states", fraction=done / len(SIZES), partial=outcome)
    return outcome
