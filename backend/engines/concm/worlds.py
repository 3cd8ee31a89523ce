"""Classes as features: our recorded creatures, or the part of CIFAR-100."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from backend.core.contract.errors import UnavailableError
from backend.core.contract.results import Source, Steps
from backend.core.data import datasets
from backend.core.models import hub, vision
from backend.engines.concm import creatures
from backend.engines.concm.spec import CIFAR, MOST_SHOTS, PAPER

TESTED, TILE, CIFAR_BASE = 20, 32, 60
DRAWN = Source(name="Generated creatures", kind="simulated", credit="DINOv2's features, recorded")
REAL = Source(name="CIFAR-100, 70 pictures of each class", kind="real", credit="Krizhevsky 2009")


@dataclass(frozen=True)
class World:
    """The first `base` classes are known well. The others come `per_stage` at a time.

    `train`, `test` and `mirrored` (the first few of `train`) are classes x pictures x features.
    `named` and `words` embed the names of the classes, and of the parts that base classes have.
    """

    classes: Mapping[str, Sequence[str]]  # and each one's parts
    base: int
    per_stage: int
    source: Source
    train: Tensor
    test: Tensor
    mirrored: Tensor
    named: Tensor
    words: Tensor

    @functools.cached_property
    def has(self) -> Tensor:
        """Classes x parts."""
        known = known_parts(self.classes, self.base)
        return torch.tensor([[part in own for part in known] for own in self.classes.values()])


def known_parts(classes: Mapping[str, Sequence[str]], base: int) -> list[str]:
    """Those that some base class has."""
    return sorted({part for parts in list(classes.values())[:base] for part in parts})


def arrays(
    pictures: Sequence[Sequence[Image.Image]], classes: Mapping[str, Sequence[str]], base: int
) -> Steps[dict[str, Tensor]]:
    """A world's tensors, in half precision. Each class's last pictures are its test."""
    from backend.core.models import embedding

    every = [one for own in pictures for one in (*map(vision.mirrored, own[:MOST_SHOTS]), *own)]
    seen = (yield from vision.features(every)).unflatten(0, (len(pictures), -1))
    words = torch.from_numpy((yield from embedding.embed([*classes, *known_parts(classes, base)])))
    found = (*seen.tensor_split([MOST_SHOTS, -TESTED], 1), *words.tensor_split([len(classes)]))
    names = ("mirrored", "train", "test", "named", "words")
    return {name: one.half().contiguous() for name, one in zip(names, found, strict=True)}


def _floats(halves: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: one.float() for name, one in halves.items()}


@functools.cache
def drawn() -> World:
    """The creatures."""
    kinds = dict(zip(creatures.NAMES, creatures.KINDS, strict=True))
    found = _floats(load_file(PAPER.assets / "creatures.safetensors"))
    return World(kinds, creatures.BASE, creatures.PER_STAGE, DRAWN, **found)


def cifar_classes() -> dict[str, list[str]]:
    """CIFAR-100's, with their parts by WordNet."""
    return dict(json.loads((PAPER.assets / "parts.json").read_text("utf-8")))


def _tiles(classes: int) -> list[list[Image.Image]]:
    try:
        with Image.open(datasets.path(f"{CIFAR}/sheet.jpg")) as file:
            sheet = file.convert("RGB")
    except OSError as error:
        raise UnavailableError(f"The data in {CIFAR} is damaged ({error}).") from None
    if sheet.height != TILE * classes or sheet.width < TILE * (MOST_SHOTS + TESTED):
        raise UnavailableError(f"{CIFAR}/sheet.jpg is not laid out as docs/data.md describes.")
    return [
        [sheet.crop((x, y, x + TILE, y + TILE)) for x in range(0, sheet.width, TILE)]
        for y in range(0, sheet.height, TILE)
    ]


def cifar() -> Steps[World]:
    """The real pictures."""
    classes = cifar_classes()
    made = [datasets.fingerprint(CIFAR), classes, hub.DINOV2.revision, hub.MINILM.revision]
    found = yield from vision.cached_features(
        "cifar", made, lambda: arrays(_tiles(len(classes)), classes, CIFAR_BASE)
    )
    return World(classes, CIFAR_BASE, 5, REAL, **_floats(found))
