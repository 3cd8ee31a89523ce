"""Diffusion Blend's settings."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import create_model, model_validator

from backend.core.contract import config
from backend.core.contract.needs import Checkpoint, Needs
from backend.core.contract.settings import Choice, ClaimSettings, Number, Settings, Text, Upload
from backend.core.models import hub
from backend.engines.diffusion_blend.outputs import RewardName

SECONDS_PER_CALL = 0.06  # one picture through the small network once
SECONDS_PER_PIPELINE_CALL = 10  # a guess for Stable Diffusion 1.5, with guidance
MODELS = (hub.DDPM_CIFAR10, hub.RESNET50)
REWARDS: dict[RewardName, str] = {
    "vivid": "Vivid colour",
    "smooth": "Smooth shapes",
    "vehicle": "Vehicles",
}
# Adapters tuned afresh for what a blend imitates: (vivid's weight against smooth, strength).
RETRAINED = {
    "retrained-25": (0.25, 1.0),
    "retrained-50": (0.5, 1.0),
    "retrained-75": (0.75, 1.0),
    "retrained-gentle": (1.0, 0.5),
}
STOPS, STRIP_PICTURES = 5, 2
MODEL_WORDS = {"base": "the base model", "blend": "the blend"}

Steps = Annotated[
    int, Number("Denoising steps", "More is sharper and slower.", 2, config.SAMPLING_STEPS)
]
Method = Annotated[
    str,
    Choice(
        "Blending method",
        "Mix the models' predictions, draw one model for each step (LS), or average the weights.",
        {"mpa": "DB-MPA", "ls": "DB-MPA-LS", "soup": "Rewarded Soup"},
    ),
]


class BlendSettings(Settings):
    """The base of settings with a weight for each reward in `SLIDERS`, and a strength λ."""

    SLIDERS: ClassVar[tuple[str, ...]]

    strength: Annotated[
        float,
        Number("Strength λ", "0 is the base model, 1 is as tuned, and 2 overshoots.", 0, 2, 0.1),
    ] = 1.0

    @property
    def weights(self) -> list[float]:
        """The preferences, in the order of the adapters."""
        return [getattr(self, name) for name in self.SLIDERS]

    def calls(self, method: str) -> int:
        """Network calls for one step of one blended picture."""
        return sum(map(bool, self.weights)) + (self.strength != 1) if method == "mpa" else 1

    @model_validator(mode="after")
    def _can_be_blended(self) -> Self:
        if not any(self.weights):
            labels = ", ".join(self.controls()[name].label for name in self.SLIDERS)
            raise ValueError(f"Every preference ({labels}) is 0. Raise one.")
        if getattr(self, "method", None) == "ls" and self.strength > 1:
            raise ValueError(
                "DB-MPA-LS cannot go past strength 1: it would have to draw the base model with a "
                "negative probability. Lower Strength λ, or set Blending method to DB-MPA."
            )
        return self


class PreferenceSettings(BlendSettings):
    """The weights of the three shipped rewards."""

    SLIDERS = tuple(REWARDS)

    vivid: Annotated[
        float,
        Number(REWARDS["vivid"], "The weight of the reward for strong, varied colour.", 0, 1, 0.05),
    ] = 0.7
    smooth: Annotated[
        float, Number(REWARDS["smooth"], "The weight of the reward for soft pictures.", 0, 1, 0.05)
    ] = 0.3
    vehicle: Annotated[
        float,
        Number(REWARDS["vehicle"], "The weight of the reward for looking like one.", 0, 1, 0.05),
    ] = 0.0


class DiffusionPlaneSettings(PreferenceSettings):
    """Settings of the two-dimensional Gaussian mixture."""

    kl_weight: Annotated[
        float,
        Number(
            "KL weight α", "In the 2-D example only. Low values let tuning stray far.", 0.2, 6, 0.1
        ),
    ] = 3.0


class DiffusionImagesSettings(PreferenceSettings):
    """Settings of the picture sampler."""

    method: Method = "mpa"
    steps: Steps = 10
    images: Annotated[int, Number("Pictures", "How many to draw.", 1, 8)] = 4

    def needs(self, upload: Upload | None) -> Needs:
        calls = self.images * self.steps * (1 + self.calls(self.method))
        return Needs(calls * SECONDS_PER_CALL, MODELS)


class DiffusionStripSettings(PreferenceSettings):
    """Settings of the strip across one slider."""

    method: Method = "mpa"
    steps: Steps = 10
    sweep: Annotated[
        str,
        Choice(
            "Slider to sweep",
            "The other rewards share what is left.",
            REWARDS | {"strength": "Strength λ"},
        ),
    ] = "vivid"

    def needs(self, upload: Upload | None) -> Needs:
        calls = STOPS * STRIP_PICTURES * self.steps * self.calls(self.method)
        return Needs(calls * SECONDS_PER_CALL, MODELS)


class DiffusionClaimSettings(ClaimSettings):
    """Settings of the claim check."""

    steps: Steps = 10

    @property
    def pictures(self) -> int:
        """How many starting noises are compared."""
        return self.count(quick=5, full=128)

    def needs(self, upload: Upload | None) -> Needs:
        each = 33 if self.size == "full" else 13
        return Needs(self.pictures * self.steps * each * SECONDS_PER_CALL, (hub.DDPM_CIFAR10,))


class DiffusionOwnSettings(BlendSettings):
    """Settings of the operator's own adapters; `own_settings` adds their sliders."""

    FILES: ClassVar[tuple[Path, ...]]
    PIPELINE: ClassVar[Checkpoint | None]

    method: Method = "mpa"
    own_steps: Annotated[
        int, Number("Steps for your adapters", "Denoising steps.", 2, config.SAMPLING_STEPS)
    ] = 20

    @property
    def pictures(self) -> int:
        """How many pictures are drawn."""
        return 1 if self.PIPELINE else 4

    def needs(self, upload: Upload | None) -> Needs:
        calls = self.pictures * self.own_steps * (1 + self.calls(self.method))
        if self.PIPELINE:
            return Needs(calls * SECONDS_PER_PIPELINE_CALL, (self.PIPELINE,))
        return Needs(calls * SECONDS_PER_CALL, (hub.DDPM_CIFAR10,))


def own_settings(files: list[Path], pipeline: str) -> type[DiffusionOwnSettings]:
    """One slider per file, and a prompt if the files are for a Stable Diffusion pipeline."""
    fields: dict[str, Any] = {
        f"adapter_{i}": (
            Annotated[float, Number(file.stem, "This adapter's weight in the blend.", 0, 1, 0.05)],
            0.5,
        )
        for i, file in enumerate(files, 1)
    }
    sliders = tuple(fields)
    if pipeline:
        guidance = Number("Guidance scale", "How closely to follow the prompt.", 1, 15, 0.5)
        prompt = Text("Prompt", "What to draw.", lines=2)
        fields = {"prompt": (Annotated[str, prompt], "a red kite over a beach"), **fields}
        fields["guidance"] = (Annotated[float, guidance], 7.5)
    made: type[DiffusionOwnSettings] = create_model(
        "OwnAdapters", __base__=DiffusionOwnSettings, **fields
    )
    made.SLIDERS, made.FILES = sliders, tuple(files)
    made.PIPELINE = hub.stable_diffusion(pipeline) if pipeline else None
    return made
