"""ConCM: the paper, its claim and its settings."""

from typing import Annotated

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import Choice, ClaimSettings, Number, Settings, Text, Upload
from backend.core.models import hub
from backend.engines.concm import findings

CIFAR = "misc/cifar100-part"
MOST_SHOTS = 10
TUNING = config.ASSETS / "concm" / "tuning.json"


class ConcmCalibrationSettings(Settings):
    """How a new class is calibrated, and weighed against the base classes."""

    alpha: Annotated[
        float,
        Number(
            "Calibration weight α",
            "How much of a class's prototype is its pictures' mean. Memory fills in the rest.",
            0,
            1,
            0.1,
        ),
    ] = 0.6
    base_weight: Annotated[
        float,
        Number(
            "Base-class loss weight",
            "How much the old classes count, against 2 for the new ones.",
            0,
            4,
            0.05,
        ),
    ] = 0.5


class ConcmShotSettings(ConcmCalibrationSettings):
    """Calibration, with the number of pictures that each new class has."""

    shots: Annotated[
        int,
        Number(
            "Shots per new class",
            "The pictures that each new class is learned from.",
            1,
            MOST_SHOTS,
        ),
    ] = 5


class ConcmStagesSettings(ConcmShotSettings):
    """The settings of `concm.stages`."""

    moment: Annotated[
        float, Number("Moment shown", "From the start (0) to the end (1).", 0, 1, 0.001)
    ] = 0.8

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(0.8, parallel=False)


class ConcmCompareSettings(ConcmShotSettings):
    """The settings of `concm.compare`."""

    dataset: Annotated[
        str,
        Choice(
            "Data set",
            "CIFAR-100 needs the real data, and several minutes the first time.",
            {"creatures": "Creatures", "cifar": "CIFAR-100"},
        ),
    ] = "creatures"

    def needs(self, upload: Upload | None) -> Needs:
        if self.dataset == "cifar":
            return Needs(30, (hub.DINOV2, hub.MINILM), (CIFAR,))
        return Needs(5, parallel=False)


class ConcmTeachSettings(ConcmCalibrationSettings):
    """The settings of `concm.teach`."""

    name: Annotated[
        str,
        Text(
            "Class name",
            "For photos in no folder. With your photos it starts empty, which means “new class”.",
        ),
    ] = "winged creature"
    parts: Annotated[
        str,
        Text(
            "Attributes (parts)",
            "Such as: wings, wheel, stripes. With your photos it starts empty, so the prototype is "
            "their plain mean.",
        ),
    ] = "wing, foot"
    classify: Annotated[
        str,
        Text(
            "Photos to classify",
            "File names among your photos, with commas between. These are neither learned from nor "
            "scored. A click on a photo adds its name.",
        ),
    ] = ""

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(3, (hub.DINOV2, hub.MINILM))


class ConcmClaimSettings(ClaimSettings):
    """The settings of `concm.claim`."""

    @property
    def runs(self) -> int:
        """How many seeds each method is run with."""
        return self.count(quick=8, full=50)

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            return Needs(5 + 0.5 * self.own_trainings, (hub.DINOV2, hub.MINILM))
        if self.size == "full":
            return Needs(
                450 + 17 * self.runs,
                (hub.DINOV2, hub.RESNET50, hub.MINILM),
                (CIFAR,),
                parallel=False,
            )
        return Needs(4 * self.runs, parallel=False)


_PHOTOS = Input(
    "Your photos",
    "Two or more photos of one thing (JPEG, PNG, WebP or HEIC), or a zip with a "
    "folder for each class. The last photo of each class is held out as its test. To "
    "classify a photo of anything else, add it too, and name it in “Photos to "
    "classify”.",
    "template.zip",
    (config.PHOTOS,),
    "photos:screen",
    many=config.PHOTOS,
    neutral={"name": "", "parts": ""},
)
PAPER = Paper(
    id="concm",
    engine=__package__,
    short="ConCM",
    question="How do you learn a new class from five pictures, and forget no old one?",
    title="Consistency-Driven Calibration and Matching for Few-Shot Class-Incremental Learning",
    authors="Qinzhe Wang, Zixuan Chen, Keke Huang, Xiu Su, Chunhua Yang, Chang Xu",
    url="https://arxiv.org/abs/2506.19558",
    claim=ClaimSpec.of(
        findings.BEATS_FIXED,
        quick="A quick run uses our generated creatures. The full one uses CIFAR-100, for which "
        "the methods were tuned.",
    ),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "concm.stages",
            "Add classes stage by stage, with ConCM and with a fixed structure.",
            "quick",
            ConcmStagesSettings,
            magnifies_rounding=True,
        ),
        Experiment(
            "concm.compare",
            "Compare ConCM with each of its halves, a fixed structure and plain prototypes.",
            "long",
            ConcmCompareSettings,
            magnifies_rounding=True,
        ),
        Experiment(
            "concm.teach",
            "Add a class of your own to CIFAR-100's sixty, from a few photos.",
            "long",
            ConcmTeachSettings,
            input=_PHOTOS,
        ),
        Experiment(
            "concm.claim",
            "Compare ConCM with a fixed structure, with each of its halves and with prototypes.",
            "long",
            ConcmClaimSettings,
            smoke={"items": 1},
            input=_PHOTOS,
            magnifies_rounding=True,
        ),
    ),
    findings=findings.FINDINGS,
    presets=(
        Preset("A single picture", {"shots": 1}),
        Preset("Only the memory's guess", {"alpha": 0.0}),
        Preset("No calibration of the mean", {"alpha": 1.0}),
    ),
)
