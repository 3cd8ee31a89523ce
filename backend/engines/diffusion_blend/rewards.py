"""The rewards that the adapters are tuned on. Images are (n, 3, height, width) in [−1, 1]."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from backend.core.contract.results import Steps
from backend.core.models import hub, loading
from backend.engines.diffusion_blend.outputs import RewardName

Reward = Callable[[Tensor], Tensor]

# ImageNet's classes: the first 398 are animals, and these are aircraft, cars, lorries and ships.
_ANIMALS = slice(0, 398)
_VEHICLES = [
    *(404, 405, 812, 895, 908),
    *(407, 408, 436, 468, 511, 609, 627, 656, 661, 751, 817),
    *(555, 569, 654, 675, 717, 734, 779, 864, 867),
    *(403, 484, 510, 554, 625, 628, 780, 814, 914),
]
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def colourfulness(images: Tensor) -> Tensor:
    """Hasler and Süsstrunk's measure, on colours from 0 to 1: 0 for a grey picture."""
    red, green, blue = ((images + 1) / 2).unbind(1)
    opponent = torch.stack([red - green, (red + green) / 2 - blue], 1).flatten(2)  # (n, 2, pixels)
    spread = (opponent.var(2, correction=0).sum(1) + 1e-10).sqrt()
    tint = (opponent.mean(2).square().sum(1) + 1e-10).sqrt()
    return spread + 0.3 * tint


def roughness(images: Tensor) -> Tensor:
    """Mean step between neighbouring pixels, on colours from 0 to 1."""
    down, across = images.diff(dim=2).abs(), images.diff(dim=3).abs()
    return (down.mean((1, 2, 3)) + across.mean((1, 2, 3))) / 4


def vehicle_odds(classifier: Any, images: Tensor) -> Tensor:
    """The log-odds, by an ImageNet classifier, that a picture is a vehicle and not an animal."""
    mean, spread = (images.new_tensor(values)[:, None, None] for values in (_MEAN, _STD))
    large = interpolate((images + 1) / 2, size=128, mode="bilinear")
    logits: Tensor = classifier((large - mean) / spread).logits
    return logits[:, _VEHICLES].logsumexp(1) - logits[:, _ANIMALS].logsumexp(1)


# The adapters were tuned in these units: changing one means training its adapters again.


def vivid(images: Tensor) -> Tensor:
    """The reward for colour."""
    return (colourfulness(images) - 0.14) / 0.07


def smooth(images: Tensor) -> Tensor:
    """The reward for compressibility. Log-roughness is nearer a file's size, but yields blanks."""
    return (0.05 - roughness(images)) / 0.017


def vehicle(classifier: Any, images: Tensor) -> Tensor:
    """The reward for looking like a vehicle."""
    return vehicle_odds(classifier, images) / 2


def mixed(w: float) -> Reward:
    """Make the reward w·vivid + (1 − w)·smooth."""
    return lambda images: w * vivid(images) + (1 - w) * smooth(images)


def _open_classifier(folder: Path) -> Any:
    from transformers import ResNetForImageClassification

    classifier = loading.pretrained(ResNetForImageClassification, folder)
    return classifier.to(memory_format=torch.channels_last)


def load() -> Steps[dict[RewardName, Reward]]:
    """Load the classifier, and return all three rewards by name."""
    classifier = yield from loading.load(hub.RESNET50, _open_classifier)
    return {"vivid": vivid, "smooth": smooth, "vehicle": functools.partial(vehicle, classifier)}
