"""CompreSSM: the paper, its claim and its settings."""

from typing import Annotated

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    Choice,
    Control,
    LabelColumnSettings,
    LabelledSettings,
    Number,
    Settings,
    TrainingClaimSettings,
    Upload,
)
from backend.engines.compressm import findings

TUNING = config.ASSETS / "compressm" / "tuning.json"
RATE = "rate"  # the option that is tuned
STEPWISE, CONVOLUTION = "Step by step", "As a convolution"  # the two ways of running the layer
MOST_CHANNELS = 16  # inputs, and outputs, of a user's system
SNAPSHOTS = 10  # of the recorded layer, after the one before training


def _slowdown(upload: Upload | None) -> float:
    """A step's time grows with the series' length, which a text file's last line shows."""
    last_line = upload.content[-100_000:].strip().rpartition(b"\n")[2] if upload else b""
    return max(min(len(last_line.replace(b",", b" ").split()), config.SERIES.value) / 64, 1)


class CompressmReductionSettings(Settings):
    """The settings of one reduction, which `compressm.reduce` and `compressm.train` share."""

    tolerance: Annotated[
        float,
        Number(
            "Tolerance τ",
            "The share of the sum of Hankel singular values σ that may be dropped.",
            0,
            0.6,
            0.01,
        ),
    ] = 0.15
    keep: Annotated[
        str,
        Choice(
            "States kept",
            "σ is how much a state matters. The paper keeps the largest.",
            {"largest": "Largest σ", "smallest": "Smallest σ", "random": "Random"},
        ),
    ] = "largest"


class CompressmReduceSettings(CompressmReductionSettings):
    """The settings of `compressm.reduce`."""

    trained: Annotated[
        int,
        Number("Training progress (%)", "How far our recorded layer had been trained.", 0, 100, 10),
    ] = 100


class CompressmTrainSettings(CompressmReductionSettings, LabelledSettings):
    """The settings of `compressm.train`: the starting size, and the schedule of reductions."""

    states: Annotated[
        int, Number("Initial state dimension", "The number of states at full size.", 8, 128, 8)
    ] = 64
    cuts: Annotated[int, Number("Reductions", "Evenly spaced attempts to cut states.", 1, 12)] = 4
    until: Annotated[
        float, Number("Last reduction at", "As a share of the run.", 0.1, 0.9, 0.1)
    ] = 0.4
    mode: Annotated[
        str,
        Choice(
            "Reduction rule",
            "How many states go. Pragmatic undoes a reduction that cost accuracy, and stops.",
            {"tolerance": "By tolerance τ", "fixed": "Fixed 10%", "pragmatic": "Pragmatic 10%"},
        ),
    ] = "tolerance"
    steps: Annotated[int, Number("Steps", "For each model.", 20, config.TRAINING_STEPS, None)] = (
        1200
    )
    selective: Annotated[
        bool,
        Control(
            "Selective layer (like Mamba)",
            "The input decides how fast the layer forgets, what it writes and what it reads.",
        ),
    ] = False

    def needs(self, upload: Upload | None) -> Needs:
        step_seconds = 0.03 if self.selective else 0.015
        return Needs(1 + step_seconds * self.steps * _slowdown(upload), parallel=False)


class CompressmTimingSettings(Settings):
    """The settings of `compressm.timing`."""

    repeats: Annotated[
        int, Number("Timed steps", "At each size. A whole training gets 40 times as many.", 1, 50)
    ] = 9

    @property
    def length(self) -> int:
        """The number of steps in each of the whole trainings that are timed."""
        return 40 * self.repeats

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(1.2 * self.repeats, parallel=False)


class CompressmClaimSettings(TrainingClaimSettings, LabelColumnSettings):
    """The settings of `compressm.claim`."""

    @property
    def runs(self) -> int:
        """How many seeds are run."""
        return self.count(quick=5, full=90)

    @property
    def length(self) -> int:
        """How many steps each model trains for."""
        if self.training:
            return max(self.training, 20)
        return 1200 if self.size == "full" else 400

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            steps = 3 * self.own_trainings * self.length
            return Needs(3 + 0.004 * steps * _slowdown(upload), parallel=False)
        return Needs(
            5 + (0.007 * self.runs + 0.014 * min(self.runs, 20)) * self.length, parallel=False
        )


_SERIES = Input(
    "Your labelled series",
    "A row for each series: its values in the order of time, one to a column, and a "
    "label with 2 to 50 classes. It takes 20 rows or more, of equal length.",
    "template.csv",
    (config.ROWS, config.SERIES),
    preview="preview:fill",
)
PAPER = Paper(
    id="compressm",
    engine=__package__,
    short="CompreSSM",
    question="Is it better to start large and shrink than to start small?",
    title="The Curious Case of In-Training Compression of State Space Models",
    authors="Makram Chahine, Philipp Nazari, Daniela Rus, T. Konstantin Rusch",
    url="https://arxiv.org/abs/2510.02823",
    claim=ClaimSpec.of(
        findings.BEATS_SMALL,
        quick="A quick run has five seeds of 400 steps, and the full one 90 of 1,200, for which "
        "the learning rates were tuned.",
    ),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "compressm.reduce",
            "Cut a layer by balanced truncation, and measure the error between its bounds.",
            "instant",
            CompressmReduceSettings,
            input=Input(
                "A system to reduce",
                "A NumPy .npz file of a stable system in discrete time: B, C, and either its poles "
                f"as lambda or a square A. At most {MOST_CHANNELS} inputs and outputs.",
                "template.npz",
                (config.STATES,),
                replaces=("trained",),
            ),
        ),
        Experiment(
            "compressm.train",
            "Train a shrinking model on series, beside a full and a small one.",
            "long",
            CompressmTrainSettings,
            smoke={"steps": 20, "states": 8},
            input=_SERIES,
        ),
        Experiment(
            "compressm.timing",
            "Time a training step at each number of states, and whole trainings, on this machine.",
            "long",
            CompressmTimingSettings,
            smoke={"repeats": 1},
            cached=False,
        ),
        Experiment(
            "compressm.claim",
            "Compare shrinking with starting small and with the full size, in accuracy and time.",
            "long",
            CompressmClaimSettings,
            smoke={"items": 1, "training": 20},
            input=_SERIES,
        ),
    ),
    findings=findings.FINDINGS,
    presets=(
        Preset("Before any training", {"trained": 0}),
        Preset("Cut to the bone", {"tolerance": 0.5}),
        Preset("Keep the wrong states", {"keep": "smallest"}),
    ),
)
