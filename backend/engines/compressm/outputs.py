"""The metrics and tables of CompreSSM's experiments. The tab reads results through these types."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import (
    ClassifierTables,
    FileRow,
    FindingTables,
    MethodRow,
    RowWithMethod,
)


class CompressmErrorRow(TypedDict):
    """The error of keeping so many `states`, at the worst frequency, with its two bounds."""

    states: int
    error: float
    lower: float
    upper: float


class CompressmReduceMetrics(CompressmErrorRow):
    """The chosen reduction. `relative_error` is its error over the full system's largest gain."""

    full_states: int
    relative_error: float


class CompressmSigmaRow(TypedDict):
    """A Hankel singular value, by `rank` from 1. `kept` is None if random states are kept."""

    rank: int
    sigma: float
    kept: bool | None


class CompressmPoleRow(TypedDict):
    """A pole of the reduced system if `cut` is true, and otherwise of the full one."""

    real: float
    imaginary: float
    cut: bool


class CompressmImpulseRow(TypedDict):
    """One step of the impulse response from the first input to the first output."""

    step: int
    full: float
    cut: float


class CompressmSizeRow(TypedDict):
    """The impulse response (`echo`) with so many `states`, and a `tolerance` that keeps them."""

    states: int
    tolerance: float
    echo: list[float]


class CompressmReduceTables(TypedDict):
    """The tables of `compressm.reduce`. `files` holds the reduced system."""

    values: list[CompressmSigmaRow]
    poles: list[CompressmPoleRow]
    errors: list[CompressmErrorRow]
    echo: list[CompressmImpulseRow]
    ladder: list[CompressmSizeRow]
    files: list[FileRow]


class CompressmAccuracies(TypedDict):
    """The test accuracies of CompreSSM and, once they have one, of its baselines.

    `small` has the final size from the start, and `after` is `full` reduced once it is trained.
    """

    compressm: float
    small: NotRequired[float]
    full: NotRequired[float]
    after: NotRequired[float]


class CompressmTrainMetrics(CompressmAccuracies):
    """The latest accuracies, CompreSSM's present number of states, and the accuracy of guessing."""

    states: int
    chance: float


class CompressmCurveRow(RowWithMethod):
    """A model's size and test accuracy. An attempt to reduce has a row before and one after."""

    step: int
    states: int
    accuracy: float


class CompressmSpectrumRow(TypedDict):
    """The Hankel singular values of CompreSSM's layer at one step, largest first."""

    step: int
    sigma: list[float]


class CompressmTrainTables(ClassifierTables):
    """The tables of `compressm.train`."""

    curve: list[CompressmCurveRow]
    spectra: list[CompressmSpectrumRow]


class CompressmTimingMetrics(TypedDict, total=False):
    """The milliseconds of a training step, by the way of running the layer and its states."""

    stepwise_8: float
    convolution_8: float
    stepwise_16: float
    convolution_16: float
    stepwise_32: float
    convolution_32: float
    stepwise_64: float
    convolution_64: float
    stepwise_128: float
    convolution_128: float
    stepwise_256: float
    convolution_256: float


TimingMetric = Literal[
    "stepwise_8",
    "convolution_8",
    "stepwise_16",
    "convolution_16",
    "stepwise_32",
    "convolution_32",
    "stepwise_64",
    "convolution_64",
    "stepwise_128",
    "convolution_128",
    "stepwise_256",
    "convolution_256",
]


class CompressmTimeRow(RowWithMethod):
    """The median time of a training step. `method` is the way of running the layer."""

    states: int
    milliseconds: float


class CompressmElapsedRow(RowWithMethod):
    """The time that a training has taken up to a step, with its reductions, run step by step."""

    step: int
    states: int
    seconds: float


class CompressmTimingTables(TypedDict):
    """The tables of `compressm.timing`."""

    times: list[CompressmTimeRow]
    trainings: list[CompressmElapsedRow]


class CompressmClaimMetrics(CompressmAccuracies):
    """The means over seeds. `effect` is `compressm` minus `small`, and `states` the final size."""

    effect: float
    states: float


CompressmSeedAccuracies = TypedDict(
    "CompressmSeedAccuracies",
    {
        "CompreSSM": float,
        "Small from the start": float,
        "Full size": NotRequired[float],
        "Cut afterwards": NotRequired[float],
    },
)


class CompressmSeedRow(CompressmSeedAccuracies):
    """One seed's test accuracy under each method's name, and the final number of states."""

    states: int


class CompressmClaimTables(FindingTables):
    """The tables of `compressm.claim`. Only the first twenty seeds train the full model."""

    runs: list[CompressmSeedRow]
    best: list[MethodRow]  # the mean accuracy of each method's best three seeds
    seconds: list[MethodRow]  # the time of a training that is run step by step
    selective: list[MethodRow]  # accuracies with the selective layer


ReduceOutcome = Outcome[CompressmReduceMetrics, CompressmReduceTables]
ReduceResult = TypedResult[CompressmReduceMetrics, CompressmReduceTables]
TrainOutcome = Outcome[CompressmTrainMetrics, CompressmTrainTables]
TrainResult = TypedResult[CompressmTrainMetrics, CompressmTrainTables]
TimingOutcome = Outcome[CompressmTimingMetrics, CompressmTimingTables]
TimingResult = TypedResult[CompressmTimingMetrics, CompressmTimingTables]
ClaimOutcome = Outcome[CompressmClaimMetrics, CompressmClaimTables]
ClaimResult = TypedResult[CompressmClaimMetrics, CompressmClaimTables]
