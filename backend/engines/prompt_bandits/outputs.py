"""The metrics and tables of the prompt bandits' experiments. The tab reads through these types.

`first` and `second` are a prompt's two scores: ROUGE-L and brevity, or a user's own columns.
"""

from typing import NotRequired

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import FindingTables, RowWithMethod


class PromptBanditsQuality(TypedDict):
    """How good a search's answer of `size` prompts is, and the pulls that it spent.

    A search for the Pareto set has `hypervolume`, as a share of the true front's. A search for the
    best feasible prompt has `reward`: that prompt's true first score, or 0 if it is far infeasible.
    """

    precision: float
    recall: float
    size: int
    hypervolume: NotRequired[float]
    reward: NotRequired[float]
    pulls: int


class PromptBanditsUniformQuality(TypedDict):
    """The fields of `PromptBanditsQuality`, for uniform sampling."""

    uniform_precision: float
    uniform_recall: float
    uniform_size: int
    uniform_hypervolume: NotRequired[float]
    uniform_reward: NotRequired[float]
    uniform_pulls: int


class PromptBanditsReplayMetrics(PromptBanditsQuality, PromptBanditsUniformQuality):
    """Both answers' quality, and facts of the table and the search.

    `front` is the size of the true Pareto set. `threshold` is τ in the second score's units, or
    None in a search for that set. `best_first` is the highest first score in the true answer.
    """

    front: int
    rounds: int
    threshold: float | None
    most_pulls: int
    best_first: float


class PromptBanditsPromptRow(TypedDict):
    """A prompt's true scores, and whether the true answer (`right`) and each search have it.

    `sample` is one of the model's answers to it, if the table keeps any.
    """

    prompt: str
    first: float
    second: float
    right: bool
    chosen: bool
    uniform_chosen: bool
    pulls: int
    sample: str


class PromptBanditsRoundRow(TypedDict):
    """The search after one round: each prompt's pulls, state and estimated scores (or None)."""

    pulls: list[int]
    states: list[str]
    first: list[float | None]
    second: list[float | None]


class PromptBanditsAxisRow(TypedDict):
    """A score's name, and the value of it from which hypervolume is measured."""

    score: str
    corner: float


class PromptBanditsReplayTables(TypedDict):
    """The tables of `prompt-bandits.replay`."""

    prompts: list[PromptBanditsPromptRow]
    rounds: list[PromptBanditsRoundRow]
    axes: list[PromptBanditsAxisRow]


class PromptBanditsMeanRow(RowWithMethod):
    """A variant's `PromptBanditsQuality`, as means over searches.

    `low` to `high` is the 95% interval of the hypervolume or the reward. One seed gives none.
    """

    precision: float
    recall: float
    size: float
    hypervolume: NotRequired[float]
    reward: NotRequired[float]
    pulls: float
    low: float | None
    high: float | None


class PromptBanditsBudgetRow(PromptBanditsMeanRow):
    """A variant's means at a budget, which is in pulls per prompt."""

    budget: int


class PromptBanditsBudgetsMetrics(TypedDict):
    """The number of seeds that have been run."""

    repeats: int


class PromptBanditsBudgetsTables(TypedDict):
    """The table of `prompt-bandits.budgets`."""

    curve: list[PromptBanditsBudgetRow]


class PromptBanditsLiveMetrics(TypedDict):
    """The pulls made so far, and the number of prompts accepted."""

    pulls: int
    size: int


class PromptBanditsLivePromptRow(TypedDict):
    """A prompt's mean scores (None before its first pull), its state, and its first answer."""

    prompt: str
    first: float | None
    second: float | None
    pulls: int
    state: str
    sample: str


class PromptBanditsPullRow(TypedDict):
    """One pull: the model's answer to a prompt about an example, counted from 0, and its scores."""

    prompt: str
    example: int
    answer: str
    rouge: float
    brevity: float


class PromptBanditsAnswerRow(TypedDict):
    """The model's answer to an accepted prompt about a new text."""

    prompt: str
    text: str
    answer: str


class PromptBanditsLiveTables(TypedDict):
    """The tables of `prompt-bandits.live`. `answers` comes once the search is over."""

    prompts: list[PromptBanditsLivePromptRow]
    pulls: list[PromptBanditsPullRow]
    answers: NotRequired[list[PromptBanditsAnswerRow]]


class PromptBanditsClaimMetrics(TypedDict):
    """The gains in share of the hypervolume and in reward, and the size of the true Pareto set."""

    effect: float
    constrained_effect: float
    front: int


class PromptBanditsEffectRow(TypedDict):
    """The bandit's and its rival's hypervolume or reward, for one model's table and one budget."""

    goal: str
    model: str
    budget: int
    bandit: float
    uniform: float
    effect: float
    low: float | None
    high: float | None


class PromptBanditsPickRow(TypedDict):
    """A prompt's true scores, and the shares of searches under the constraint that pick it."""

    prompt: str
    first: float
    second: float
    right: bool
    bandit: float
    uniform: float


class PromptBanditsClaimTables(FindingTables):
    """The tables of `prompt-bandits.claim`.

    `scores` is for the Pareto set and `constrained` for the best feasible prompt, both at ten pulls
    per prompt. `picks` is at five, on the table as recorded.
    """

    scores: list[PromptBanditsMeanRow]
    constrained: list[PromptBanditsMeanRow]
    effects: list[PromptBanditsEffectRow]
    picks: list[PromptBanditsPickRow]


ReplayOutcome = Outcome[PromptBanditsReplayMetrics, PromptBanditsReplayTables]
ReplayResult = TypedResult[PromptBanditsReplayMetrics, PromptBanditsReplayTables]
BudgetsOutcome = Outcome[PromptBanditsBudgetsMetrics, PromptBanditsBudgetsTables]
BudgetsResult = TypedResult[PromptBanditsBudgetsMetrics, PromptBanditsBudgetsTables]
LiveOutcome = Outcome[PromptBanditsLiveMetrics, PromptBanditsLiveTables]
LiveResult = TypedResult[PromptBanditsLiveMetrics, PromptBanditsLiveTables]
ClaimOutcome = Outcome[PromptBanditsClaimMetrics, PromptBanditsClaimTables]
ClaimResult = TypedResult[PromptBanditsClaimMetrics, PromptBanditsClaimTables]
