"""Diffusion Blend: the paper, its claim and its settings."""

from typing import Annotated, Self

from pydantic import model_validator

from backend.core import config, hub
from backend.core.contract import ClaimSpec, Experiment, Paper, Preset
from backend.core.settings import Choice, ClaimSettings, Needs, Number, Settings, Upload

SECONDS_PER_CALL = 0.08  # one picture through the network once


class Preferences(Settings):
    """What the visitor wants more of, and how much."""

    vivid: Annotated[
        float, Number("Vivid colour", "The say of the model tuned for colour.", 0, 1, 0.05)
    ] = 0.7
    smooth: Annotated[
        float, Number("Smooth shapes", "The say of the model tuned for smoothness.", 0, 1, 0.05)
    ] = 0.3
    strength: Annotated[
        float, Number("Strength", "0 is the base model, 1 as tuned, 2 exaggerated.", 0, 2, 0.1)
    ] = 1.0

    @property
    def weights(self) -> list[float]:
        """The preferences, in the order of the rewards."""
        return [self.vivid, self.smooth]

    @model_validator(mode="after")
    def _something_to_blend(self) -> Self:
        if not any(self.weights):
            raise ValueError("Both preferences (vivid, smooth) are 0. Raise one of them.")
        return self


class Plane(Preferences):
    """Settings of the flat world."""

    kl_weight: Annotated[
        float,
        Number("KL weight α", "Flat world only. Low values let tuning stray far.", 0.2, 6, 0.1),
    ] = 3.0


Steps = Annotated[
    int, Number("Denoising steps", "More is sharper and slower.", 2, config.SAMPLING_STEPS)
]


class Images(Preferences):
    """Settings of the picture sampler."""

    method: Annotated[
        str,
        Choice(
            "Way to blend",
            "Mix the predictions (DB-MPA), let models take turns (DB-MPA-LS), or mix the weights "
            "(Rewarded Soup, the baseline).",
            {"mpa": "Mix predictions", "ls": "Take turns", "soup": "Mix weights"},
        ),
    ] = "mpa"
    steps: Steps = 10
    images: Annotated[int, Number("Pictures", "How many to draw.", 1, 8)] = 4

    @model_validator(mode="after")
    def _strength_is_a_probability(self) -> Self:
        if self.method == "ls" and self.strength > 1:
            raise ValueError("Taking turns (method ls) cannot go past strength 1.")
        return self

    def needs(self, upload: Upload | None) -> Needs:
        blended = sum(map(bool, self.weights)) + (self.strength != 1)
        calls = self.images * self.steps * (1 + (blended if self.method == "mpa" else 1))
        return Needs(calls * SECONDS_PER_CALL, (hub.DDPM_CIFAR10,))


class Check(ClaimSettings):
    """Settings of the claim check."""

    steps: Steps = 10

    @property
    def pictures(self) -> int:
        """How many starting noises are compared."""
        return self.count(quick=6, full=64)

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(self.pictures * self.steps * 6 * SECONDS_PER_CALL, (hub.DDPM_CIFAR10,))


PAPER = Paper(
    id="diffusion-blend",
    engine=__package__,
    short="Diffusion Blend",
    question="Can a slider change what an image model prefers, with no retraining?",
    title="Diffusion Blend: Inference-Time Multi-Preference Alignment for Diffusion Models",
    authors="Min Cheng, Fatemeh Doudi, Dileep Kalathil, Mohammad Ghavamzadeh, Panganamala R. Kumar",
    url="https://arxiv.org/abs/2505.18547",
    claim=ClaimSpec(
        statement="Blending predictions (DB-MPA) earns more weighted reward than blending "
        "weights (Rewarded Soup).",
        effect="Weighted reward at equal preferences, DB-MPA minus the better of two soups, "
        "paired by starting noise.",
        theirs="0.42 against 0.11, on Stable Diffusion 1.5 with other rewards (Table 1, from a "
        "summary that we could not confirm).",
        quick="A quick run draws 6 pictures, so its interval is wide.",
    ),
    experiments=(
        Experiment(
            "diffusion-blend.plane",
            "Blend two exact models of a 2-D world and compare with the exact target.",
            "instant",
            Plane,
            "plane:run",
        ),
        Experiment(
            "diffusion-blend.images",
            "Draw pictures from the base model and from a blend of its two adapters.",
            "long",
            Images,
            "experiments:images",
            smoke={"images": 1, "steps": 2},
        ),
        Experiment(
            "diffusion-blend.claim",
            "Compare the weighted reward of DB-MPA and Rewarded Soup.",
            "long",
            Check,
            "experiments:claim",
            smoke={"items": 1, "steps": 2},
        ),
    ),
    presets=(
        Preset("All colour", {"vivid": 1.0, "smooth": 0.0}),
        Preset("All smoothness", {"vivid": 0.0, "smooth": 1.0}),
        Preset("Overdo both", {"vivid": 0.5, "smooth": 0.5, "strength": 2.0, "kl_weight": 0.6}),
    ),
)
