"""Sampling pictures from the image model with its three shipped adapters, and scoring them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from backend.core.contract.results import Steps
from backend.core.models import hub, loading
from backend.engines.diffusion_blend import adapters, method, rewards
from backend.engines.diffusion_blend.model_set import ModelSet, memoised
from backend.engines.diffusion_blend.outputs import DiffusionRewards, RewardName
from backend.engines.diffusion_blend.settings import REWARDS

RewardFunctions = Mapping[RewardName, rewards.Reward]


def _shipped(unet: Any) -> ModelSet:
    models = adapters.model_set(unet, [adapters.path(name) for name in REWARDS])
    base, *tuned = (memoised(model, 64) for model in (models.base, *models.tuned))
    return ModelSet(base, tuned, models.soup)


def load() -> Steps[tuple[Any, ModelSet, RewardFunctions]]:
    """Load the network, the denoisers that its adapters make, and the reward functions."""
    functions = yield from rewards.load()
    unet = yield from loading.load(hub.DDPM_CIFAR10, adapters.build_unet)
    return unet, loading.derived(unet, _shipped), functions


def denoise(model: method.Denoiser, start: Tensor, steps: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield the state and the predicted clean pictures after each deterministic DDIM step."""
    return method.sample(model, start, method.quadratic_times(steps), clip=True)


def score(pictures: Tensor, functions: RewardFunctions) -> list[DiffusionRewards]:
    """Give each picture's rewards. A preview is given no functions, to save their time."""
    scores = [DiffusionRewards() for _ in pictures]
    for name, reward in functions.items():
        for row, value in zip(scores, reward(pictures).tolist(), strict=True):
            row[name] = value
    return scores


def mean_rewards(rows: Sequence[DiffusionRewards]) -> DiffusionRewards:
    """Average each reward over scored pictures."""
    means = DiffusionRewards()
    for name in REWARDS:
        means[name] = float(np.mean([row[name] for row in rows]))
    return means
