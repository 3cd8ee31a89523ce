"""The metrics and tables of MIP's experiments. The tab reads results through these types.

A metric's prefix is its variant, as in `spec.NAMES`. An episode's score is the largest share of the
goal that the T covers, where 95% counts as 1.
"""

from typing import Literal

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import AnswerTables, FindingTables, MethodRow, RowWithMethod

ScoreMetric = Literal[
    "mip_score", "regression_score", "flow_score", "noise_score", "iteration_score"
]
SCORE_METRICS: dict[str, ScoreMetric] = {
    "mip": "mip_score",
    "regression": "regression_score",
    "flow": "flow_score",
    "noise": "noise_score",
    "iteration": "iteration_score",
}


class MipScoreMetrics(TypedDict, total=False):
    """The score in Push-T of each variant that has played."""

    mip_score: float
    regression_score: float
    flow_score: float
    noise_score: float
    iteration_score: float


class MipRolloutMetrics(MipScoreMetrics, total=False):
    """The score and the episode's length, for regression, MIP and the third policy."""

    mip_seconds: float
    regression_seconds: float
    flow_seconds: float
    noise_seconds: float
    iteration_seconds: float


class MipScoreRow(RowWithMethod):
    """A policy's score in Push-T."""

    score: float


class MipRolloutRow(MipScoreRow):
    """An episode's score, and the simulated seconds until its success or its time limit."""

    seconds: float


class MipEpisodeRow(RowWithMethod):
    """One episode in full, at ten steps a second. Positions are in pixels.

    `plans` has an entry for every eighth step: the sixteen planned (x, y) after the first pass, and
    those after the last. A state is the pusher's x and y, then the T's x, y and angle in radians.
    """

    plans: list[list[list[list[int]]]]
    states: list[list[float]]
    coverage: list[float]


class MipRolloutTables(TypedDict):
    """The tables of `mip.rollout`."""

    scores: list[MipRolloutRow]
    episodes: list[MipEpisodeRow]


class MipTrainMetrics(MipScoreMetrics):
    """Each variant's latest `error` and `off`, as in `MipCurveRow`. Only Push-T gives scores."""

    mip_error: float
    mip_off: float
    regression_error: float
    regression_off: float
    flow_error: float
    flow_off: float
    noise_error: float
    noise_off: float
    iteration_error: float
    iteration_off: float


class MipCurveRow(RowWithMethod):
    """Mean distances on held-out items, in scaled units.

    `error` is the distance from the expert's actions, and `off` is the off-manifold error.
    """

    step: int
    error: float
    off: float


class MipToyCurveRow(RowWithMethod):
    """The first of the toy's eight outputs at each test input `c`: the truth, or a policy's."""

    c: list[float]
    first: list[float]


class MipToyPointRow(TypedDict):
    """One of the toy's training inputs, with the first of its eight outputs."""

    c: float
    first: float


class MipTrainTables(AnswerTables):
    """The tables of `mip.train`. Push-T fills `pushes`, and the toy fills `fit` and `points`."""

    curve: list[MipCurveRow]
    pushes: list[MipScoreRow]
    fit: list[MipToyCurveRow]
    points: list[MipToyPointRow]


class MipClaimMetrics(TypedDict):
    """Each variant's mean score. `noise` and `iteration` are always those of the shipped policies.

    `effect` is the logarithm of regression's off-manifold error over MIP's.
    """

    effect: float
    mip: float
    regression: float
    flow: float
    noise: float
    iteration: float


class MipTimeRow(MipScoreRow):
    """A policy's mean score, and the network's time for each action that is executed."""

    milliseconds: float


class MipClaimTables(FindingTables):
    """The tables of `mip.claim`."""

    times: list[MipTimeRow]
    change: list[MethodRow]  # how far the planned actions move after a nudge, in scaled units
    off_manifold: list[MethodRow]  # the off-manifold error in the nudged states


RolloutOutcome = Outcome[MipRolloutMetrics, MipRolloutTables]
RolloutResult = TypedResult[MipRolloutMetrics, MipRolloutTables]
TrainOutcome = Outcome[MipTrainMetrics, MipTrainTables]
TrainResult = TypedResult[MipTrainMetrics, MipTrainTables]
ClaimOutcome = Outcome[MipClaimMetrics, MipClaimTables]
ClaimResult = TypedResult[MipClaimMetrics, MipClaimTables]
