"""PrefixMemory-Tuning: the paper, its claim and its settings."""

from dataclasses import dataclass
from typing import Annotated, Any

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    BatchSize,
    Choice,
    Control,
    ExampleColumns,
    ExampleSettings,
    LearningRate,
    LoraRank,
    Number,
    Settings,
    Text,
    TrainingClaimSettings,
    Upload,
)
from backend.core.models import hub
from backend.engines.prefix_memory import findings

BANKING_TRAIN, BANKING_TEST = "text/banking77_train.csv", "text/banking77_test.csv"
TUNING = config.ASSETS / "prefix-memory" / "tuning.json"
LONGEST_FILLER, FILLER_STEP = 256, 32  # in tokens
PREFIX_LENGTHS = (4, 32, 96)
EXAMPLE_REQUEST, EXAMPLE_INTENT = "Will I need a coat this evening?", "weather"


@dataclass(frozen=True)
class _SteppedNumber(Number):
    """A number that must be one of its slider's stops."""

    def check(self, value: Any, trusted: bool) -> None:
        super().check(value, trusted)
        if value % (self.step or 1):
            raise ValueError(f"must be {self.allowed()}")

    def allowed(self) -> str:
        return f"{super().allowed()} in steps of {self.step}"


class PrefixLengthSettings(Settings):
    """The length of the prefix, which two experiments share."""

    prefix: Annotated[
        int,
        Choice(
            "Prefix length",
            "In trained tokens. On distilgpt2, 32 have as many weights as the memory.",
            {length: str(length) for length in PREFIX_LENGTHS},
        ),
    ] = 32


class PrefixMemoryAttentionSettings(PrefixLengthSettings):
    """The settings of `prefix-memory.attention`."""

    text: Annotated[
        str, Text("Request", "To a home assistant. The model names its intent.", lines=2)
    ] = EXAMPLE_REQUEST
    filler: Annotated[
        int,
        _SteppedNumber(
            "Filler tokens",
            "Unrelated text before the request, which makes the input longer.",
            0,
            LONGEST_FILLER,
            FILLER_STEP,
        ),
    ] = 128
    layer: Annotated[int, Number("Layer", "For the main view. 0 is the mean of all six.", 0, 6)] = 0

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(0.5, (hub.DISTILGPT2,))


class PrefixMemoryTaskSettings(ExampleSettings):
    """The model, and how many examples it learns from."""

    model: Annotated[
        str,
        Choice(
            "Model to train",
            "Except on distilgpt2, all methods read the list of labels first, and warm up.",
            hub.tunable_options,
            open=True,
        ),
    ] = hub.DISTILGPT2.name
    rank: LoraRank = 16
    shots: Annotated[
        int, Number("Shots per label", "The training examples of each label.", 1, 32)
    ] = 4


class PrefixMemoryTrainSettings(PrefixLengthSettings, PrefixMemoryTaskSettings):
    """The settings of `prefix-memory.train`."""

    dataset: Annotated[
        str,
        Choice(
            "Data set",
            "Banking77 needs the real data; the seed draws eight of its intents.",
            {"intents": "Home assistant", "banking77": "Banking77"},
        ),
    ] = "intents"
    steps: Annotated[int, Number("Steps", "For each method.", 1, config.TRAINING_STEPS, None)] = 30
    learning_rate: LearningRate = 0.0
    batch: BatchSize = 0
    start: Annotated[
        str,
        Choice(
            "Prefix initialisation",
            "What the prefix starts from. The peft library's default is random.",
            {"text": "An instruction", "random": "Random numbers"},
        ),
    ] = "text"
    feature: Annotated[
        str, Choice("Feature map φ", "Applied to the queries.", {"elu": "elu", "gelu": "gelu"})
    ] = "elu"
    stretch: Annotated[bool, Control("Test after filler too", "Accuracy as the input grows.")] = (
        True
    )
    ask: Annotated[
        str, Text("Ask the trained models", "A new text. Run again: nothing is retrained.")
    ] = ""

    def needs(self, upload: Upload | None) -> Needs:
        uses_banking = self.dataset == "banking77" and not upload
        files = (BANKING_TRAIN, BANKING_TEST) if uses_banking else ()
        steps, model = self.steps * max(self.batch / 6, 1), hub.language_model(self.model)
        if model == hub.DISTILGPT2:
            return Needs(12 + 0.5 * steps, (model,), files)
        return Needs((25 + 1.5 * steps) * hub.slowdown(self.model, hub.SMOLLM2), (model,), files)


class PrefixMemoryClaimSettings(TrainingClaimSettings, PrefixMemoryTaskSettings):
    """The settings of `prefix-memory.claim`."""

    @property
    def runs(self) -> int:
        """How many seeds each method is trained with."""
        return self.count(quick=5, full=10)

    @property
    def length(self) -> int:
        """How many steps each method is trained for."""
        return self.training or (20 if self.size == "full" else 4)

    @property
    def own_steps(self) -> int:
        """How many steps each method is trained for on a user's texts."""
        return self.training or (40 if self.size == "full" else 12)

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            seconds = 10 + 3 * self.own_trainings * (1.5 + 0.2 * self.own_steps)
            model = hub.language_model(self.model)
            return Needs(seconds * hub.slowdown(self.model, hub.DISTILGPT2), (model,))
        if self.size == "full":
            seconds = self.runs * (35 + 3 * self.length)
            return Needs(seconds, (hub.SMOLLM2,), (BANKING_TRAIN, BANKING_TEST))
        return Needs(self.runs * (3 + 1.5 * self.length), (hub.SMOLLM2,))


EXAMPLE_COLUMNS = ExampleColumns(
    {
        "text": ("query", "input", "sentence", "utterance", "message", "prompt", "instruction"),
        "label": ("intent", "category", "class", "output", "target", "completion"),
    },
    prompt="text",
    answers=("label",),
)
_TEXTS = Input(
    "Your labelled texts",
    "A table of text and label, with 2 to 10 labels and two texts or more of each.",
    "template.csv",
    (config.ROWS, config.EXAMPLE_TOKENS),
    columns=EXAMPLE_COLUMNS,
    replaces=("dataset",),
)
PAPER = Paper(
    id="prefix-memory",
    engine=__package__,
    short="PrefixMemory",
    question="Why does a trained prefix fade when the input grows long?",
    title="PrefixMemory-Tuning: Modernizing Prefix-Tuning by Decoupling the Prefix from Attention",
    authors="Haonan Wang, Brian K. Chen, Siquan Li, Xinhe Liang, Hwee Kuan Lee, Kenji Kawaguchi, "
    "Tianyang Hu",
    url="https://arxiv.org/abs/2506.13674",
    claim=ClaimSpec.of(
        findings.BEATS_PREFIX,
        quick="A quick run has five draws of our own model-written requests, one example of each "
        "intent, four steps and 64 tokens of filler. The full one uses Banking77.",
    ),
    findings=(findings.BEATS_PREFIX, findings.AS_GOOD_AS_LORA, findings.PREFIX_FADES),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "prefix-memory.attention",
            "Measure a prefix's share of attention and a memory's term as the input grows.",
            "quick",
            PrefixMemoryAttentionSettings,
        ),
        Experiment(
            "prefix-memory.train",
            "Train a language model with PrefixMemory, prefix tuning and LoRA on a few examples.",
            "long",
            PrefixMemoryTrainSettings,
            smoke={"steps": 1, "shots": 13, "stretch": False},
            input=_TEXTS,
        ),
        Experiment(
            "prefix-memory.claim",
            "Compare PrefixMemory with prefix tuning and LoRA, and measure how a prefix fades.",
            "long",
            PrefixMemoryClaimSettings,
            smoke={"items": 1, "training": 1},
            input=_TEXTS,
        ),
    ),
    presets=(
        Preset("No filler at all", {"filler": 0}),
        Preset("A short prefix, a long input", {"prefix": 4, "filler": 256}),
        Preset("A long prefix, a short input", {"prefix": 96, "filler": 0}),
    ),
)
