"""PerFit: the paper, its claim and its settings."""

from typing import Annotated

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    Choice,
    Control,
    ExampleSettings,
    Number,
    Settings,
    Text,
    TrainingClaimSettings,
    Upload,
)
from backend.core.models import hub

NEWS = "text/huffpost_by_author.jsonl"
TEXT_TOKENS, CROWD, LENDERS, SHOWN = 48, 24, 6, (1, 3, 6)
# Each method's name, and its metric. The claim compares the first two.
KEYS = {
    (PERFIT := "PerFit"): "perfit",
    (COLLECTIVE := "Collective edit"): "collective",
    (PERSONAL := "Personal edit alone"): "personal",
    (LORA := "LoRA per user"): "lora",
    (SHARED_LORA := "Shared LoRA"): "shared_lora",
    (RETRIEVAL := "Retrieval"): "retrieval",
    (COMMONEST := "Commonest answer"): "commonest",
    (UNTRAINED := "Untrained"): "untrained",
}
_READERS = {user: str(user) for user in range(1, LENDERS + 1)}


class Layered(Settings):
    """Where in the model."""

    layer: Annotated[int, Number("Layer", "After which of distilgpt2's six blocks.", 1, 5)] = 3


class Shifts(Layered):
    """The recorded shifts."""

    shown: Annotated[
        int,
        Choice(
            "History in the prompt",
            "Headlines that the reader sorted before.",
            {n: str(n) for n in SHOWN},
        ),
    ] = 3
    crowd: Annotated[int, Number("Readers", "How many to compare.", 3, CROWD)] = CROWD
    centred: Annotated[
        bool, Control("Take away the common shift", "Leaves only what is personal.")
    ] = False


class Swap(Settings):
    """One reader, with another's edit."""

    reader: Annotated[int, Choice("Reader", "Whose wishes count as right.", _READERS)] = 1
    lender: Annotated[int, Choice("Borrow the edit of", "Another reader.", _READERS)] = 2
    text: Annotated[str, Text("Your headline", "To be sorted with each edit.")] = (
        "Ten facts about goldfish"
    )

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(0.4, (hub.DISTILGPT2,))


class Train(Layered, ExampleSettings):
    """Training both stages, and their rivals."""

    dataset: Annotated[
        str,
        Choice(
            "Who",
            "News writers need the real data.",
            {"readers": "Simulated readers", "news": "News writers"},
        ),
    ] = "readers"
    users: Annotated[int, Number("Users", "Each gets an edit.", 2, 12)] = 4
    history: Annotated[int, Number("History", "Items of each user to train on.", 8, 48, 8)] = 32
    personal: Annotated[int, Number("Personal rank", "Directions in a user's edit.", 1, 32)] = 4
    collective: Annotated[
        int, Number("Collective rank", "Directions in the shared edit.", 1, 32)
    ] = 8
    steps: Annotated[
        int,
        Number(
            "Steps",
            "For each user. Shared training gets half of all theirs.",
            1,
            config.TRAINING_STEPS,
            None,
        ),
    ] = 30
    rivals: Annotated[bool, Control("Retrieval and LoRA too", "They take most of the time.")] = True
    ask: Annotated[
        str, Text("Ask every user's model", "A new text. Run again: nothing is retrained.")
    ] = ""

    def needs(self, upload: Upload | None) -> Needs:
        real = self.dataset == "news" and not upload
        each = (1 + 0.07 * self.steps) * (1 + 2.5 * self.rivals) * (2 if real or upload else 1)
        return Needs(
            self.users * each, (hub.DISTILGPT2, *[hub.MINILM] * self.rivals), (NEWS,) * real
        )


class Check(TrainingClaimSettings):
    """Settings of the claim check."""

    @property
    def people(self) -> int:
        """How many users."""
        return max(self.count(quick=6, full=24), 2)

    @property
    def length(self) -> int:
        """Steps for each user."""
        return self.training or 30

    def needs(self, upload: Upload | None) -> Needs:
        if self.size == "full":
            return Needs(
                self.people * (5 + 0.5 * self.length), (hub.DISTILGPT2, hub.MINILM), (NEWS,)
            )
        return Needs(self.people * (0.5 + 0.07 * self.length), (hub.DISTILGPT2,))


PAPER = Paper(
    id="perfit",
    engine=__package__,
    short="PerFit",
    question="How little must change in a model to make it yours?",
    title="PerFit: Exploring Personalization Shifts in Representation Space of LLMs",
    authors="Jiahong Liu, Wenhao Yu, Quanyu Dai, Zhongyang Li, Jieming Zhu, Menglin Yang, Tat-Seng "
    "Chua, Irwin King",
    url="https://openreview.net/forum?id=Lwn67fk9e1",
    claim=ClaimSpec(
        statement="Adding the personal stage beats the collective stage alone.",
        effect="Accuracy on each user's later items, with both edits minus with the collective one "
        "only, paired by user.",
        theirs="On news categories Llama-2-7B goes from 0.792 with the collective stage to 0.818 "
        "with both. A LoRA for each user gets 0.810.",
        quick="A quick run has six simulated readers, who are made to differ, and leaves out LoRA "
        "and retrieval. The full one has 24 real news writers.",
    ),
    experiments=(
        Experiment(
            "perfit.shifts",
            "Show how users' histories shift distilgpt2's hidden state.",
            "instant",
            Shifts,
            "shifts:run",
        ),
        Experiment(
            "perfit.swap",
            "Sort one reader's headlines with their own edit and with another's.",
            "quick",
            Swap,
            "swap:run",
        ),
        Experiment(
            "perfit.train",
            "Train both stages of edits, beside retrieval and a LoRA for each user.",
            "long",
            Train,
            "live:run",
            smoke={"steps": 1, "users": 2, "history": 8, "rivals": False},
            input=Input(
                "Your users' histories",
                "A table of user, input and output, with two users or more of ten rows each. The "
                f"outputs are labels, 40 kinds at most. An input's first {TEXT_TOKENS} tokens are "
                "read.",
                "template.csv",
                (config.ROWS,),
            ),
        ),
        Experiment(
            "perfit.claim",
            "Compare both stages with the collective one alone.",
            "long",
            Check,
            "claim:run",
            smoke={"items": 2, "training": 1},
        ),
    ),
    presets=(
        Preset("Only what is personal", {"centred": True}),
        Preset("Too few readers to tell", {"crowd": 4, "centred": True}),
        Preset("The first layer", {"layer": 1}),
    ),
)
