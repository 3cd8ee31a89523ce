"""Diffusion Blend: the paper, its claim and its experiments."""

from backend.core.contract import config
from backend.core.contract.paper import ClaimSpec, Experiment, Paper, Preset
from backend.engines.diffusion_blend import findings
from backend.engines.diffusion_blend.settings import (
    DiffusionClaimSettings,
    DiffusionDrawSettings,
    DiffusionImagesSettings,
    DiffusionPlaneSettings,
    DiffusionStripSettings,
    DiffusionTuneSettings,
    own_settings,
)


def own_experiments() -> list[Experiment]:
    """The experiment that exists only where the operator has named adapters."""
    if not (files := config.diffusion_adapters()):
        return []
    return [
        Experiment(
            "diffusion-blend.own",
            "Blend the operator's own adapters.",
            "long",
            own_settings(files, config.diffusion_model()),
            smoke={"own_steps": 2},
            cached=False,  # the files may change under the same names
        )
    ]


PAPER = Paper(
    id="diffusion-blend",
    engine=__package__,
    short="Diffusion Blend",
    question="Can a slider change what an image model prefers, with no retraining?",
    title="Diffusion Blend: Inference-Time Multi-Preference Alignment for Diffusion Models",
    authors="Min Cheng, Fatemeh Doudi, Dileep Kalathil, Mohammad Ghavamzadeh, Panganamala R. Kumar",
    url="https://arxiv.org/abs/2505.18547",
    claim=ClaimSpec.of(
        findings.AGAINST_RIVALS,
        quick="A quick run draws 6 prompts with 5 sets of adapters, at the even mix only. The full "
        "one draws 96 with 10 sets, at three mixes.",
    ),
    findings=(
        findings.AGAINST_RIVALS,
        findings.NEW_WEIGHTS,
        findings.NEW_STRENGTH,
        findings.ONE_CALL,
    ),
    experiments=(
        Experiment(
            "diffusion-blend.draw",
            "Draw a prompt's pictures with the base model and with a blend of its adapters.",
            "quick",
            DiffusionDrawSettings,
            smoke={"steps": 4},
            magnifies_rounding=True,
        ),
        Experiment(
            "diffusion-blend.tune",
            "Tune an adapter of the prompted model for a reward, by policy gradient.",
            "long",
            DiffusionTuneSettings,
            smoke={"rounds": 1},
        ),
        Experiment(
            "diffusion-blend.plane",
            "Blend exact models of a 2-D world and compare with the exact target.",
            "instant",
            DiffusionPlaneSettings,
        ),
        Experiment(
            "diffusion-blend.images",
            "Draw pictures from the CIFAR model and from a blend of its three adapters.",
            "long",
            DiffusionImagesSettings,
            smoke={"images": 1, "steps": 2},
            follows_controls=True,
        ),
        Experiment(
            "diffusion-blend.strip",
            "Draw the same noise with the CIFAR model, at five stops across one slider.",
            "long",
            DiffusionStripSettings,
            smoke={"steps": 2, "method": "ls"},
        ),
        Experiment(
            "diffusion-blend.claim",
            "Test the blends against their rivals at equal drift, and against retraining.",
            "long",
            DiffusionClaimSettings,
            smoke={"items": 1, "steps": 2},
        ),
        *own_experiments(),
    ),
    presets=(
        Preset("Make them happy", {"happy": 1.0, "warm": 0.0, "night": 0.0}),
        Preset("Happy at night", {"happy": 0.5, "warm": 0.0, "night": 0.5}),
        Preset(
            "Warm against night",
            {"draw_prompt": "a flower", "happy": 0.0, "warm": 0.5, "night": 0.5},
        ),
        Preset("The smallest file", {"plain": 1.0}),
        Preset(
            "Far too happy",
            {"draw_prompt": "a critter with three eyes", "warm": 0.0, "strength": 4.0},
        ),
    ),
)
