"""The metrics and tables of Align-SAM's experiments. The tab reads results through these types.

A metric's prefix names an optimiser: `sgd`, `sam`, `double` (SAM at twice the radius) or `align`.
"""

from typing import NotRequired

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import ClassifierTables, FindingTables, MethodRow, RowWithMethod


class AlignSamLandscapeMetrics(TypedDict):
    """The columns of `ends` for each optimiser, and how far Align-SAM ends from SAM."""

    sgd_width: float
    sam_width: float
    double_width: float
    align_width: float
    sgd_train: float
    sam_train: float
    double_train: float
    align_train: float
    sgd_test: float
    sam_test: float
    double_test: float
    align_test: float
    align_from_sam: float


class AlignSamEndRow(RowWithMethod):
    """Where an optimiser ends: the valley's width, the training loss and the loss on new data."""

    width: float
    train: float
    test: float


class AlignSamStepRow(RowWithMethod):
    """One update on the landscape. Every vector has two entries.

    `place` is the weights before the update, `main` and `auxiliary` are the batches' gradients,
    `push` is the perturbation ε, and `used` is the gradient at the perturbed weights. Only
    Align-SAM has an auxiliary gradient.
    """

    step: int
    place: list[float]
    main: list[float]
    auxiliary: list[float] | None
    push: list[float]
    used: list[float]


class AlignSamValleyRow(TypedDict):
    """A point on the valley's floor, and the valley's width there."""

    x: float
    y: float
    width: float


class AlignSamLandscapeTables(TypedDict):
    """The tables of `align-sam.landscape`. `steps` holds every other update."""

    ends: list[AlignSamEndRow]
    steps: list[AlignSamStepRow]
    valley: list[AlignSamValleyRow]


class AlignSamTrainMetrics(TypedDict):
    """Each optimiser's latest row of `curve` and, after training, its top Hessian eigenvalue."""

    sgd_accuracy: float
    sgd_memorised: float | None
    sgd_agreement: float | None
    sam_accuracy: float
    sam_memorised: float | None
    sam_agreement: float | None
    double_accuracy: float
    double_memorised: float | None
    double_agreement: float | None
    align_accuracy: float
    align_memorised: float | None
    align_agreement: float | None
    sgd_sharpness: NotRequired[float | None]
    sam_sharpness: NotRequired[float | None]
    double_sharpness: NotRequired[float | None]
    align_sharpness: NotRequired[float | None]


class AlignSamCurveRow(RowWithMethod):
    """A network after some updates.

    `accuracy` is on the clean test rows. `memorised` is the share of wrong labels that it predicts,
    or None if no label is wrong. `agreement` is the mean cosine between a main and an auxiliary
    batch's gradients, or None if training diverged.
    """

    step: int
    accuracy: float
    memorised: float | None
    agreement: float | None


class AlignSamSliceRow(RowWithMethod):
    """The training loss at a distance from the trained weights, along the sharpest direction."""

    distance: float
    loss: float | None


class AlignSamTrainTables(ClassifierTables):
    """The tables of `align-sam.train`. `slices` is empty until training is over."""

    curve: list[AlignSamCurveRow]
    slices: list[AlignSamSliceRow]


class AlignSamClaimMetrics(TypedDict):
    """Mean test accuracies. `effect` is `align` minus the rival that was best in tuning.

    `sam` has the radius of Align-SAM at the paper's λ, and `clean` is SGD with no wrong label.
    """

    effect: float
    align: float
    sam: float
    sgd: float
    tuned_sam: float
    clean: float


# One seed's test accuracy under each method.
AlignSamRunRow = TypedDict(
    "AlignSamRunRow",
    {
        "Align-SAM": float,
        "SAM": float,
        "SGD": float,
        "SAM, its best radius": float,
        "SGD, clean labels": float,
    },
)


class AlignSamClaimTables(FindingTables):
    """The tables of `align-sam.claim`. `methods` and `runs` are under label noise."""

    runs: list[AlignSamRunRow]
    scarce: list[MethodRow]  # accuracies after training on few digits
    agreement: list[MethodRow]  # mean cosines between two batches' gradients


LandscapeOutcome = Outcome[AlignSamLandscapeMetrics, AlignSamLandscapeTables]
LandscapeResult = TypedResult[AlignSamLandscapeMetrics, AlignSamLandscapeTables]
TrainOutcome = Outcome[AlignSamTrainMetrics, AlignSamTrainTables]
TrainResult = TypedResult[AlignSamTrainMetrics, AlignSamTrainTables]
ClaimOutcome = Outcome[AlignSamClaimMetrics, AlignSamClaimTables]
ClaimResult = TypedResult[AlignSamClaimMetrics, AlignSamClaimTables]
