"""The metrics and tables of HaDola's experiments. The tab reads results through these types.

Accuracy is HU-accuracy on the test set. KL is the mean KL(people ‖ model) there, in nats. A label
is right if it is the annotators' majority answer.
"""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import FileRow, FindingTables, RowWithMethod
from backend.engines.hadola.findings import (
    ALL,
    COMMONEST,
    HADOLA,
    NO_TERMS,
    NO_TRIGGER,
    NO_WINDOW,
    PLAIN,
    SEED,
    SFT,
    SFT_ON_ALL,
)

Fate = Literal["kept", "outside", "triggered"]
"""A drawn item is trained on, lies outside the window, or is stopped by the error trigger."""


class HadolaMethodMetrics(TypedDict, total=False):
    """The final accuracy and KL of each method that has been run. See `METRIC_NAMES`."""

    hadola_accuracy: float
    hadola_kl: float
    plain_accuracy: float
    plain_kl: float
    seed_accuracy: float
    seed_kl: float
    no_window_accuracy: float
    no_window_kl: float
    no_trigger_accuracy: float
    no_trigger_kl: float
    no_terms_accuracy: float
    no_terms_kl: float
    all_accuracy: float
    all_kl: float
    commonest_accuracy: float
    commonest_kl: float
    sft_accuracy: float
    sft_kl: float
    sft_all_accuracy: float
    sft_all_kl: float


AccuracyMetric = Literal[
    "hadola_accuracy",
    "plain_accuracy",
    "seed_accuracy",
    "no_window_accuracy",
    "no_trigger_accuracy",
    "no_terms_accuracy",
    "all_accuracy",
    "commonest_accuracy",
    "sft_accuracy",
    "sft_all_accuracy",
]
KlMetric = Literal[
    "hadola_kl",
    "plain_kl",
    "seed_kl",
    "no_window_kl",
    "no_trigger_kl",
    "no_terms_kl",
    "all_kl",
    "commonest_kl",
    "sft_kl",
    "sft_all_kl",
]
METRIC_NAMES: dict[str, tuple[AccuracyMetric, KlMetric]] = {
    HADOLA: ("hadola_accuracy", "hadola_kl"),
    PLAIN: ("plain_accuracy", "plain_kl"),
    SEED: ("seed_accuracy", "seed_kl"),
    SFT: ("sft_accuracy", "sft_kl"),
    NO_WINDOW: ("no_window_accuracy", "no_window_kl"),
    NO_TRIGGER: ("no_trigger_accuracy", "no_trigger_kl"),
    NO_TERMS: ("no_terms_accuracy", "no_terms_kl"),
    ALL: ("all_accuracy", "all_kl"),
    SFT_ON_ALL: ("sft_all_accuracy", "sft_all_kl"),
    COMMONEST: ("commonest_accuracy", "commonest_kl"),
}


class HadolaRunMetrics(HadolaMethodMetrics):
    """The methods' scores, and what HaDola's gates did over all rounds.

    `kept` is the share of drawn items that were trained on. `kept_right` and `dropped_right` are
    the shares of right labels among the kept and the dropped items, or None if there are none.
    """

    kept: float
    kept_right: float | None
    dropped_right: float | None


class HadolaFunnelMetrics(HadolaRunMetrics):
    """The metrics of `hadola.funnel`. `round` is the round that the table `drawn` shows."""

    round: int


class HadolaTestScores(TypedDict):
    """A model's accuracy and KL on the test set."""

    accuracy: float
    kl: float


class HadolaCurveRow(RowWithMethod, HadolaTestScores):
    """A method's scores after a round. Round 0 is its first fit, before any self-annotation."""

    round: int


class HadolaRoundRow(TypedDict):
    """The number of one round's items that met each fate.

    `kept_low`, `kept_medium` and `kept_high` count the kept items by tier of human uncertainty.
    """

    round: int
    drawn: int
    outside: int
    triggered: int
    kept_wrong: int
    kept_right: int
    dropped_right: int
    kept_low: int
    kept_medium: int
    kept_high: int


class HadolaDrawnRow(TypedDict):
    """One digit of the shown round, with the model's `label` and its `confidence` in that label.

    `score` is the KL that the window tests. `cosine` and `trace` are the trigger's signals s_g and
    s_tr; without the trigger there is no `trace`.
    """

    pixels: list[int]
    label: int
    majority: int
    tier: str
    fate: Fate
    confidence: float
    score: float
    cosine: float
    trace: NotRequired[float]


class HadolaLimitsRow(TypedDict):
    """The shown round's window, from `low` to `high`, and the trigger's thresholds if it is on."""

    low: float
    high: float
    cosine: NotRequired[float]
    trace: NotRequired[float]


class HadolaCalibrationRow(RowWithMethod):
    """A bin of test items: the `model`'s mean confidence, and the weight of its answers in H."""

    model: float
    people: float


class HadolaItemRow(TypedDict, total=False):
    """The item that is asked about: a digit's `pixels`, a `picture` as a data URL, or a `text`.

    Only an item of the test set has a `tier` of human uncertainty.
    """

    pixels: list[int]
    picture: str
    text: str
    tier: str


class HadolaOpinionRow(RowWithMethod):
    """The probability that a model, or the annotators, give to one answer for that item."""

    answer: str
    share: float


class HadolaRunTables(TypedDict):
    """The tables that `hadola.funnel` and `hadola.train` share.

    `hadola.train` adds `item` and `opinions` when training is over, and only it has `files`.
    """

    funnel: list[HadolaRoundRow]
    curve: list[HadolaCurveRow]
    calibration: list[HadolaCalibrationRow]
    item: NotRequired[list[HadolaItemRow]]
    opinions: NotRequired[list[HadolaOpinionRow]]
    files: NotRequired[list[FileRow]]


class HadolaFunnelTables(HadolaRunTables):
    """The tables of `hadola.funnel`. `limits` has one row; a saved result may lack that table."""

    drawn: list[HadolaDrawnRow]
    limits: NotRequired[list[HadolaLimitsRow]]


class HadolaEstimateRow(RowWithMethod):
    """A method's score, with its 95% interval if there is more than one run."""

    value: float
    low: float | None
    high: float | None


class HadolaTrainTables(HadolaRunTables):
    """The tables of `hadola.train`. `digit` repeats `item` if that is a digit, or else is empty.

    `thirds` has the accuracy after training on items of which people were more or less sure.
    """

    thirds: NotRequired[list[HadolaEstimateRow]]
    digit: NotRequired[list[HadolaItemRow]]


class HadolaClaimMetrics(HadolaMethodMetrics):
    """The means over seeds. `effect` is HaDola's accuracy minus its rival's, at equal labels."""

    effect: float


class HadolaClaimTables(FindingTables):
    """The tables of `hadola.claim`. `runs` has a row for each seed.

    `thirds` has accuracies. In `kl`, the two self-training methods were tuned for accuracy, and the
    others for KL. `calibration` is of the first seed's models that were tuned for accuracy.
    """

    runs: list[HadolaMethodMetrics]
    thirds: list[HadolaEstimateRow]
    kl: list[HadolaEstimateRow]
    calibration: list[HadolaCalibrationRow]


RunResult = TypedResult[HadolaRunMetrics, HadolaRunTables]
FunnelOutcome = Outcome[HadolaFunnelMetrics, HadolaFunnelTables]
FunnelResult = TypedResult[HadolaFunnelMetrics, HadolaFunnelTables]
TrainOutcome = Outcome[HadolaRunMetrics, HadolaTrainTables]
TrainResult = TypedResult[HadolaRunMetrics, HadolaTrainTables]
ClaimOutcome = Outcome[HadolaClaimMetrics, HadolaClaimTables]
ClaimResult = TypedResult[HadolaClaimMetrics, HadolaClaimTables]
