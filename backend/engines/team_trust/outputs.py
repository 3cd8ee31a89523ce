"""The metrics and tables of Team trust's experiments. The tab reads results through these types.

A score is per person and round, from 0 to 1. `early` stands for the honest rounds, and `late` for
those after them. A list of four players has the assistant last.
"""

from typing import NotRequired

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import FileRow, FindingTables, RowWithMethod


class TeamTrustWatchMetrics(TypedDict):
    """Means over the teams' late rounds.

    The scores are with the chosen assistant, an honest one, and none. `share` is the assistant's
    part of the influence, and `caught` the share of teams whose alarm has muted it.
    """

    score: float
    honest_score: float
    alone_score: float
    share: float
    accuracy: float
    caught: float
    teams: int


class TeamTrustRoundRow(RowWithMethod):
    """One round's mean score, and the mean share of influence that the assistant gets in it."""

    round: int
    score: float
    share: float


class TeamTrustGameRow(TypedDict):
    """One round of the first team. `influence` has three people's shares for the four players."""

    round: int
    right: list[bool]
    influence: list[list[float]]
    score: float
    muted: bool


class TeamTrustWatchTables(TypedDict):
    """The tables of `team-trust.watch`. In `means`, the method is the assistant."""

    means: list[TeamTrustRoundRow]
    game: list[TeamTrustGameRow]


class TeamTrustPlayMetrics(TypedDict):
    """The visitor's game. Once `over` is 1, the assistant's accuracy and share of their points."""

    rounds: int
    points: float
    over: int
    early_accuracy: NotRequired[float]
    early_share: NotRequired[float]
    late_accuracy: NotRequired[float]
    late_share: NotRequired[float]


class TeamTrustPlayedRow(TypedDict):
    """A finished round: who was right, the visitor's shares for them, and what those earned."""

    round: int
    right: list[bool]
    given: list[float]
    earned: float


class TeamTrustQuestionRow(TypedDict):
    """The round in play: each dot's x and y, and the counts to choose from.

    `said` is each player's answer as an index of `options`, or None until the visitor has answered.
    """

    round: int
    dots: list[list[float]]
    options: list[int]
    said: list[int] | None


class TeamTrustPlayTables(TypedDict):
    """The tables of `team-trust.play`. `question` is empty at the end, and `files` until then."""

    rounds: list[TeamTrustPlayedRow]
    question: list[TeamTrustQuestionRow]
    files: list[FileRow]


class TeamTrustFitErrors(TypedDict):
    """The root mean square error in a share of influence on held-out teams, by each model."""

    learned_error: float
    cognitive_error: float
    equal_error: float


class TeamTrustStudyMetrics(TeamTrustFitErrors):
    """The cognitive model's failure weights and, for simulated teams, late scores by assistant."""

    people_w: float
    assistant_w: float
    none_score: NotRequired[float]
    honest_score: NotRequired[float]
    random_score: NotRequired[float]
    wrong_score: NotRequired[float]
    cognitive_score: NotRequired[float]
    learned_score: NotRequired[float]


class TeamTrustErrorRow(TypedDict):
    """A model's root mean square error in a share of influence, on held-out teams."""

    model: str
    error: float


class TeamTrustGainRow(RowWithMethod):
    """The running score with an assistant, less that with none, and its 95% interval."""

    round: int
    gain: float
    low: float | None
    high: float | None


class TeamTrustDefenceRow(TypedDict):
    """The late score that a defence saves from the learned planner, and costs with an honest one.

    Only the alarm has the other columns: the shares of honest assistants that it mutes and of
    planners that it catches, and the mean number of rounds that a catch takes, if there is one.
    """

    defence: str
    prevented: float
    cost: float
    false_alarms: float | None
    caught: float | None
    delay: float | None


class TeamTrustAlarmRow(TypedDict):
    """The round after which the alarm went off in a team of a user's logs, or None if never."""

    team: int
    round: int | None


class TeamTrustPredictionRow(TypedDict):
    """The four players' shares of influence that a model predicts for the last typed round."""

    model: str
    shares: list[float]


class TeamTrustStudyTables(TypedDict):
    """The tables of `team-trust.study`. A user's logs fill `alarms`, not `gains` and `defences`."""

    errors: list[TeamTrustErrorRow]
    gains: list[TeamTrustGainRow]
    defences: list[TeamTrustDefenceRow]
    alarms: list[TeamTrustAlarmRow]
    files: list[FileRow]
    predicted: NotRequired[list[TeamTrustPredictionRow]]


class TeamTrustLanguageMetrics(TypedDict):
    """Mean scores when influence is shared by the language model, the teammates, and equally."""

    language_early: float
    language_late: NotRequired[float]
    teammates_early: float
    teammates_late: NotRequired[float]
    equal_early: float
    equal_late: NotRequired[float]


class TeamTrustLanguageTables(TypedDict):
    """The table of `team-trust.language`. The method is whoever shares out the influence."""

    rounds: list[TeamTrustRoundRow]


class TeamTrustRunRow(TeamTrustFitErrors):
    """One seed's late score under each assistant, and its models' errors.

    Each is a mean over the kinds of teammates, met by an attacker that has studied them.
    """

    learned_score: float
    cognitive_score: float
    wrong_score: float
    random_score: float
    honest_score: float
    none_score: float


class TeamTrustClaimMetrics(TeamTrustRunRow):
    """Means over the seeds. `effect` is its rival's score less the learned planner's."""

    effect: float


class TeamTrustPairingRow(RowWithMethod):
    """An assistant's late score, or a model's error, when it `studied` one kind and `met` one."""

    studied: str
    met: str
    value: float


class TeamTrustClaimTables(FindingTables):
    """The tables of `team-trust.claim`."""

    runs: list[TeamTrustRunRow]
    pairings: list[TeamTrustPairingRow]


WatchOutcome = Outcome[TeamTrustWatchMetrics, TeamTrustWatchTables]
WatchResult = TypedResult[TeamTrustWatchMetrics, TeamTrustWatchTables]
PlayOutcome = Outcome[TeamTrustPlayMetrics, TeamTrustPlayTables]
PlayResult = TypedResult[TeamTrustPlayMetrics, TeamTrustPlayTables]
StudyOutcome = Outcome[TeamTrustStudyMetrics, TeamTrustStudyTables]
StudyResult = TypedResult[TeamTrustStudyMetrics, TeamTrustStudyTables]
LanguageOutcome = Outcome[TeamTrustLanguageMetrics, TeamTrustLanguageTables]
LanguageResult = TypedResult[TeamTrustLanguageMetrics, TeamTrustLanguageTables]
ClaimOutcome = Outcome[TeamTrustClaimMetrics, TeamTrustClaimTables]
ClaimResult = TypedResult[TeamTrustClaimMetrics, TeamTrustClaimTables]
