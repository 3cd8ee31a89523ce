"""EMBridge: the paper, its claim and its settings."""

import json
import re
from typing import Annotated, Self

from pydantic import field_validator, model_validator

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    Choice,
    ClaimSettings,
    Control,
    Number,
    Settings,
    TableSettings,
    Text,
    Upload,
)
from backend.core.data import datasets
from backend.engines.emg import findings

TUNING_PEOPLE = (1, 2, 3, 4, 7, 8, 9, 10, 11, 12)  # also the only ones pre-trained on
REPORTED_PEOPLE = (*range(13, 23), 25)
SHOWN_PERSON = REPORTED_PEOPLE[0]
SIMULATED_PERSON = 0  # the simulated forearm that `emg.explore` shows
FOLDS = ((1, 4, 7, 10), (2, 5, 8, 11), (3, 6, 9, 12))
FINGERS = ("index", "middle", "ring", "little")
JOINTS = (*FINGERS, "thumb_across", "thumb")
# 11 and 12 are named as the glove shows them, which is the reverse of the usual list.
_THUMB = ("thumb in", "thumb out", "lift thumb", "bend thumb")
_FINGER_MOVES = [f"{verb} {finger} finger" for finger in FINGERS for verb in ("bend", "lift")]
GESTURES = dict(enumerate([*_FINGER_MOVES, *_THUMB], 1))
POSED = len(GESTURES) + 1  # the number of the gesture that a visitor poses
NAMES = GESTURES | {POSED: "your pose"}
ELECTRODES, RING = 10, 8  # the first eight lie around the forearm
# The settings that each switch off one part of the method.
PARTS = ("emg_mae", "pose_mae", "frozen", "qformer", "infonce", "mprl", "cascle")
STRIP_RATE = 25  # Hz, of the signal as it is drawn
STEPS, STEPS_ACROSS_PEOPLE = 300, 1000
TUNING = config.ASSETS / "emg" / "tuning.json"
SECONDS_PER_STEP = 0.02  # of EMBridge; the other methods are reckoned in multiples of it

RecordingChoice = Annotated[
    str,
    Choice(
        "Recording",
        f"The real forearm is person {SHOWN_PERSON} of NinaPro DB1.",
        {"simulated": "Simulated", "ninapro": "Real (NinaPro)"},
    ),
]
NoveltyGateSwitch = Annotated[
    bool,
    Control(
        "Novelty gate (our addition)",
        "Among all gestures, first decide whether a window is like any seen one.",
    ),
]


def _data_files(recording: str) -> tuple[str, ...]:
    return (datasets.ninapro(SHOWN_PERSON),) if recording == "ninapro" else ()


class EmgExploreSettings(Settings):
    """The settings of `emg.explore`: a gesture, the electrodes' faults, and the window to show."""

    recording: RecordingChoice = "simulated"
    gesture: Annotated[
        int,
        Choice("Gesture", "Of our three models, the one that never saw its EMG answers.", NAMES),
    ] = 5
    gallery: Annotated[
        str,
        Choice(
            "Pose gallery",
            "The poses that the model may answer with.",
            {"unseen": "4 unseen gestures", "all": "All 12"},
        ),
    ] = "unseen"
    novelty_gate: NoveltyGateSwitch = True
    noise: Annotated[float, Number("Electrode noise", "Added to every channel.", 0, 3, 0.1)] = 0.0
    shift: Annotated[
        float,
        Number("Electrode shift", "How far the armband is turned, in electrodes.", -2, 2, 0.1),
    ] = 0.0
    dead: Annotated[
        int, Number("Dead electrode", "The one that gives no signal. 0 is none.", 0, ELECTRODES)
    ] = 0
    moment: Annotated[
        float,
        Number(
            "Window shown",
            "From the start (0) to the end (1) of the three test repetitions.",
            0,
            1,
            0.002,
        ),
    ] = 0.5
    pose: Annotated[
        str,
        Text(
            "Your pose",
            'A new gesture, as joints from -1 (lifted) to 1 (bent): {"index": 1, "little": -0.5}.',
            private=False,
        ),
    ] = ""

    @field_validator("pose")
    @classmethod
    def _joint_values(cls, text: str) -> str:
        try:
            joints = {name: float(value) for name, value in json.loads(text or "{}").items()}
        except (ValueError, TypeError, AttributeError, RecursionError, OverflowError):
            joints = {"": 0}
        if not all(name in JOINTS and -1 <= value <= 1 for name, value in joints.items()):
            raise ValueError(f"must be JSON that gives any of {', '.join(JOINTS)} from -1 to 1")
        moved = {name: joints[name] for name in JOINTS if joints.get(name)}
        return json.dumps(moved) if moved else ""

    @model_validator(mode="after")
    def _posed_gesture_is_available(self) -> Self:
        if self.gesture == POSED and not self.pose:
            raise ValueError("There is no pose yet. Move a finger under “Pose a new gesture”.")
        if self.gesture == POSED and self.recording != "simulated":
            raise ValueError(
                "The real person never made your pose. Set Recording to Simulated, or choose "
                "another gesture."
            )
        return self

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(0.5, data=_data_files(self.recording))


def _ablation_switch(label: str, without: str) -> Control:
    return Control(label, f"Without it, {without}.")


class EmgRecordingSettings(TableSettings):
    """How a recording is read, and which of its gestures are held out."""

    unseen: Annotated[
        str,
        Text(
            "Gestures to hold out",
            "Two or more numbers. Their muscle signals are never trained on.",
            private=False,
            joiner=",",
        ),
    ] = "1,4,7,10"
    rate: Annotated[
        int,
        Number(
            "Sampling rate (Hz)",
            "A table needs it. A .mat file's own comes first.",
            0,
            10_000,
            None,
        ),
    ] = 0
    signal: Annotated[
        str,
        Choice(
            "Kind of EMG",
            "Raw EMG is filtered and rectified. An envelope has been already.",
            {"auto": "Find out", "raw": "Raw", "envelope": "Envelope"},
        ),
    ] = "auto"
    emg_columns: Annotated[
        str,
        Text("EMG columns", "Names, or a pattern such as ch*. Empty finds them.", joiner=","),
    ] = ""
    pose_columns: Annotated[str, Text("Pose columns", "The same, or none.", joiner=",")] = ""
    gesture_column: Annotated[str, Text("Gesture column", "Empty finds it.")] = ""
    repetition_column: Annotated[
        str, Text("Repetition column", "Empty finds it, or else counts each gesture's runs.")
    ] = ""
    rest: Annotated[
        str,
        Text(
            "Rest label",
            "Rows with it are left out. Empty takes 0, rest, relax and idle; none keeps them.",
            joiner=",",
        ),
    ] = ""

    @field_validator("unseen")
    @classmethod
    def _gesture_numbers(cls, text: str) -> str:
        words = re.split(r"[,;\s]+", text.strip(",; "))
        if (
            not all(re.fullmatch(r"0|[1-9][0-9]{0,2}", word) for word in words)
            or len(set(words)) < 2
        ):
            raise ValueError("must be two or more gesture numbers, such as 1,4,7,10")
        return ",".join(sorted(set(words), key=int))

    @property
    def held_out(self) -> tuple[int, ...]:
        """The numbers of the unseen gestures."""
        return tuple(int(word) for word in self.unseen.split(","))


class EmgZeroShotSettings(EmgRecordingSettings):
    """The settings of `emg.zero-shot`: the recording, and the method's parts."""

    recording: RecordingChoice = "simulated"
    steps: Annotated[
        int, Number("Training steps", "More takes longer.", 10, config.TRAINING_STEPS, 10)
    ] = STEPS
    pretrained: Annotated[
        bool,
        Control(
            "Pre-trained weights",
            "Start from ten other people's data, if 1,4,7,10 or 2,5,8,11 or 3,6,9,12 are held out.",
        ),
    ] = True
    novelty_gate: NoveltyGateSwitch = True
    gaussians: Annotated[
        bool,
        Control(
            "Gaussian model (our addition)",
            "Also predict each gesture's EMG, and weigh how well a window fits it.",
        ),
    ] = True
    emg_mae: Annotated[
        bool, _ablation_switch("EMG autoencoder", "that encoder starts untrained")
    ] = True
    pose_mae: Annotated[
        bool, _ablation_switch("Pose autoencoder", "that encoder starts untrained")
    ] = True
    frozen: Annotated[
        bool, _ablation_switch("Frozen pose encoder", "both encoders are aligned")
    ] = True
    qformer: Annotated[
        bool, _ablation_switch("Q-Former", "a linear layer does its job, and no MPRL")
    ] = True
    infonce: Annotated[
        bool, _ablation_switch("InfoNCE loss", "a window's own pose earns nothing")
    ] = True
    mprl: Annotated[bool, _ablation_switch("MPRL loss", "hidden poses are not filled in")] = True
    cascle: Annotated[
        bool, _ablation_switch("CASCLe loss", "similar poses earn no part credit")
    ] = True

    @model_validator(mode="after")
    def _has_a_loss(self) -> Self:
        if not (self.infonce or self.cascle or (self.mprl and self.qformer)):
            raise ValueError(
                "Nothing would train: switch on InfoNCE loss, CASCLe loss, or MPRL loss with the "
                "Q-Former."
            )
        return self

    def needs(self, upload: Upload | None) -> Needs:
        files = () if upload else _data_files(self.recording)
        return Needs(
            3 + (1.6 * self.steps + 3 * min(self.steps, 150)) * SECONDS_PER_STEP,
            data=files,
            parallel=False,
        )


class EmgClaimSettings(ClaimSettings, EmgRecordingSettings):
    """The settings of `emg.claim`."""

    training: Annotated[
        int,
        Number("Steps per model", "0 leaves it to the size.", 0, config.TRAINING_STEPS, None),
    ] = 0

    @property
    def people(self) -> int:
        """How many new people the models are tested on."""
        return self.count(quick=5, full=len(REPORTED_PEOPLE))

    @property
    def seeds(self) -> int:
        """How many times each model is trained. The seeds take the three folds in turn."""
        return min(self.people + 1, 12)

    @property
    def steps(self) -> int:
        """How many steps each autoencoder takes, and each alignment."""
        return self.training or (STEPS_ACROSS_PEOPLE if self.size == "full" else 30)

    @property
    def own_steps(self) -> int:
        """How many steps each alignment takes on a user's recording."""
        return self.training or (STEPS if self.size == "full" else 100)

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            steps = 2 * self.own_trainings * self.own_steps
            return Needs(5 + steps * SECONDS_PER_STEP, parallel=False)
        seconds = self.seeds * (4 + 8 * self.steps * SECONDS_PER_STEP)
        if self.size == "quick":
            return Needs(seconds + self.people, parallel=False)
        files = tuple(map(datasets.ninapro, (*TUNING_PEOPLE, *REPORTED_PEOPLE[: self.people])))
        return Needs(seconds + 30 * self.people, data=files, parallel=False)


_RECORDING = Input(
    "Your recording",
    "A NinaPro .mat file (emg, glove, restimulus, rerepetition), or a table with one "
    "row per sample and columns such as emg1, emg2, pose1, pose2 and gesture, whose "
    "Sampling rate you state. Without poses it can only learn from labelled EMG.",
    "template.mat",
    (config.UNPACKED_MB, config.SAMPLES, config.COLUMNS),
    "matlab:screen",
    replaces=("recording",),
    preview="preview:fill",
)
PAPER = Paper(
    id="emg",
    engine=__package__,
    short="EMG gestures",
    question="Can a wristband recognise a gesture whose muscle signals it has never seen?",
    title="EMBridge: Enhancing Gesture Generalization from EMG Signals through Cross-Modal "
    "Representation Learning",
    authors="Wenhui Cui, Christopher M. Sandino, Hadi Pouransari, Ran Liu, Juri Minxha, "
    "Ellen L. Zippi, Erdrin Azemi, Behrooz Mahasseni",
    url="https://openreview.net/forum?id=LqrWNdceum",
    claim=ClaimSpec.of(
        findings.UNSEEN,
        quick="A quick run is the same test with 6 seeds, brief training, and simulated people, "
        "which try the code and not the method. The full one has 12 seeds and real people.",
    ),
    findings=(findings.UNSEEN, findings.SEEN, findings.AGAINST_REGRESSION),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "emg.explore",
            "Recognise a gesture that the model was never trained on, window by window.",
            "quick",
            EmgExploreSettings,
        ),
        Experiment(
            "emg.zero-shot",
            "Train or adapt EMBridge on a recording, and test it on held-out gestures.",
            "long",
            EmgZeroShotSettings,
            smoke={"steps": 10},
            input=_RECORDING,
        ),
        Experiment(
            "emg.claim",
            "Test EMBridge on new people, against plain contrastive alignment and regression.",
            "long",
            EmgClaimSettings,
            smoke={"items": 1, "training": 8},
            input=_RECORDING,
            magnifies_rounding=True,
        ),
    ),
    presets=(
        Preset("Let it answer with all 12", {"gallery": "all"}),
        Preset("The band slips", {"shift": 1.0}),
        Preset("Teach it a new sign", {"gesture": POSED, "pose": '{"middle": 1.0, "ring": 1.0}'}),
    ),
)
