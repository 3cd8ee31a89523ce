"""RAPPO: the paper, its claim and its settings."""

from typing import Annotated, Self

from pydantic import model_validator

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    Choice,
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
from backend.engines.rappo import findings

IMDB = "text/imdb_preference_pairs.jsonl"
LINEAR_STEPS = 200  # the training steps of the linear policy
WRITING_TUNING, LOSSES_TUNING, NOISE_TUNING = (
    config.ASSETS / "rappo" / f"tuning-{name}.json" for name in ("writing", "losses", "noise")
)


class RappoDroppingSettings(Settings):
    """Noisy labels, and what RAPPO drops from each batch."""

    noise: Annotated[
        float,
        Number(
            "Label noise",
            "The share of training labels that we flip. With your file it starts at 0.",
            0,
            0.5,
            0.05,
        ),
    ] = 0.2
    q: Annotated[
        int,
        Number("Pairs dropped per batch, q", "Those with the largest loss go. 0 drops none.", 0, 8),
    ] = 2
    gate: Annotated[
        float,
        Number(
            "Alignment threshold ln τ",
            "The gate: a pair whose reference margin is above it is never dropped.",
            -30,
            30,
            1,
        ),
    ] = 0.0
    batch: Annotated[int, Number("Batch size", "Pairs in each step.", 4, 32)] = 16
    beta: Annotated[
        float,
        Number(
            "DPO strength β", "Lower lets the model move further from the reference.", 0.05, 1, 0.05
        ),
    ] = 0.1
    rule: Annotated[
        str,
        Choice(
            "Dropping rule",
            "The authors' code also drops when few pairs are unaligned, and averages otherwise.",
            {"paper": "The paper's", "code": "The code's"},
        ),
    ] = "paper"
    loss: Annotated[
        str,
        Choice(
            "Preference loss",
            "The filter works inside any of them. SimPO ignores β.",
            findings.LOSS_NAMES,
        ),
    ] = "dpo"

    @model_validator(mode="after")
    def _leaves_a_pair_to_train_on(self) -> Self:
        if self.q >= self.batch:
            raise ValueError("“Pairs dropped per batch, q” must be less than “Batch size”.")
        return self


class RappoPairsSettings(RappoDroppingSettings):
    """The settings of `rappo.pairs`, which trains the linear policy and shows one of its steps."""

    step: Annotated[
        int, Number("Step shown", "Each training step draws another batch.", 1, LINEAR_STEPS)
    ] = LINEAR_STEPS // 2


class RappoModelSettings(ExampleSettings):
    """The model that is tuned, and the size of its adapter."""

    model: TunedModelName = hub.DISTILGPT2.name
    rank: LoraRank = 8


class RappoTrainSettings(RappoDroppingSettings, RappoModelSettings):
    """The settings of `rappo.train`, which tunes a language model with LoRA."""

    dataset: Annotated[
        str,
        Choice(
            "Preference pairs",
            "IMDb needs the real data.",
            {"generated": "Generated", "imdb": "IMDb"},
        ),
    ] = "generated"
    steps: Annotated[int, Number("Steps", "For each method.", 1, config.TRAINING_STEPS, None)] = 10
    learning_rate: LearningRate = 0.0
    tested: Annotated[
        int, Number("Held-out pairs", "At most this many are kept for the test.", 4, 400, None)
    ] = 48
    ask: Annotated[
        str, Text("Prompt to continue", "Run again after a change: nothing is retrained.")
    ] = ""

    def needs(self, upload: Upload | None) -> Needs:
        uses_imdb = self.dataset == "imdb" and not upload
        seconds = 8 + self.tested / 6 + self.steps * self.batch / 5
        return Needs(
            seconds * hub.slowdown(self.model, hub.DISTILGPT2),
            (hub.language_model(self.model), hub.SENTIMENT),
            (IMDB,) if uses_imdb else (),
        )


class RappoClaimSettings(TrainingClaimSettings, RappoModelSettings):
    """The settings of `rappo.claim`, whose `items` are seeds."""

    prompts: Annotated[
        int,
        Number(
            "Prompts in the claim",
            "Held-out prompts to test on. 0 leaves it to the size.",
            0,
            300,
            None,
        ),
    ] = 0

    @property
    def runs(self) -> int:
        """How many seeds distilgpt2 is tuned with, by each method."""
        return self.count(quick=5, full=10)

    @property
    def linear_runs(self) -> int:
        """How many seeds the linear policy is trained with, by each method."""
        return self.count(quick=5, full=20)

    @property
    def steps(self) -> int:
        """How many steps distilgpt2 is tuned for."""
        return self.training or (24 if self.size == "full" else 8)

    @property
    def own_steps(self) -> int:
        """How many steps each method trains for on a user's pairs."""
        return self.training or (40 if self.size == "full" else 12)

    @property
    def continued(self) -> int:
        """How many prompts each tuned model continues."""
        return self.prompts or (200 if self.size == "full" else 24)

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            step_seconds = 0.6 if self.size == "full" else 0.3
            seconds = 10 + 3 * self.own_trainings * (1.5 + step_seconds * self.own_steps)
            model = hub.language_model(self.model)
            return Needs(seconds * hub.slowdown(self.model, hub.DISTILGPT2), (model,))
        models = (hub.DISTILGPT2, hub.SENTIMENT)
        if self.size == "full":
            return Needs(200 + self.runs * (0.8 * self.steps + self.continued / 6), models, (IMDB,))
        return Needs(10 + self.runs * (0.4 * self.steps + self.continued / 6), models)


EXAMPLE_COLUMNS = ExampleColumns(
    {
        "prompt": ("question", "instruction", "input", "context", "conversations", "messages"),
        "chosen": (
            "preferred",
            "better",
            "accepted",
            "good",
            "chosen response",
            "preferred output",
        ),
        "rejected": ("dispreferred", "worse", "bad", "rejected response", "non preferred output"),
    },
    prompt="prompt",
    answers=("chosen", "rejected"),
)
_PAIRS = Input(
    "Your pairs",
    "A table of prompt, chosen and rejected, or in another of TRL's preference "
    "layouts, with ten pairs or more. None of your "
    "labels is flipped unless you raise “Label noise”.",
    "template.csv",
    (config.ROWS, config.EXAMPLE_TOKENS),
    columns=EXAMPLE_COLUMNS,
    replaces=("dataset",),
    neutral={"noise": 0.0},
)
PAPER = Paper(
    id="rappo",
    engine=__package__,
    short="RAPPO",
    question="Can a model learn our taste better by ignoring some of our votes?",
    title="Keep the Best, Forget the Rest: Reliable Alignment with Order-Aware Preference "
    "Optimization",
    authors="Jiahui Zhu, Yuanjie Shi, Xiyue Peng, Xin Liu, Yan Yan, Honghao Wei",
    url="https://openreview.net/forum?id=LrHfYPFTtg",
    claim=ClaimSpec.of(
        findings.SENTIMENT,
        quick="A quick run trains briefly on generated pairs, with five seeds and 24 prompts. The "
        "full one uses people's rewrites of IMDb reviews, ten seeds and 200 prompts.",
    ),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "rappo.pairs",
            "Train a linear policy four ways on noisy pairs, and show which pairs RAPPO drops.",
            "instant",
            RappoPairsSettings,
        ),
        Experiment(
            "rappo.train",
            "Tune a language model with LoRA four ways, test it, and let it write.",
            "long",
            RappoTrainSettings,
            smoke={"steps": 1, "batch": 4, "tested": 4},
            input=_PAIRS,
        ),
        Experiment(
            "rappo.claim",
            "Judge what distilgpt2 writes after RAPPO and after DPO, and try the filter in IPO and "
            "SimPO.",
            "long",
            RappoClaimSettings,
            smoke={"items": 2, "training": 1, "prompts": 2},
            input=_PAIRS,
        ),
    ),
    presets=(
        Preset("Clean labels", {"noise": 0.0}),
        Preset("Drop three times as many", {"q": 6}),
        Preset("Open the gate", {"gate": 30.0}),
    ),
    findings=(findings.SENTIMENT, findings.IN_IPO, findings.IN_SIMPO, findings.SAFETY),
)
