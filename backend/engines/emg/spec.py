"""EMBridge: the paper, its claim and its settings."""

import re
from typing import Annotated

from pydantic import field_validator

from backend.core import config
from backend.core.contract import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.settings import Choice, ClaimSettings, Needs, Number, Settings, Text, Upload

NINAPRO = "emg/ninapro_db1"
REPORTED_PEOPLE = (*range(13, 23), 25)  # people up to 12 are for tuning
FOLDS = ((1, 4, 7, 10), (2, 5, 8, 11), (3, 6, 9, 12))
GESTURES = dict(
    enumerate(
        [
            f"{verb} {f} finger"
            for f in ("index", "middle", "ring", "little")
            for verb in ("bend", "lift")
        ]
        + ["thumb in", "thumb out", "bend thumb", "lift thumb"],
        1,
    )
)
SECONDS_PER_STEP = 0.05


class Explore(Settings):
    """One window of the simulated recording."""

    gesture: Annotated[int, Choice("Gesture", "What the simulated hand does.", GESTURES)] = 3
    moment: Annotated[
        float, Number("Moment", "Scrub through three repetitions kept for testing.", 0, 1, 0.02)
    ] = 0.5
    noise: Annotated[float, Number("Electrode noise", "Added to every channel.", 0, 3, 0.1)] = 0.0
    gallery: Annotated[
        str,
        Choice(
            "Choose among",
            "The poses that the model may answer with.",
            {"unseen": "4 unseen gestures", "all": "All 12"},
        ),
    ] = "unseen"


class ZeroShot(Settings):
    """Training on one recording."""

    unseen: Annotated[
        str,
        Text(
            "Gestures to hold out",
            "Two or more numbers. Their muscle signals are never trained on.",
            private=False,
            joiner=",",
        ),
    ] = "1,4,7,10"
    steps: Annotated[
        int, Number("Training steps", "More takes longer.", 10, config.TRAINING_STEPS, 10)
    ] = 300
    rate: Annotated[
        int, Number("Sampling rate (Hz)", "0 goes by NinaPro's layouts.", 0, 10_000, None)
    ] = 0

    @field_validator("unseen")
    @classmethod
    def _gesture_numbers(cls, text: str) -> str:
        words = re.split(r"[,;\s]+", text.strip(",; "))
        if not all(re.fullmatch(r"[1-9][0-9]{0,2}", word) for word in words) or len(set(words)) < 2:
            raise ValueError("must be two or more gesture numbers, such as 1,4,7,10")
        return ",".join(sorted(set(words), key=int))

    @property
    def held_out(self) -> list[int]:
        """The unseen gestures' numbers."""
        return [int(word) for word in self.unseen.split(",")]

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(2 + self.steps * SECONDS_PER_STEP, parallel=False)


class Check(ClaimSettings):
    """Settings of the claim check."""

    training: Annotated[
        int,
        Number("Steps per model", "0 leaves it to the size.", 0, config.TRAINING_STEPS, None),
    ] = 0

    @property
    def people(self) -> int:
        """How many people are compared."""
        return self.count(quick=6, full=len(REPORTED_PEOPLE))

    @property
    def steps(self) -> int:
        """Alignment steps for each model."""
        return self.training or (300 if self.size == "full" else 100)

    def needs(self, upload: Upload | None) -> Needs:
        each = 1 + 1.3 * self.steps * SECONDS_PER_STEP
        if self.size == "full":
            return Needs(self.people * len(FOLDS) * each, data=(NINAPRO,), parallel=False)
        return Needs(self.people * each, parallel=False)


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
    claim=ClaimSpec(
        statement="EMBridge recognises unseen gestures better than plain contrastive alignment "
        "(CPEP).",
        effect="Balanced accuracy among four unseen gestures, EMBridge minus CPEP, paired by "
        "person. Chance is 0.25.",
        theirs="0.528 against 0.481, on 370 hours of emg2pose (from summaries that we could not "
        "confirm).",
        quick="A quick run trains briefly on six simulated people, which tests the code and not "
        "the method.",
    ),
    experiments=(
        Experiment(
            "emg.explore",
            "Recognise one window of a gesture that the model was never trained on.",
            "quick",
            Explore,
            "explore:run",
        ),
        Experiment(
            "emg.zero-shot",
            "Train EMBridge on a recording and test it on held-out gestures.",
            "long",
            ZeroShot,
            "experiments:zero_shot",
            smoke={"steps": 10},
            input=Input(
                "Your recording",
                "A NinaPro .mat file with emg, glove, restimulus and rerepetition.",
                "template.mat",
                (config.UNPACKED_MB,),
            ),
        ),
        Experiment(
            "emg.claim",
            "Compare EMBridge with plain contrastive alignment on unseen gestures.",
            "long",
            Check,
            "experiments:claim",
            smoke={"items": 1, "training": 10},
        ),
    ),
    presets=(
        Preset("Let it answer with all 12", {"gallery": "all"}),
        Preset("Noisy electrodes", {"noise": 2.0}),
        Preset("One that it gets wrong", {"gesture": 1}),
    ),
)
