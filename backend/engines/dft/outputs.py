"""The metrics and tables of DFT's experiments. The tab reads results through these types."""

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import AnswerTables, FindingTables, RowWithMethod


class DftWeightsMetrics(TypedDict):
    """One demonstration under the untrained model.

    `unlikely` counts the tokens with a probability under 5%. The two shares are their part of the
    total gradient on the logits. The names without `sft` are for the chosen weighting.
    """

    mean_probability: float
    unlikely: int
    sft_unlikely_share: float
    unlikely_share: float
    sft_loss: float
    loss: float


class DftGradientRow(TypedDict):
    """The gradient on the logit of a token with this probability, under SFT and under DFT."""

    probability: float
    sft: float
    dft: float


class DftTokenRow(DftGradientRow):
    """A token of the demonstration, with its weight in DFT's loss."""

    token: str
    weight: float


class DftWeightsTables(TypedDict):
    """The tables of `dft.weights`. `curve` covers the probabilities from 0 to 1."""

    tokens: list[DftTokenRow]
    curve: list[DftGradientRow]


class DftAccuracies(TypedDict):
    """The share of answer tokens, and of whole answers, that are right.

    `top` is by the model's top guess, and `sampled` is the chance that a sample is right. The
    cross-entropy is in nats per token.
    """

    token_top: float
    token_sampled: float
    answer_top: float
    answer_sampled: float
    cross_entropy: float


class DftScoreRow(RowWithMethod, DftAccuracies):
    """A method's accuracies on one test set. In the claim check they are means over seeds."""

    set: str


class DftCurveRow(DftScoreRow):
    """A method's accuracies on one test set, after some steps."""

    step: int


class DftHistogramRow(RowWithMethod):
    """The share of training tokens whose probability is from `low` to `low` + 0.1."""

    step: int
    low: float
    share: float


# Named `<untrained|sft|dft>_<set>_<token_top|answer_sampled>`, for each test set of the chosen
# examples: sums, facts, equations, solutions or responses. They repeat the table `scores`.
DftTrainMetrics = dict[str, float]


class DftTrainTables(AnswerTables):
    """The tables of `dft.train`. `scores` has the latest row of `curve` for each method and set."""

    scores: list[DftCurveRow]
    curve: list[DftCurveRow]
    histograms: list[DftHistogramRow]


class DftStageRow(RowWithMethod):
    """A method's accuracy on held-out digit tasks after some updates, sampled and greedy."""

    step: int
    sampled: float
    greedy: float


class DftReinforceMetrics(TypedDict, total=False):
    """The latest chance that a sampled answer is right, for each method that has started."""

    untrained: float
    own_dft: float
    own_sft: float
    rl: float
    dft_then_rl: float
    sft_then_rl: float


class DftReinforceTables(TypedDict):
    """The tables of `dft.reinforce`. Every method's rows start with the untrained model's."""

    own_answers: list[DftStageRow]
    later_rl: list[DftStageRow]


class DftClaimMetrics(TypedDict):
    """The effect, and each method's chance that a sampled equation is right."""

    effect: float
    dft: float
    sft: float
    untrained: float


class DftClaimTables(FindingTables):
    """The tables of `dft.claim`. `scores` is on the sets "equations" and "digits"."""

    scores: list[DftScoreRow]


WeightsOutcome = Outcome[DftWeightsMetrics, DftWeightsTables]
WeightsResult = TypedResult[DftWeightsMetrics, DftWeightsTables]
TrainOutcome = Outcome[DftTrainMetrics, DftTrainTables]
TrainResult = TypedResult[DftTrainMetrics, DftTrainTables]
ReinforceOutcome = Outcome[DftReinforceMetrics, DftReinforceTables]
ReinforceResult = TypedResult[DftReinforceMetrics, DftReinforceTables]
ClaimOutcome = Outcome[DftClaimMetrics, DftClaimTables]
ClaimResult = TypedResult[DftClaimMetrics, DftClaimTables]
