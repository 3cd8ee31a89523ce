"""The metrics and tables of ConCM's experiments. The tab reads results through these types.

`base` is the test accuracy on the base classes, `novel` that on all classes added so far, and
`harmonic` the harmonic mean of the two.
"""

from typing import NotRequired

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import FileRow, FindingTables, MethodRow, RowWithMethod


class ConcmAccuracies(TypedDict, total=False):
    """For each method that has run: its mean `harmonic` over stages, and its last accuracies."""

    concm_harmonic: float
    concm_base: float
    concm_novel: float
    fixed_harmonic: float
    fixed_base: float
    fixed_novel: float
    matched_harmonic: float
    matched_base: float
    matched_novel: float
    calibrated_harmonic: float
    calibrated_base: float
    calibrated_novel: float
    plain_harmonic: float
    plain_base: float
    plain_novel: float


class ConcmStageRow(RowWithMethod):
    """A method's accuracies after one stage. Stage 0 has only base classes."""

    stage: int
    base: float
    novel: float | None
    harmonic: float | None


class ConcmCompareTables(TypedDict):
    """The tables of `concm.compare`."""

    stages: list[ConcmStageRow]


class ConcmStagesMetrics(ConcmAccuracies):
    """The metrics of `concm.stages`, which leaves out the two halves of ConCM."""

    # 1 − the cosine of a new class's prototype and its true mean, with calibration and without.
    calibrated_error: float
    plain_error: float
    # The cosine of a new class and its target before its stage's training, matched and fixed.
    concm_start: float
    fixed_start: float


class ConcmFrameRow(ConcmStageRow):
    """One frame of the animation: a method's state before a stage's training or after an epoch."""

    match: list[float]  # for each class so far, the cosine of its target and its projected mean
    newest: float  # the mean of `match` over the classes that came last


class ConcmClassRow(TypedDict):
    """One class of creatures, and whether it is added after the base stage."""

    name: str
    new: bool
    picture: str  # a data URL


class ConcmStagesTables(ConcmCompareTables):
    """The tables of `concm.stages`."""

    frames: list[ConcmFrameRow]
    classes: list[ConcmClassRow]


class ConcmTeachMetrics(TypedDict, total=False):
    """At the end: how many classes were added, and of how many ConCM named the test photo."""

    classes: int
    right: int


class ConcmGuessRow(TypedDict):
    """One of a method's nearest classes for a test photo. The nearest comes first."""

    photo: int  # the index of the added class whose photo it is
    method: str
    guess: str
    cosine: float
    right: bool


# One photo as a data URL. `tried` marks a class's test photo, which is not trained on. A user's
# photo has the name of its `file`.
ConcmPhotoRow = TypedDict(
    "ConcmPhotoRow", {"class": str, "picture": str, "tried": bool, "file": NotRequired[str]}
)


class ConcmSeparateRow(TypedDict):
    """A photo that is only classified. It has no label, so no guess is right or wrong."""

    file: str
    picture: str  # a data URL


class ConcmClassifiedRow(TypedDict):
    """One of a method's nearest classes for a separate photo. The nearest comes first."""

    photo: int  # its index among the separate photos
    method: str
    guess: str
    cosine: float
    taught: bool  # whether the guess is one of the added classes


class ConcmPartRow(TypedDict):
    """The calibrator's attention to one part. In the first row, it is to the class's own photos."""

    part: str
    weight: float


class ConcmTeachTables(TypedDict):
    """The tables of `concm.teach`. Its partial result has only the photos."""

    guesses: list[ConcmGuessRow]
    photos: list[ConcmPhotoRow]
    separate: NotRequired[list[ConcmSeparateRow]]
    classified: NotRequired[list[ConcmClassifiedRow]]
    parts: NotRequired[list[ConcmPartRow]]
    files: NotRequired[list[FileRow]]


class ConcmClaimMetrics(ConcmAccuracies):
    """Means over the seeds."""

    effect: float  # ConCM's harmonic accuracy minus the fixed structure's


class ConcmClaimTables(FindingTables):
    """The tables of `concm.claim`. `runs` has a row for each seed."""

    runs: list[ConcmAccuracies]
    means: list[MethodRow]  # 1 − the cosine of each estimate of a new class's mean with the truth
    resnet: list[MethodRow]  # `methods` again with ResNet-50's features, in a full run


StagesOutcome = Outcome[ConcmStagesMetrics, ConcmStagesTables]
StagesResult = TypedResult[ConcmStagesMetrics, ConcmStagesTables]
CompareOutcome = Outcome[ConcmAccuracies, ConcmCompareTables]
CompareResult = TypedResult[ConcmAccuracies, ConcmCompareTables]
TeachOutcome = Outcome[ConcmTeachMetrics, ConcmTeachTables]
TeachResult = TypedResult[ConcmTeachMetrics, ConcmTeachTables]
ClaimOutcome = Outcome[ConcmClaimMetrics, ConcmClaimTables]
ClaimResult = TypedResult[ConcmClaimMetrics, ConcmClaimTables]
