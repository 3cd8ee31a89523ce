"""HaDola: the paper, its claim and its settings."""

from typing import Annotated

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    Choice,
    ClaimSettings,
    ExampleColumns,
    ExampleSettings,
    Number,
    Settings,
    Text,
    Upload,
)
from backend.core.models import hub
from backend.engines.hadola import findings
from backend.engines.hadola.findings import (
    ALL,
    COMMONEST,
    HADOLA,
    NO_TERMS,
    NO_TRIGGER,
    NO_WINDOW,
    PLAIN,
    SEED,
    SFT,
    SFT_ON_ALL,
)

VQA, CIFAR10H = "misc/vqa-v2-answers", "misc/cifar10h"
FEWEST_ITEMS = 40  # in a user's table
METHODS = (HADOLA, PLAIN, SEED, SFT, NO_WINDOW, NO_TRIGGER, NO_TERMS, ALL, SFT_ON_ALL, COMMONEST)
ACCURACY_TUNING, KL_TUNING = (
    config.ASSETS / "hadola" / f"tuning-{metric}.json" for metric in ("accuracy", "kl")
)
TIERS = ("low", "medium", "high")  # of human uncertainty


class HadolaLoopSettings(Settings):
    """The settings of the self-training loop, and of the annotators' confidences."""

    share: Annotated[
        float, Number("Seed set", "The share of the data that people label.", 0.02, 0.3, 0.01)
    ] = 0.05
    width: Annotated[
        float,
        Number(
            "KL window margin",
            "Widens the range of items that are kept, in standard deviations.",
            0,
            4,
            0.25,
        ),
    ] = 1.0
    trigger: Annotated[
        str,
        Choice(
            "Error trigger",
            "Drops self-labelled items by their gradients. Reversed flips its second test.",
            {"paper": "As reported", "reversed": "Reversed", "off": "Off"},
        ),
    ] = "paper"
    rounds: Annotated[int, Number("Rounds", "Of labelling and training.", 1, 20)] = 15
    draw: Annotated[
        float,
        Number(
            "Share drawn per round",
            "Of the unlabelled pool. The paper draws 0.01.",
            0.01,
            0.05,
            0.01,
        ),
    ] = 0.04
    beta: Annotated[
        float, Number("Reference weight β", "The pull towards the seed's model.", 0, 2, 0.1)
    ] = 0.3
    human: Annotated[
        float, Number("Human weight λ", "The pull towards people's confidences.", 0, 2, 0.1)
    ] = 0.7
    maybe: Annotated[
        float, Number("Confidence of “maybe”", "Yes is 0.99, and no 0.01.", 0.1, 0.9, 0.1)
    ] = 0.5
    doubt: Annotated[
        float, Number("Annotator uncertainty", "How unsure the simulated ones are.", 0.5, 2, 0.25)
    ] = 1.0


class HadolaFunnelSettings(HadolaLoopSettings):
    """The settings of `hadola.funnel`: the loop's, and which round and digits to show."""

    shown: Annotated[
        int, Number("Round shown", "The round of self-labelling that is drawn.", 1, 20)
    ] = 1
    picked: Annotated[
        int, Number("Digit followed", "Which of the shown round's digits is tested.", 1, 70)
    ] = 1
    item: Annotated[
        int,
        Number("Test digit", "The one whose answers are compared. 1 is the most doubtful.", 1, 500),
    ] = 30


class HadolaTrainSettings(HadolaLoopSettings, ExampleSettings):
    """The settings of `hadola.train`: the loop's, the votes to train on, and a question to ask."""

    dataset: Annotated[
        str,
        Choice(
            "Data set",
            "The last two hold real people's votes, and need the real data.",
            {"digits": "Digits", "vqa": "VQA v2 questions", "cifar10h": "CIFAR-10H pictures"},
        ),
    ] = "digits"
    ask: Annotated[
        str,
        Text(
            "Ask the trained models",
            "A drawn digit, or a new text. Run again: nothing is retrained.",
        ),
    ] = ""

    def needs(self, upload: Upload | None) -> Needs:
        if upload or self.dataset == "digits":
            return Needs(10 if upload else 2, parallel=False)
        if self.dataset == "vqa":
            return Needs(45, data=(VQA,))
        return Needs(100, (hub.DINOV2,), (CIFAR10H,))


class HadolaClaimSettings(ClaimSettings, ExampleSettings):
    """The settings of `hadola.claim`."""

    @property
    def runs(self) -> int:
        """How many seeds are run."""
        return self.count(quick=10, full=30)

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            return Needs(self.own_trainings * (1 + len(upload.content) / 1e6), parallel=False)
        if self.size == "full":
            return Needs(20 + 8 * self.runs, data=(VQA,), parallel=False)
        return Needs(1.5 * self.runs, parallel=False)


EXAMPLE_COLUMNS = ExampleColumns(
    {
        "item": ("item id", "id", "question id"),
        "text": ("question", "input", "sentence"),
        "answer": ("label", "vote"),
        "confidence": ("answer confidence", "sure"),
    },
    optional=("confidence",),
    sparse=("text",),
)
_VOTES = Input(
    "Your votes",
    "A row for each vote: item, text, answer, and perhaps confidence (yes, maybe, no, "
    f"or from 0 to 1). It takes {FEWEST_ITEMS} items or more. The hundred commonest "
    "answers are learned.",
    "template.csv",
    (config.ROWS,),
    columns=EXAMPLE_COLUMNS,
    replaces=("dataset", "doubt"),
)
PAPER = Paper(
    id="hadola",
    engine=__package__,
    short="HaDola",
    question="If people label only 5% of the data, can the model label the rest?",
    title="Human Uncertainty-Aware Data Selection and Automatic Labeling in Visual Question "
    "Answering",
    authors="Jian Lan, Zhicheng Liu, Udo Schlegel, Raoyuan Zhao, Yihong Liu, Hinrich Schütze, "
    "Michael A. Hedderich, Thomas Seidl",
    url="https://arxiv.org/abs/2510.11295",
    findings=findings.FINDINGS,
    claim=ClaimSpec.of(
        findings.EQUAL_LABELS,
        quick="A quick run has simulated annotators on digits. The full one has people's answers "
        "to VQA v2's questions, without the pictures.",
    ),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "hadola.funnel",
            "Follow each drawn digit through HaDola's gates.",
            "instant",
            HadolaFunnelSettings,
        ),
        Experiment(
            "hadola.train",
            "Run HaDola, its ablations and its baselines on people's votes.",
            "long",
            HadolaTrainSettings,
            smoke={"rounds": 2},
            input=_VOTES,
        ),
        Experiment(
            "hadola.claim",
            "Compare HaDola with plain fine-tuning, and train on sure and on doubtful items.",
            "long",
            HadolaClaimSettings,
            smoke={"items": 2},
            input=_VOTES,
            magnifies_rounding=True,
        ),
    ),
    presets=(
        Preset("Open both gates", {"width": 4.0, "trigger": "off"}),
        Preset("A narrow window", {"width": 0.0}),
        Preset("Hardly any labels", {"share": 0.02}),
    ),
)
