"""The metrics and tables of RAPPO's experiments. The tab reads results through these types.

Accuracy is the share of held-out pairs that training moved towards their label, Δθ > Δref. In
`rappo.pairs` and `rappo.train`, the metrics named `dpo` are of the chosen loss with no dropping.
"""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import FileRow, FindingTables, RowWithMethod

Fate = Literal["dropped", "kept", "safe"]


class RappoLabelledPair(TypedDict):
    """A pair with the label that training saw, and whether we flipped that label."""

    prompt: str
    chosen: str
    rejected: str
    flipped: bool


class RappoScoredPair(RappoLabelledPair):
    """A pair with the reference model's margin Δref and its loss. The margin is in nats."""

    reference: float
    loss: float


class RappoPairRow(RappoScoredPair):
    """One training pair when training is over."""

    dropped: float  # the share of its batches from which RAPPO dropped it


class RappoBatchRow(RappoScoredPair):
    """One pair of a batch. An aligned pair is `safe`; an unaligned one is `kept` or `dropped`."""

    fate: Fate


class RappoDroppedPairRow(RappoLabelledPair):
    """One of the pairs that RAPPO dropped most."""

    dropped: int  # how many times


class RappoMethodRow(RowWithMethod):
    """A method's accuracy, and what it dropped in training. A share of no pairs is None."""

    accuracy: float
    aligned: float | None  # the accuracy on pairs with Δref > 0
    unaligned: float | None  # the accuracy on the other pairs
    dropped: int  # how many times any pair was dropped
    dropped_flipped: float | None  # the share of those drops that hit a flipped label


class RappoComparisonTables(TypedDict):
    """The tables that `rappo.pairs` and `rappo.train` share."""

    methods: list[RappoMethodRow]
    batch: list[RappoBatchRow]


class RappoPairsMetrics(TypedDict):
    """Each method's accuracy, and how RAPPO's drops met the flipped labels."""

    rappo: float
    dpo: float
    random: float
    no_gate: float
    flipped: float  # the share of training labels that were flipped
    dropped_flipped: float | None  # the share of RAPPO's drops that were flipped, if it made any


class RappoPairsTables(RappoComparisonTables):
    """The tables of `rappo.pairs`. `batch` is the step that the settings choose."""

    pairs: list[RappoPairRow]


class RappoTrainMetrics(TypedDict, total=False):
    """Each method's accuracy once it is tested, and at the end each model's mean sentiment."""

    rappo: float
    dpo: float
    random: float
    no_gate: float
    untrained_positive: float
    dpo_positive: float
    rappo_positive: float


class RappoLossRow(RowWithMethod):
    """A method's mean loss on one batch, before any pair is dropped."""

    step: int
    loss: float


class RappoSampleRow(RowWithMethod):
    """One sampled continuation, with a sentiment model's probability that it is positive."""

    prompt: str
    text: str
    positive: float
    surprisal: NotRequired[float]  # the untrained model's, in nats per token; old results lack it


class RappoTrainTables(RappoComparisonTables):
    """The tables of `rappo.train`. `batch` is the latest step; the optional tables come last."""

    curve: list[RappoLossRow]
    dropped: NotRequired[list[RappoDroppedPairRow]]
    samples: NotRequired[list[RappoSampleRow]]
    files: NotRequired[list[FileRow]]


class RappoClaimMetrics(TypedDict):
    """The headline's effect on sentiment, and two accuracies of the linear policy."""

    effect: float
    dpo: NotRequired[float]  # DPO's accuracy with no label flipped
    noisy_effect: NotRequired[float]  # RAPPO's accuracy minus DPO's, with the most labels flipped


class RappoEstimateRow(RowWithMethod):
    """A mean with its 95% interval, which counts the chance in both seeds and prompts."""

    value: float
    low: float | None
    high: float | None


class RappoNoiseRow(RappoEstimateRow):
    """The linear policy's result when a share `noise` of the training labels is flipped."""

    role: Literal["", "paper"]
    noise: float


class RappoLossGainRow(RappoEstimateRow):
    """The linear policy's accuracy with some dropping, minus that of its loss with none."""

    loss: str
    q: int
    random: bool  # whether the pairs were dropped at random, and not by the filter
    accuracy: float


class RappoWritingRow(RowWithMethod):
    """The means over all that one seed's model wrote, and its accuracy on those prompts' pairs."""

    seed: int
    positive: float
    log_odds: float
    surprisal: float  # the untrained model's, in nats per token
    repeats: float  # the share of tokens that stood earlier in the same continuation
    drift: float  # log π_θ − log π_ref of a continuation, in nats
    accuracy: float


class RappoClaimTables(FindingTables):
    """The tables of `rappo.claim`. `noise` holds accuracies, and `gains` RAPPO's minus DPO's."""

    writing: list[RappoWritingRow]
    samples: list[RappoSampleRow]
    losses: list[RappoLossGainRow]
    noise: list[RappoNoiseRow]
    gains: list[RappoNoiseRow]


ComparisonResult = TypedResult[object, RappoComparisonTables]
PairsOutcome = Outcome[RappoPairsMetrics, RappoPairsTables]
PairsResult = TypedResult[RappoPairsMetrics, RappoPairsTables]
TrainOutcome = Outcome[RappoTrainMetrics, RappoTrainTables]
TrainResult = TypedResult[RappoTrainMetrics, RappoTrainTables]
ClaimOutcome = Outcome[RappoClaimMetrics, RappoClaimTables]
ClaimResult = TypedResult[RappoClaimMetrics, RappoClaimTables]
