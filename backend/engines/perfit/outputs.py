"""The metrics and tables of PerFit's experiments. The tab reads results through these types.

A shift is how a user's history in the prompt moves the hidden state, and is measured in that
state's own units. The control is the shift that random text of the same length makes.
"""

from typing import Literal, NotRequired, Required

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import AnswerTables, FindingTables, RowWithMethod

# The edits with which a reader's headlines are sorted: the collective edit alone, or with the
# reader's own edit or another reader's on top.
EditChoice = Literal["collective", "own", "borrowed"]


class PerfitShiftsMetrics(TypedDict):
    """The sizes of the shifts, and how many directions explain 80%, 90% and 95% of them."""

    collective: float  # the length of the mean shift
    personal: float  # the mean distance of a user's shift from the mean shift
    control_collective: float
    control_cosine: float  # between the mean shift and the control's
    rank_80: int
    control_rank_80: int
    rank_90: int
    control_rank_90: int
    rank_95: int
    control_rank_95: int


class PerfitShiftRow(TypedDict):
    """One user's shift and control, along the mean shift and across it."""

    user: str
    along: float
    across: float
    control_along: float
    control_across: float
    habit: NotRequired[str]  # in `perfit.shifts`: the action that the reader takes most
    quirks: NotRequired[list[str]]  # in `perfit.shifts`: where the reader differs from most


class PerfitSpectrumRow(TypedDict):
    """The share of the shifts that the first `rank` directions explain.

    The two `personal` columns have the mean shift taken away, and the others do if `centred` is
    set. Every run gives all columns, but the recorded results lack the `personal` ones.
    """

    rank: int
    history: float
    control: float
    personal: NotRequired[float]
    control_personal: NotRequired[float]


class PerfitCoordinatesRow(TypedDict):
    """The first coordinates of one user's shift."""

    user: str
    shift: list[float]


class PerfitShiftsTables(TypedDict):
    """The tables of `perfit.shifts`."""

    shifts: list[PerfitShiftRow]
    spectrum: list[PerfitSpectrumRow]
    numbers: list[PerfitCoordinatesRow]


class PerfitSwapMetrics(TypedDict):
    """The accuracy on the reader's held-out headlines under each `EditChoice`."""

    collective: float
    own: float
    borrowed: float


class PerfitHeadlineRow(TypedDict):
    """One held-out headline, the action that the reader wants, and that of each `EditChoice`."""

    topic: str
    headline: str
    wanted: str
    collective: str
    own: str
    borrowed: str


class PerfitProbabilityRow(TypedDict):
    """One action's probability for the visitor's headline, under each `EditChoice`."""

    label: str
    collective: float
    own: float
    borrowed: float


class PerfitSwapTables(TypedDict):
    """The tables of `perfit.swap`."""

    headlines: list[PerfitHeadlineRow]
    chances: list[PerfitProbabilityRow]


class PerfitComparisonMetrics(TypedDict, total=False):
    """Each method's mean accuracy over users, once it is known.

    Retrieval adds `PerfitShiftsMetrics` for the edited layer, with `shift_` before each name.
    """

    untrained: float
    commonest: float
    collective: float
    perfit: float
    personal: float
    shared_lora: float
    lora: float
    retrieval: float
    shift_collective: float
    shift_personal: float
    shift_control_collective: float
    shift_control_cosine: float
    shift_rank_80: int
    shift_control_rank_80: int
    shift_rank_90: int
    shift_control_rank_90: int
    shift_rank_95: int
    shift_control_rank_95: int


class PerfitScoreRow(RowWithMethod):
    """A method's mean accuracy over users, and the weights that it trains for each user."""

    accuracy: float
    weights: int


# One user's accuracy under each method so far. Only the full claim check tries the variants.
PerfitUserRow = TypedDict(
    "PerfitUserRow",
    {
        "user": Required[str],
        "Untrained": float,
        "Commonest answer": float,
        "Collective edit": float,
        "PerFit": float,
        "Personal edit alone": float,
        "PerFit, rank 1": float,
        "PerFit, rank 16": float,
        "Collective edit and label counts": float,
        "Shared LoRA": float,
        "LoRA per user": float,
        "Retrieval": float,
    },
    total=False,
)


class PerfitComparisonTables(TypedDict):
    """The tables that `perfit.train` and `perfit.claim` share. Retrieval adds the shifts."""

    scores: list[PerfitScoreRow]
    users: list[PerfitUserRow]
    shifts: NotRequired[list[PerfitShiftRow]]
    spectrum: NotRequired[list[PerfitSpectrumRow]]


class PerfitSwappedEditRow(TypedDict):
    """The accuracy on the tests of `user`, with the personal edit of the user named in `edit`."""

    edit: str
    user: str
    accuracy: float


class PerfitTrainTables(PerfitComparisonTables, AnswerTables):
    """The tables of `perfit.train`. `swaps` is added when training is over."""

    swaps: NotRequired[list[PerfitSwappedEditRow]]


class PerfitClaimMetrics(PerfitComparisonMetrics, total=False):
    """The metrics of `perfit.claim`."""

    effect: float  # PerFit's accuracy minus the collective edit's


class PerfitAgainstLoraRow(RowWithMethod):
    """A method's weights for each user, and its accuracy minus that of a LoRA for each user."""

    weights: int
    effect: float
    low: float | None
    high: float | None


class PerfitHeldOutRow(TypedDict):
    """The mean share of a user's personal shift in `rank` directions fitted to the other users."""

    context: str
    rank: int
    share: float


class PerfitClaimTables(FindingTables, PerfitComparisonTables):
    """The tables of `perfit.claim`."""

    against_lora: list[PerfitAgainstLoraRow]
    held_out: list[PerfitHeldOutRow]


ShiftsOutcome = Outcome[PerfitShiftsMetrics, PerfitShiftsTables]
ShiftsResult = TypedResult[PerfitShiftsMetrics, PerfitShiftsTables]
SwapOutcome = Outcome[PerfitSwapMetrics, PerfitSwapTables]
SwapResult = TypedResult[PerfitSwapMetrics, PerfitSwapTables]
ComparisonOutcome = Outcome[PerfitComparisonMetrics, PerfitComparisonTables]
ComparisonResult = TypedResult[PerfitComparisonMetrics, PerfitComparisonTables]
TrainOutcome = Outcome[PerfitComparisonMetrics, PerfitTrainTables]
TrainResult = TypedResult[PerfitComparisonMetrics, PerfitTrainTables]
ClaimOutcome = Outcome[PerfitClaimMetrics, PerfitClaimTables]
ClaimResult = TypedResult[PerfitClaimMetrics, PerfitClaimTables]
