"""Align-SAM: the paper, its claim and its settings."""

from typing import Annotated, Final

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    Control,
    LabelColumnSettings,
    LabelledSettings,
    Number,
    Settings,
    TrainingClaimSettings,
    Upload,
)
from backend.engines.align_sam import findings

SGD: Final = findings.SGD
SAM: Final = "SAM"
DOUBLE: Final = "SAM at 2ρ"
ALIGN: Final = findings.ALIGN
OPTIMISERS = (SGD, SAM, DOUBLE, ALIGN)
EDGES = (3.0, 2.0)  # how far the landscape reaches from its middle, across and up
TUNING = config.ASSETS / "align-sam" / "tuning.json"


class AlignSamWeightSettings(Settings):
    """The paper's λ, which the landscape and the training share."""

    weight: Annotated[
        float,
        Number(
            "Main batch's weight λ",
            "Its weight in the perturbation, against 1 for the auxiliary batch.",
            1,
            4,
            0.25,
        ),
    ] = 2.0


class AlignSamLandscapeSettings(AlignSamWeightSettings):
    """Settings of the four optimisers' runs on a landscape of two weights."""

    radius: Annotated[
        float,
        Number("Perturbation radius ρ", "How far uphill SAM looks before each step.", 0, 0.6, 0.02),
    ] = 0.4
    jitter: Annotated[
        float,
        Number(
            "Batch noise",
            "How far batches disagree: each sees the landscape shifted.",
            0,
            0.4,
            0.02,
        ),
    ] = 0.06
    x: Annotated[
        float, Number("Start: first weight", "Across the map. Or click the map.", -2.75, 2.75, 0.25)
    ] = -2.5
    y: Annotated[float, Number("Start: second weight", "Up the map.", -1.75, 1.75, 0.25)] = 1.25
    moment: Annotated[
        float, Number("Step shown", "From the first (0) to the last (1).", 0, 1, 0.001)
    ] = 1.0


class AlignSamTrainSettings(AlignSamWeightSettings, LabelledSettings):
    """Settings of training a network with each of the four optimisers."""

    noise: Annotated[
        float,
        Number(
            "Label noise",
            "The share of training labels that we make wrong. With your file it starts at 0.",
            0,
            0.8,
            0.1,
        ),
    ] = 0.4
    rho: Annotated[
        float,
        Number(
            "Radius ρ in training",
            "The perturbation's length, over all of the network's weights.",
            0,
            1,
            0.025,
        ),
    ] = 0.4
    updates: Annotated[int, Number("Steps", "For each method.", 1, config.TRAINING_STEPS, None)] = (
        1200
    )
    share: Annotated[
        float, Number("Training rows used", "As a share. Lower it for scarce data.", 0.1, 1, 0.05)
    ] = 1.0
    auxiliary: Annotated[
        int,
        Number("Auxiliary batch size", "The second batch. The main one has 128 rows.", 4, 128, 4),
    ] = 32
    memory: Annotated[
        float,
        Number(
            "Auxiliary momentum",
            "For a running mean of the auxiliary gradient. Agnostic-SAM has 0.9.",
            0,
            0.9,
            0.1,
        ),
    ] = 0.0
    adaptive: Annotated[
        bool, Control("Adaptive (ASAM)", "Large weights are perturbed further.")
    ] = False

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(2 + 0.009 * self.updates, parallel=False)


class AlignSamClaimSettings(TrainingClaimSettings, LabelColumnSettings):
    """Settings of the claim check."""

    @property
    def runs(self) -> int:
        """The number of seeds."""
        return self.count(quick=5, full=20)

    @property
    def length(self) -> int:
        """The number of updates that each method makes."""
        return self.training or (1200 if self.size == "full" else 600)

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            return Needs(3 + 0.005 * self.own_trainings * self.length, parallel=False)
        step_seconds = 0.016 if self.size == "full" else 0.012
        return Needs(5 + step_seconds * self.runs * self.length, parallel=False)


_TABLE = Input(
    "Your labelled table",
    "Columns of numbers or of a few kinds of text, and a label with 2 to 50 classes. "
    "It takes 20 rows or more. No label is changed unless you raise “Label noise”.",
    "template.csv",
    (config.ROWS, config.FEATURES),
    "screening:screen",
    preview="preview:fill",
    neutral={"noise": 0.0},
)
PAPER = Paper(
    id="align-sam",
    engine=__package__,
    short="Align-SAM",
    question="Why should training look for a wide valley, not the deepest?",
    title="Align-SAM: Seeking Flatter Minima for Better Cross-Subset Alignment",
    authors="Van-Anh Nguyen, Mehrtash Harandi, Thanh-Toan Do, Linh Ngo Van, Dinh Phung, Trung Le",
    url="https://openreview.net/forum?id=LvllbDxKZt",
    claim=ClaimSpec.of(
        findings.NOISY,
        quick="A quick run has five seeds of 600 steps, and the full one twenty of 1,200, for "
        "which the radii were tuned.",
    ),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "align-sam.landscape",
            "Send SGD, SAM and Align-SAM down a valley that is deepest where it is narrowest.",
            "instant",
            AlignSamLandscapeSettings,
        ),
        Experiment(
            "align-sam.train",
            "Train a small network on noisy labels with SGD, SAM and Align-SAM.",
            "long",
            AlignSamTrainSettings,
            smoke={"updates": 4, "share": 0.2},
            input=_TABLE,
        ),
        Experiment(
            "align-sam.claim",
            "Compare Align-SAM with SAM under label noise and on few digits, and in agreement.",
            "long",
            AlignSamClaimSettings,
            smoke={"items": 2, "training": 4},
            input=_TABLE,
        ),
    ),
    findings=findings.FINDINGS,
    presets=(
        Preset("Too small a radius", {"radius": 0.06}),
        Preset("Batches that all agree", {"jitter": 0.0}),
        Preset("Batches that quarrel", {"jitter": 0.3}),
    ),
)
