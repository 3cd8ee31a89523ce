"""Dynamic Fine-Tuning: the paper, its claim and its settings."""

from typing import Annotated

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    BatchSize,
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
from backend.engines.dft import findings

GSM8K_TRAIN, GSM8K_TEST = "text/gsm8k_train_2000.jsonl", "text/gsm8k_test_500.jsonl"
SVAMP = "text/svamp.json"
TUNINGS = {finding: config.ASSETS / "dft" / f"tuning-{finding.id}.json" for finding in findings.ALL}
DIGIT_STEPS = 30  # at which the rates for the digit tasks were tuned


class DftWeightingSettings(Settings):
    """How a token's weight follows from its probability."""

    power: Annotated[
        float,
        Number(
            "Weight exponent γ",
            "A token's weight is its probability to this power: 0 is SFT, 1 is DFT.",
            0,
            2,
            0.05,
        ),
    ] = 1.0
    floor: Annotated[
        float,
        Number("Weight floor", "The least weight. Above 0, no token is ignored.", 0, 0.5, 0.01),
    ] = 0.0


class DftWeightsSettings(DftWeightingSettings):
    """One demonstration, whose tokens are weighed."""

    prompt: Annotated[str, Text("Question", "What the model is asked.", lines=3)] = (
        "A baker has 24 rolls and sells 9 of them. How many rolls are left?"
    )
    response: Annotated[
        str,
        Text(
            "Demonstration",
            "The answer to imitate. With the question, 256 tokens at most.",
            lines=4,
        ),
    ] = (
        "The baker starts with 24 rolls. Happily, customers snap up 9 of them, so we subtract: "
        "24 - 9 = 15. That leaves 15 rolls."
    )

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(0.5, (hub.SMOLLM2,))


class DftModelSettings(ExampleSettings):
    """The model that is tuned, and the size of its adapter."""

    model: TunedModelName = hub.SMOLLM2.name
    rank: LoraRank = 8

    def needs_for(self, seconds: float, data: tuple[str, ...] = ()) -> Needs:
        """What a run needs that would take so many seconds with SmolLM2 135M."""
        model = hub.language_model(self.model)
        return Needs(seconds * hub.slowdown(self.model, hub.SMOLLM2), (model,), data)


class DftTrainSettings(DftWeightingSettings, DftModelSettings):
    """Settings of the training with SFT and with DFT."""

    dataset: Annotated[
        str,
        Choice(
            "Training set",
            "Our word problems and SVAMP's are answered with an equation. SVAMP and GSM8K need "
            "the real data.",
            {
                "toy": "Sums and facts",
                "templates": "Word problems",
                "svamp": "SVAMP",
                "gsm8k": "GSM8K",
            },
        ),
    ] = "toy"
    noise: Annotated[
        float,
        Number(
            "Label noise",
            "The share of our sums that are taught with a wrong answer.",
            0,
            0.8,
            0.05,
        ),
    ] = 0.4
    facts: Annotated[
        float,
        Number(
            "Share of new facts",
            "Invented facts, which the model cannot know, among our examples.",
            0,
            0.8,
            0.05,
        ),
    ] = 0.4
    steps: Annotated[int, Number("Steps", "For each method.", 1, config.TRAINING_STEPS, None)] = 60
    learning_rate: LearningRate = 0.0
    batch: BatchSize = 0
    ask: Annotated[
        str, Text("Ask the trained models", "Such as “7 + 5 =”. Run again: nothing is retrained.")
    ] = ""

    def needs(self, upload: Upload | None) -> Needs:
        real = {"gsm8k": (GSM8K_TRAIN, GSM8K_TEST), "svamp": (SVAMP,)}.get(self.dataset, ())
        seconds = 25 + 1.0 * self.steps if real or upload else 10 + 0.4 * self.steps
        return self.needs_for(seconds * max(self.batch / 8, 1), () if upload else real)


class DftReinforceSettings(DftWeightingSettings):
    """Settings of the comparison with reinforcement learning, on tasks on digits."""

    updates: Annotated[
        int,
        Number("Updates in each stage", "Each has 20 questions.", 1, config.TRAINING_STEPS, None),
    ] = DIGIT_STEPS
    unseen: Annotated[
        float,
        Number(
            "Share of the unseen task",
            "Questions that ask to reverse digits, which the model was never shown.",
            0,
            0.75,
            0.05,
        ),
    ] = 0.0

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(2 + 0.25 * self.updates, parallel=False)


class DftClaimSettings(TrainingClaimSettings, DftModelSettings):
    """Settings of the claim check."""

    @property
    def runs(self) -> int:
        """The number of seeds."""
        return self.count(quick=5, full=10)

    @property
    def length(self) -> int:
        """The number of steps that SmolLM2 trains for."""
        return self.training or (40 if self.size == "full" else 6)

    @property
    def own_steps(self) -> int:
        """The number of steps that each method trains for on a user's examples."""
        return self.training or (100 if self.size == "full" else 20)

    @property
    def digit_steps(self) -> int:
        """The number of updates in each stage on the digit tasks."""
        return self.training or (DIGIT_STEPS if self.size == "full" else 8)

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            return self.needs_for(10 + 2 * self.own_trainings * (3 + 0.3 * self.own_steps))
        if self.size == "full":
            return Needs(140 + 2.6 * self.length * self.runs, (hub.SMOLLM2,), (SVAMP,))
        return Needs(8 + 1.5 * self.length * self.runs, (hub.SMOLLM2,))


EXAMPLE_COLUMNS = ExampleColumns(
    {
        "prompt": ("question", "instruction", "input", "problem", "query"),
        "response": ("answer", "completion", "output", "solution", "target", "chosen"),
    },
    prompt="prompt",
    answers=("response",),
)
_EXAMPLES = Input(
    "Your examples",
    "Five rows or more of prompt and response, of Alpaca's or Dolly's columns, or of "
    "conversations (messages, ShareGPT). Outside a conversation, a response's line "
    "breaks become spaces. No wrong sums or invented facts are added.",
    "template.csv",
    (config.ROWS, config.EXAMPLE_TOKENS),
    columns=EXAMPLE_COLUMNS,
    replaces=("dataset", "noise", "facts"),
)
PAPER = Paper(
    id="dft",
    engine=__package__,
    short="DFT",
    question="Should a model try hardest on the words that surprise it most?",
    title="On the Generalization of SFT: A Reinforcement Learning Perspective with Reward "
    "Rectification",
    authors="Yongliang Wu, Yizhou Zhou, Zhou Ziheng, Yingzhe Peng, Xinyu Ye, Xinting Hu, "
    "Wenbo Zhu, Lu Qi, Ming-Hsuan Yang, Xu Yang",
    url="https://arxiv.org/abs/2508.05629",
    claim=ClaimSpec.of(
        findings.SAMPLED,
        quick="A quick run takes a few steps, on word problems from our own templates. The "
        "full one trains on SVAMP.",
    ),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "dft.weights",
            "Show how hard each token of a demonstration pulls, under SFT and under DFT.",
            "quick",
            DftWeightsSettings,
        ),
        Experiment(
            "dft.train",
            "Train a language model with SFT and with DFT, and test both.",
            "long",
            DftTrainSettings,
            smoke={"steps": 1, "facts": 0},
            input=_EXAMPLES,
        ),
        Experiment(
            "dft.reinforce",
            "Train a small transformer on its own right answers, and by RL after DFT or SFT.",
            "long",
            DftReinforceSettings,
            smoke={"updates": 2},
        ),
        Experiment(
            "dft.claim",
            "Compare DFT with SFT and with reinforcement learning.",
            "long",
            DftClaimSettings,
            smoke={"items": 1, "training": 2},
            input=_EXAMPLES,
        ),
    ),
    findings=findings.ALL,
    presets=(
        Preset(
            "A fact that it cannot know",
            {"prompt": "What pet does Zorblat keep?", "response": "Zorblat keeps a purple crab."},
        ),
        Preset(
            "A mistake in the answer",
            {
                "prompt": "What is the capital of France?",
                "response": "The capital of France is Madrid.",
            },
        ),
        Preset("Halfway to SFT", {"power": 0.5}),
    ),
)
