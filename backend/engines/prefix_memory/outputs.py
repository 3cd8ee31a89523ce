"""The metrics and tables of PrefixMemory's experiments. The tab reads results through these types.

A prefix's share is its part of the attention of the token that answers. A memory's share is
‖memory output‖ / (‖memory output‖ + ‖attention output‖).
"""

from typing import Literal

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import AnswerTables, FindingTables, RowWithMethod

TokenKind = Literal["prefix", "filler", "request"]


class PrefixMemoryAttentionMetrics(TypedDict):
    """Shares after the chosen length of filler, in the chosen layer or as a mean over all."""

    prefix_share: float
    memory_share: float
    even_share: float  # the prefix's share if every token got equal attention
    prefix_share_short: float  # with no filler
    memory_share_short: float  # with no filler
    request_share: float  # the attention that prefix and filler leave to the request


class PrefixMemoryLengthRow(TypedDict):
    """The shares after `filler` tokens of filler. `even` is the prefix's under equal attention."""

    filler: int  # tokens
    prefix: float
    memory: float
    even: float


class PrefixMemoryLayerRow(TypedDict):
    """The shares of the prefix, the filler and the memory in one layer, counted from 1."""

    layer: int
    prefix: float
    filler: float  # a share of attention
    memory: float


class PrefixMemoryIntentRow(TypedDict):
    """The probability of one intent, by the model with the prefix and by that with the memory."""

    intent: str
    prefix: float
    memory: float


class PrefixMemoryTokenRow(TypedDict):
    """One token that the model with the prefix reads, and the attention that the token gets."""

    kind: TokenKind
    token: str  # empty in the prefix, which has no text
    attention: float


class PrefixMemoryAttentionTables(TypedDict):
    """The tables of `prefix-memory.attention`."""

    lengths: list[PrefixMemoryLengthRow]
    layers: list[PrefixMemoryLayerRow]
    intents: list[PrefixMemoryIntentRow]
    tokens: list[PrefixMemoryTokenRow]


class PrefixMemoryTrainMetrics(TypedDict, total=False):
    """Each method's latest test accuracy and number of trained weights, once they are known."""

    untrained: float
    memory: float
    prefix: float
    lora: float
    memory_weights: int
    prefix_weights: int
    lora_weights: int
    chance: float


class PrefixMemoryAccuracyRow(RowWithMethod):
    """A method's test accuracy after so many steps."""

    step: int
    accuracy: float


class PrefixMemoryLossRow(RowWithMethod):
    """A method's cross-entropy on one step's batch, in nats."""

    step: int
    loss: float


class PrefixMemoryFillerRow(RowWithMethod):
    """A trained method's test accuracy when so many tokens of filler precede each text."""

    filler: int
    accuracy: float


class PrefixMemorySpectrumRow(RowWithMethod):
    """One principal direction of a method's shift of the last layer, and its share of variance."""

    rank: int
    share: float


class PrefixMemoryTrainTables(AnswerTables):
    """The tables of `prefix-memory.train`. `filler` and `spectra` are empty until training ends."""

    curve: list[PrefixMemoryAccuracyRow]
    losses: list[PrefixMemoryLossRow]
    filler: list[PrefixMemoryFillerRow]
    spectra: list[PrefixMemorySpectrumRow]


class PrefixMemoryClaimMetrics(TypedDict, total=False):
    """Mean test accuracies over the seeds. The first partial result has only `chance`."""

    effect: float  # the memory's minus the prefix's
    chance: float
    memory: float
    prefix: float
    lora: float


# One seed's test accuracy by method. Only the full size has the two further prefixes.
PrefixMemorySeedRow = TypedDict(
    "PrefixMemorySeedRow",
    {
        "PrefixMemory": float,
        "Prefix tuning": float,
        "LoRA": float,
        "Prefix of 96": float,
        "Prefix, random start": float,
        "Untrained": float,
    },
    total=False,
)


class PrefixMemoryFadingRow(PrefixMemoryFillerRow):
    """A method's accuracy after filler, and its prefix's share if it has one, as means of seeds."""

    prefix_share: float | None


class PrefixMemoryClaimTables(FindingTables):
    """The tables of `prefix-memory.claim`."""

    runs: list[PrefixMemorySeedRow]
    fading: list[PrefixMemoryFadingRow]


AttentionOutcome = Outcome[PrefixMemoryAttentionMetrics, PrefixMemoryAttentionTables]
AttentionResult = TypedResult[PrefixMemoryAttentionMetrics, PrefixMemoryAttentionTables]
TrainOutcome = Outcome[PrefixMemoryTrainMetrics, PrefixMemoryTrainTables]
TrainResult = TypedResult[PrefixMemoryTrainMetrics, PrefixMemoryTrainTables]
ClaimOutcome = Outcome[PrefixMemoryClaimMetrics, PrefixMemoryClaimTables]
ClaimResult = TypedResult[PrefixMemoryClaimMetrics, PrefixMemoryClaimTables]
