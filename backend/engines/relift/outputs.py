"""The metrics and tables of ReLIFT's experiments. The tab reads results through these types."""

from typing import NotRequired

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import AnswerTables, FindingTables, RowWithMethod


class ReliftRolloutsMetrics(TypedDict):
    """The share of right rollouts, in all and for each task that the batch has.

    `all_wrong` is the share of questions with no right rollout, and `mixed` the share with both
    right and wrong ones.
    """

    accuracy: float
    all_wrong: float
    mixed: float
    questions: int
    copy: NotRequired[float]
    add: NotRequired[float]
    rotate: NotRequired[float]
    reverse: NotRequired[float]


class ReliftRolloutRow(TypedDict):
    """One sampled `answer` to a question. Its reward is 1 if it is the `wanted` one, and else 0."""

    question: str
    wanted: str
    answer: str
    reward: float
    advantage: float


class ReliftTaskRow(TypedDict):
    """The shares of a task's questions whose rollouts are all right, mixed, and all wrong."""

    task: str
    all_right: float
    mixed: float
    all_wrong: float


class ReliftRolloutsTables(TypedDict):
    """The tables of `relift.rollouts`. `rollouts` has only the questions that are drawn."""

    rollouts: list[ReliftRolloutRow]
    tasks: list[ReliftTaskRow]


class ReliftAccuracies(TypedDict):
    """The share of right samples on held-out questions, in all and by tier (None if empty).

    The digit tasks also have `unfamiliar` questions, of a kind that was never trained on.
    """

    accuracy: float
    easy: float | None
    medium: float | None
    hard: float | None
    hardest: float | None
    unfamiliar: NotRequired[float]


class ReliftCurveRow(RowWithMethod, ReliftAccuracies):
    """A model's accuracies after some iterations, and the demonstrations that it has used."""

    iteration: int
    demonstrations: int


class ReliftIteration(TypedDict):
    """What happened in one iteration.

    `all_wrong` is the share of questions with no right rollout, or None if none was sampled.
    `buffer` counts the questions waiting before any supervised step, and `tuned` says whether one
    was taken.
    """

    all_wrong: float | None
    buffer: int
    tuned: bool


class ReliftBufferRow(ReliftIteration):
    """One iteration, counted from 1."""

    iteration: int


class ReliftTierRow(TypedDict):
    """The number of held-out questions in a tier of difficulty."""

    tier: str
    questions: int


class ReliftTrainMetrics(TypedDict, total=False):
    """Three columns of `scores`, for each method that has been tested."""

    untrained_accuracy: float
    untrained_hardest: float | None
    untrained_demonstrations: int
    relift_accuracy: float
    relift_hardest: float | None
    relift_demonstrations: int
    rl_accuracy: float
    rl_hardest: float | None
    rl_demonstrations: int
    sft_accuracy: float
    sft_hardest: float | None
    sft_demonstrations: int
    sft_rl_accuracy: float
    sft_rl_hardest: float | None
    sft_rl_demonstrations: int


class ReliftTrainTables(AnswerTables):
    """The tables of `relift.train` and `relift.arithmetic`.

    `scores` has each method's latest row of `curve`. `relift.arithmetic` tests only at its end, so
    its partial results have empty `scores`, and no `curve` or `tiers`.
    """

    scores: list[ReliftCurveRow]
    curve: NotRequired[list[ReliftCurveRow]]
    buffer: list[ReliftBufferRow]
    tiers: NotRequired[list[ReliftTierRow]]


class ReliftClaimMetrics(TypedDict):
    """ReLIFT's held-out accuracy minus its rival's, with equally many demonstrations."""

    effect: float


class ReliftClaimScoreRow(RowWithMethod, ReliftAccuracies):
    """A method's accuracies and the demonstrations that it used, as means over seeds and mixes."""

    demonstrations: float


class ReliftMixRow(RowWithMethod):
    """A method's means where the share `unreachable` of the questions are of the unseen task."""

    unreachable: float
    accuracy: float
    demonstrations: float


class ReliftClaimTables(FindingTables):
    """The tables of `relift.claim`. A result of an earlier release has no `mixes`."""

    scores: list[ReliftClaimScoreRow]
    mixes: NotRequired[list[ReliftMixRow]]


RolloutsOutcome = Outcome[ReliftRolloutsMetrics, ReliftRolloutsTables]
RolloutsResult = TypedResult[ReliftRolloutsMetrics, ReliftRolloutsTables]
TrainOutcome = Outcome[ReliftTrainMetrics, ReliftTrainTables]
TrainResult = TypedResult[ReliftTrainMetrics, ReliftTrainTables]
ArithmeticOutcome = TrainOutcome
ArithmeticResult = TrainResult
ClaimOutcome = Outcome[ReliftClaimMetrics, ReliftClaimTables]
ClaimResult = TypedResult[ReliftClaimMetrics, ReliftClaimTables]
