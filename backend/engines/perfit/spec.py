"""PerFit: the paper, its claim and its settings."""

from typing import Annotated, Literal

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
from backend.core.models.hub import TunedModelName
from backend.engines.perfit import findings

NEWS = "text/huffpost_by_author.jsonl"
TEXT_TOKENS = 48  # a text is cut to this length
# What the shipped assets cover.
READERS_WITH_SHIFTS = 24
READERS_WITH_EDITS = 6
RETRIEVED_COUNTS = (1, 3, 6)
# The claim check's news writers, and the most items of each to train and to test on.
REPORTED_WRITERS, TUNING_WRITERS = 40, 13
NEWS_HISTORY, NEWS_TESTS = 48, 24
SHARED_TUNING = config.ASSETS / "perfit" / "shared-tuning.json"
PERSONAL_TUNING = config.ASSETS / "perfit" / "personal-tuning.json"

MethodName = Literal[
    "PerFit",
    "Collective edit",
    "Personal edit alone",
    "LoRA per user",
    "Shared LoRA",
    "Retrieval",
    "Commonest answer",
    "Untrained",
    "PerFit, rank 1",
    "PerFit, rank 16",
    "Collective edit and label counts",
]
AccuracyMetric = Literal[
    "perfit", "collective", "personal", "lora", "shared_lora", "retrieval", "commonest", "untrained"
]
# The metric that holds each method's accuracy.
ACCURACY_METRICS: dict[MethodName, AccuracyMetric] = {
    findings.PERFIT: "perfit",
    findings.COLLECTIVE: "collective",
    findings.PERSONAL: "personal",
    findings.LORA: "lora",
    findings.SHARED_LORA: "shared_lora",
    findings.RETRIEVAL: "retrieval",
    findings.COMMONEST: "commonest",
    findings.UNTRAINED: "untrained",
}
_READERS = {user: str(user) for user in range(1, READERS_WITH_EDITS + 1)}


class PerfitLayerSettings(Settings):
    """The layer whose hidden state is analysed or edited."""

    layer: Annotated[
        int,
        Number(
            "Layer",
            "How deep in the model the state is read, in sixths of its depth.",
            1,
            5,
        ),
    ] = 3


class PerfitShiftsSettings(PerfitLayerSettings):
    """The settings of `perfit.shifts`."""

    shown: Annotated[
        int,
        Choice(
            "History items in the prompt",
            "Headlines that the reader sorted before.",
            {n: str(n) for n in RETRIEVED_COUNTS},
        ),
    ] = 3
    crowd: Annotated[
        int, Number("Readers", "How many simulated users to compare.", 3, READERS_WITH_SHIFTS)
    ] = READERS_WITH_SHIFTS
    centred: Annotated[
        bool, Control("Subtract the collective shift", "Leaves only each reader's personal shift.")
    ] = False


class PerfitSwapSettings(Settings):
    """The settings of `perfit.swap`."""

    reader: Annotated[
        int, Choice("Reader", "The user whose preferences count as right.", _READERS)
    ] = 1
    lender: Annotated[
        int, Choice("Borrow the edit of", "The reader whose personal edit is swapped in.", _READERS)
    ] = 2
    text: Annotated[str, Text("Your headline", "To be sorted with each edit.")] = (
        "Ten facts about goldfish"
    )

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(0.4, (hub.DISTILGPT2,))


class PerfitModelSettings(ExampleSettings):
    """The model that is personalised, and the size of the rival's adapters."""

    model: TunedModelName = hub.DISTILGPT2.name
    rank: LoraRank = 8


class PerfitTrainSettings(PerfitLayerSettings, PerfitModelSettings):
    """The settings of `perfit.train`."""

    dataset: Annotated[
        str,
        Choice(
            "Data set",
            "News writers need the real data.",
            {"readers": "Simulated readers", "news": "News writers"},
        ),
    ] = "readers"
    users: Annotated[int, Number("Users", "Each gets an edit.", 2, 12)] = 4
    history: Annotated[int, Number("History size", "Items of each user to train on.", 8, 48, 8)] = (
        32
    )
    personal: Annotated[int, Number("Personal rank", "Directions in a user's edit.", 1, 32)] = 4
    collective: Annotated[
        int, Number("Collective rank", "Directions in the shared edit.", 1, 32)
    ] = 8
    steps: Annotated[
        int,
        Number(
            "Steps",
            "For each user. Shared training gets half of all the users' steps together.",
            1,
            config.TRAINING_STEPS,
            None,
        ),
    ] = 30
    learning_rate: LearningRate = 0.0
    batch: BatchSize = 0
    rivals: Annotated[
        bool, Control("Baselines: retrieval and LoRA", "They take most of the time.")
    ] = True
    ask: Annotated[
        str, Text("Ask every user's model", "A new text. Run again: nothing is retrained.")
    ] = ""

    def needs(self, upload: Upload | None) -> Needs:
        uses_news = self.dataset == "news" and not upload
        seconds_per_user = 1 + 0.07 * self.steps * max(self.batch / 8, 1)
        seconds_per_user *= hub.slowdown(self.model, hub.DISTILGPT2)
        if self.rivals:
            seconds_per_user *= 3.5
        if uses_news or upload:  # their texts are longer than the simulated headlines
            seconds_per_user *= 2
        models = (hub.language_model(self.model), *([hub.MINILM] if self.rivals else []))
        return Needs(self.users * seconds_per_user, models, (NEWS,) if uses_news else ())


class PerfitClaimSettings(TrainingClaimSettings, PerfitModelSettings):
    """The settings of `perfit.claim`."""

    @property
    def people(self) -> int:
        """How many users are compared."""
        return max(self.count(quick=6, full=REPORTED_WRITERS), 2)

    @property
    def length(self) -> int:
        """How many steps each user's edit is trained for."""
        return self.training or (30 if self.size == "full" else 20)

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            seconds = (
                self.people * (4 + 0.9 * self.length) * hub.slowdown(self.model, hub.DISTILGPT2)
            )
            return Needs(seconds, (hub.language_model(self.model),))
        models = (hub.DISTILGPT2, hub.MINILM)
        if self.size == "full":
            return Needs(self.people * (7 + 0.45 * self.length), models, (NEWS,))
        return Needs(self.people * (2 + 0.2 * self.length), models)


EXAMPLE_COLUMNS = ExampleColumns(
    {
        "user": ("user id", "author", "writer", "person", "name", "customer"),
        "input": ("text", "query", "prompt", "message"),
        "output": ("label", "category", "class", "answer", "target", "rating", "completion"),
    },
    prompt="input",
    answers=("output",),
)
_HISTORIES = Input(
    "Your users' histories",
    "A table of user, input and output, with two users or more of ten rows each. The "
    "outputs are labels, 40 kinds at most. "
    f"An input's first {TEXT_TOKENS} tokens are read.",
    "template.csv",
    (config.ROWS,),
    columns=EXAMPLE_COLUMNS,
    replaces=("dataset",),
)
PAPER = Paper(
    id="perfit",
    engine=__package__,
    short="PerFit",
    question="How little must change in a model to make it yours?",
    title="PerFit: Exploring Personalization Shifts in Representation Space of LLMs",
    authors="Jiahong Liu, Wenhao Yu, Quanyu Dai, Zhongyang Li, Jieming Zhu, Menglin Yang, "
    "Tat-Seng Chua, Irwin King",
    url="https://openreview.net/forum?id=Lwn67fk9e1",
    claim=ClaimSpec.of(
        findings.PERSONAL_STAGE,
        quick="A quick run is the same test on six simulated readers, who are made to differ, with "
        "briefer training and no variants. The full one has 40 real news writers.",
    ),
    findings=findings.FINDINGS,
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "perfit.shifts",
            "Show how users' histories shift distilgpt2's hidden state.",
            "instant",
            PerfitShiftsSettings,
        ),
        Experiment(
            "perfit.swap",
            "Sort one reader's headlines with their own edit and with another's.",
            "quick",
            PerfitSwapSettings,
        ),
        Experiment(
            "perfit.train",
            "Train both stages of edits, beside retrieval and a LoRA for each user.",
            "long",
            PerfitTrainSettings,
            smoke={"steps": 1, "users": 2, "history": 8, "rivals": False},
            input=_HISTORIES,
        ),
        Experiment(
            "perfit.claim",
            "Compare PerFit with a LoRA for each user and simpler rivals, and test the low rank.",
            "long",
            PerfitClaimSettings,
            smoke={"items": 2, "training": 1},
            input=_HISTORIES,
        ),
    ),
    presets=(
        Preset("Only what is personal", {"centred": True}),
        Preset("Too few readers to tell", {"crowd": 4, "centred": True}),
        Preset("A layer that cannot tell history from noise", {"layer": 1}),
    ),
)
