"""ReLIFT: the paper, its claim and its settings."""

from typing import Annotated

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    BatchSize,
    Choice,
    ClaimSettings,
    Control,
    ExampleColumns,
    ExampleSettings,
    LearningRate,
    LoraRank,
    Number,
    Settings,
    Text,
    Upload,
)
from backend.core.models import hub
from backend.core.models.hub import TunedModelName
from backend.engines.relift import findings

METHODS = {
    "relift": "ReLIFT",
    "rl": "RL",
    "sft": "SFT",
    "sft-rl": "SFT then RL",
    "rl-sft": "RL + SFT loss",
}
SECONDS_PER_ITERATION = 0.15  # of all five methods, at 8 rollouts
UNREACHABLE_SHARES = (0.0, 0.1, 0.25)  # the claim check's mixes: the share of the unseen task
TUNING = config.ASSETS / "relift" / "tuning.json"


class ReliftSamplingSettings(Settings):
    """How a question's answers are sampled and compared."""

    rollouts: Annotated[
        int, Number("Rollouts per question, N", "A rollout is one try: a sampled answer.", 2, 16)
    ] = 8
    normalise: Annotated[
        bool,
        Control(
            "Normalise advantages",
            "Divides them by their standard deviation, as the paper does. Its code does not.",
        ),
    ] = False


class ReliftDigitTaskSettings(ReliftSamplingSettings):
    """The mix of digit tasks."""

    unseen: Annotated[
        float,
        Number(
            "Share of the unseen task",
            "Questions that ask to reverse digits, which the model was never shown.",
            0,
            1,
            0.05,
        ),
    ] = 0.25


class ReliftRolloutsSettings(ReliftDigitTaskSettings):
    """Settings of one batch of rollouts."""

    stage: Annotated[
        str,
        Choice(
            "Checkpoint",
            "The model before training, or after it.",
            {"base": "Untrained", "rl": "After RL", "relift": "After ReLIFT"},
        ),
    ] = "base"

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(0.2)


class ReliftTrainingSettings(ReliftSamplingSettings):
    """The settings of the supervised steps, which both trainings share."""

    alpha: Annotated[
        float,
        Number("Entropy bonus α", "Keeps the supervised step from overconfidence.", 0, 0.1, None),
    ] = 1e-4
    trigger: Annotated[
        str,
        Choice(
            "Questions buffered",
            "The hardest have no right rollout. The paper's ablation takes as many at random.",
            {"hardest": "Hardest", "random": "Random"},
        ),
    ] = "hardest"


class ReliftTrainSettings(ReliftTrainingSettings, ReliftDigitTaskSettings):
    """Settings of training the small transformer with five methods."""

    iterations: Annotated[
        int, Number("Iterations", "Each has 32 questions.", 1, config.TRAINING_STEPS, None)
    ] = 150
    threshold: Annotated[
        int,
        Number(
            "Buffer size, M", "This many buffered questions set off a supervised step.", 4, 128, 4
        ),
    ] = 16
    errors: Annotated[
        float,
        Number(
            "Teacher's error rate",
            "The share of demonstrations that are wrong, and so thrown away.",
            0,
            1,
            0.05,
        ),
    ] = 0.0
    ask: Annotated[
        str,
        Text(
            "Ask the trained models",
            "copy, add, rotate or reverse, and five digits.",
            private=False,
        ),
    ] = "reverse 20261"

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(
            3 + self.iterations * SECONDS_PER_ITERATION * self.rollouts / 8, parallel=False
        )


class ReliftModelSettings(ExampleSettings):
    """The language model that is tuned, and the size of its adapter."""

    model: TunedModelName = hub.SMOLLM2.name
    rank: LoraRank = 8

    def needs_for(self, seconds: float) -> Needs:
        """What a run needs that would take so many seconds with SmolLM2 135M."""
        model = hub.language_model(self.model)
        return Needs(seconds * hub.slowdown(self.model, hub.SMOLLM2), (model,))


class ReliftArithmeticSettings(ReliftTrainingSettings, ReliftModelSettings):
    """Settings of training a language model with one method."""

    method: Annotated[str, Choice("Method", "One for each run.", METHODS)] = "relift"
    rounds: Annotated[
        int,
        Number("LoRA iterations", "Each has a batch of questions.", 1, config.TRAINING_STEPS, None),
    ] = 10
    learning_rate: LearningRate = 0.0
    batch: BatchSize = 0
    tested: Annotated[
        int, Number("Held-out questions", "At most this many are kept for the test.", 2, 80, None)
    ] = 16
    question: Annotated[
        str, Text("Ask the trained model", "Run again after a change: nothing is retrained.")
    ] = ""

    def needs(self, upload: Upload | None) -> Needs:
        rounds = self.rounds * max(self.batch / 8, 1)
        return self.needs_for((self.tested + rounds * self.rollouts / 3) * (3 if upload else 1))


class ReliftClaimSettings(ClaimSettings, ReliftModelSettings):
    """Settings of the claim check."""

    training: Annotated[
        int,
        Number(
            "Iterations in the claim", "0 leaves it to the size.", 0, config.TRAINING_STEPS, None
        ),
    ] = 0

    @property
    def runs(self) -> int:
        """The number of seeds."""
        return self.count(quick=5, full=10)

    @property
    def length(self) -> int:
        """The number of iterations that each method trains for."""
        return self.training or (75 if self.size == "full" else 35)

    @property
    def own_rounds(self) -> int:
        """The number of iterations that each method trains for on a user's questions."""
        return self.training or (16 if self.size == "full" else 5)

    @property
    def mixes(self) -> list[int]:
        """The mixes of tasks, as places in `UNREACHABLE_SHARES`."""
        return [0, 1, 2] if self.size == "full" else [2]

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            testing = 30 if self.size == "full" else 10
            return self.needs_for(10 + self.own_trainings * (4 * testing / 3 + 3 * self.own_rounds))
        return Needs(self.runs * len(self.mixes) * (1.5 + 0.18 * self.length), parallel=False)


EXAMPLE_COLUMNS = ExampleColumns(
    {
        "question": ("prompt", "problem", "instruction", "input"),
        "answer": (
            "result",
            "final answer",
            "target",
            "label",
            "completion",
            "output",
            "response",
            "solution",
        ),
        "solution": ("equation", "working", "demonstration", "explanation"),
    },
    prompt="question",
    answers=("answer",),
    optional=("solution",),
)
_QUESTIONS = Input(
    "Your questions",
    "A table of question, answer and perhaps solution, with ten rows or more. An "
    "output is right if its last number (or with none, its text) is the answer. A "
    "question may have about 110 tokens and a solution 48.",
    "template.csv",
    (config.ROWS,),
    columns=EXAMPLE_COLUMNS,
)
PAPER = Paper(
    id="relift",
    engine=__package__,
    short="ReLIFT",
    question="How can a model learn from rewards when it never gets the answer right?",
    title="Learning What Reinforcement Learning Can't: Interleaved Online Fine-Tuning for Hardest "
    "Questions",
    authors="Lu Ma, Hao Liang, Meiyi Qiang, Lexiang Tang, Xiaochen Ma, Zhen Hao Wong, Junbo Niu, "
    "Chengyu Shen, Runming He, Yanhao Li, Bin Cui, Wentao Zhang",
    url="https://arxiv.org/abs/2506.07527",
    claim=ClaimSpec.of(
        findings.AT_EQUAL_DEMONSTRATIONS,
        quick="A quick run trains about half as long, and only on the mix in which RL cannot reach "
        "a quarter of the questions.",
    ),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "relift.rollouts",
            "Sample and verify one batch of answers, and show what can be learned from each.",
            "quick",
            ReliftRolloutsSettings,
        ),
        Experiment(
            "relift.train",
            "Train a small transformer with ReLIFT, RL, SFT, and two other hybrids of those.",
            "long",
            ReliftTrainSettings,
            smoke={"iterations": 2},
            magnifies_rounding=True,
        ),
        Experiment(
            "relift.arithmetic",
            "Train a language model with one of those, on arithmetic or your own questions.",
            "long",
            ReliftArithmeticSettings,
            smoke={"rounds": 1, "rollouts": 2, "tested": 2},
            input=_QUESTIONS,
        ),
        Experiment(
            "relift.claim",
            "Compare ReLIFT with other hybrids, and RL with SFT at each difficulty.",
            "long",
            ReliftClaimSettings,
            smoke={"items": 1, "training": 2},
            input=_QUESTIONS,
        ),
    ),
    findings=(
        findings.AT_EQUAL_DEMONSTRATIONS,
        findings.AT_EQUAL_TIME,
        findings.UNFAMILIAR,
        findings.RL_ON_EASY,
        findings.SFT_ON_HARDEST,
    ),
    presets=(
        Preset("After RL alone", {"stage": "rl"}),
        Preset("After ReLIFT", {"stage": "relift"}),
        Preset("Only two tries", {"rollouts": 2}),
    ),
)
