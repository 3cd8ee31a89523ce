"""`compressm.timing`: time a step at each size, and then whole trainings, on this machine."""

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.engines.compressm import step_times
from backend.engines.compressm.findings import FULL, SHRUNK
from backend.engines.compressm.outputs import (
    CompressmTimingMetrics,
    CompressmTimingTables,
    TimingMetric,
    TimingOutcome,
)
from backend.engines.compressm.spec import CONVOLUTION, STEPWISE, CompressmTimingSettings

# Each number of states, with its two metrics.
SIZES: dict[int, tuple[TimingMetric, TimingMetric]] = {
    8: ("stepwise_8", "convolution_8"),
    16: ("stepwise_16", "convolution_16"),
    32: ("stepwise_32", "convolution_32"),
    64: ("stepwise_64", "convolution_64"),
    128: ("stepwise_128", "convolution_128"),
    256: ("stepwise_256", "convolution_256"),
}
SIZES_END, CURVE_POINTS = 0.3, 20


def run(settings: CompressmTimingSettings, upload: Upload | None) -> Steps[TimingOutcome]:
    """Time both ways of running the layer from the smallest size up, and then two trainings."""
    metrics, tables = CompressmTimingMetrics(), CompressmTimingTables(times=[], trainings=[])

    def outcome() -> TimingOutcome:
        return Outcome(metrics=metrics, tables=tables, data=[labelled.DIGITS])

    for done, (states, (stepwise_metric, convolution_metric)) in enumerate(SIZES.items(), 1):
        for name, metric in ((STEPWISE, stepwise_metric), (CONVOLUTION, convolution_metric)):
            taken = step_times.of_step(states, name == STEPWISE, settings.repeats, settings.seed)
            metrics[metric] = taken
            tables["times"].append({"method": name, "states": states, "milliseconds": taken})
        fraction = SIZES_END * done / len(SIZES)
        yield Progress(message=f"{states} states", fraction=fraction, partial=outcome())

    # The two take their steps in turn, so that a busy moment of the machine slows both alike.
    names, steps = (SHRUNK, FULL), settings.length
    trainings = [step_times.of_training(name, steps, settings.seed) for name in names]
    for step, latest in enumerate(zip(*trainings, strict=True), 1):
        if step % (steps // CURVE_POINTS) == 0:
            for name, (seconds, states) in zip(names, latest, strict=True):
                tables["trainings"].append(
                    {"method": name, "step": step, "states": states, "seconds": seconds}
                )
            fraction = SIZES_END + (1 - SIZES_END) * step / steps
            yield Progress(message=f"Step {step} of {steps}", fraction=fraction, partial=outcome())
    return outcome()
