"""Diffusion Blend: the paper, its claim and its experiments."""

from backend.core.contract import config
from backend.core.contract.paper import ClaimSpec, Experiment, Paper, Preset
from backend.engines.diffusion_blend.settings import (
    DiffusionClaimSettings,
    DiffusionImagesSettings,
    DiffusionPlaneSettings,
    DiffusionStripSettings,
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
    claim=ClaimSpec(
        statement="Blending predictions (DB-MPA) earns more weighted reward than blending "
        "weights (Rewarded Soup).",
        effect="Weighted reward at equal preferences for colour and smoothness, DB-MPA minus the "
        "better of two soups, paired by noise.",
        theirs="0.42 against 0.11, on Stable Diffusion 1.5 with other rewards (Table 1, from a "
        "summary that we could not confirm).",
        quick="A quick run draws 5 pictures, at equal preferences only. The full one draws the "
        "whole curve.",
    ),
    experiments=(
        Experiment(
            "diffusion-blend.plane",
            "Blend exact models of a 2-D world and compare with the exact target.",
            "instant",
            DiffusionPlaneSettings,
        ),
        Experiment(
            "diffusion-blend.images",
            "Draw pictures from the base model and from a blend of its three adapters.",
            "long",
            DiffusionImagesSettings,
            smoke={"images": 1, "steps": 2},
        ),
        Experiment(
            "diffusion-blend.strip",
            "Draw the same noise at five stops across one slider.",
            "long",
            DiffusionStripSettings,
            smoke={"steps": 2, "method": "ls"},
        ),
        Experiment(
            "diffusion-blend.claim",
            "Compare the rewards of the blends, their baselines, and retrained adapters.",
            "long",
            DiffusionClaimSettings,
            smoke={"items": 1, "steps": 2},
        ),
        *own_experiments(),
    ),
    presets=(
        Preset("Turn them into vehicles", {"vivid": 0.0, "smooth": 0.0, "vehicle": 1.0}),
        Preset("Far too much colour", {"vivid": 1.0, "smooth": 0.0, "strength": 2.0}),
        Preset(
            "Break the flat world",
            {"vivid": 0.5, "smooth": 0.5, "vehicle": 0.5, "kl_weight": 0.4},
        ),
    ),
)
