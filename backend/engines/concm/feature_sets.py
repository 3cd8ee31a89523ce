"""Classes as features: our recorded creatures, or a part of CIFAR-100."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from backend.core.contract.errors import UnavailableError
from backend.core.contract.needs import Checkpoint
from backend.core.contract.results import Source, Steps, stage
from backend.core.data import datasets
from backend.core.models import hub, vision
from backend.engines.concm import creatures
from backend.engines.concm.spec import CIFAR, MOST_SHOTS, PAPER

PartsByClass = Mapping[str, Sequence[str]]
TEST_PICTURES = 20  # of each class
TILE = 32  # the side of a picture in CIFAR-100's sheet, in pixels
CIFAR_BASE, CIFAR_PER_STAGE = 60, 5
MOST_FEATURES = 384  # as many as DINOv2 has
CREATURES_SOURCE = Source(
    name="Generated creatures", kind="simulated", credit="DINOv2's features, recorded"
)
CIFAR_SOURCE = Source(
    name="CIFAR-100, 70 pictures of each class", kind="real", credit="Krizhevsky 2009"
)


@dataclass(frozen=True)
class ClassFeatureSet:
    """The first `base` classes are known well. The others come `per_stage` at a time."""

    classes: PartsByClass
    base: int
    per_stage: int
    source: Source
    train: Tensor  # (classes, pictures, width)
    test: Tensor  # (classes, pictures, width)
    mirrored: Tensor  # (classes, MOST_SHOTS, width): the first training pictures' mirror images
    class_names: Tensor  # (classes, name width): the embeddings of the names
    part_names: Tensor  # (known parts, name width)

    @property
    def width(self) -> int:
        """How many features a picture has."""
        return self.train.shape[2]

    @functools.cached_property
    def has_part(self) -> Tensor:
        """Whether each class has each known part: (classes, known parts)."""
        known = known_parts(self.classes, self.base)
        return torch.tensor([[part in parts for part in known] for parts in self.classes.values()])

    def reordered(self, added: Sequence[int]) -> Self:
        """The same classes, with the added ones arriving in this order of their places, from 0."""
        order = [*range(self.base), *(self.base + place for place in added)]
        classes = list(self.classes.items())
        return replace(
            self,
            classes=dict(classes[label] for label in order),
            train=self.train[order],
            test=self.test[order],
            mirrored=self.mirrored[order],
            class_names=self.class_names[order],
        )

    def for_tuning(self) -> Self:
        """The same classes without the test pictures. The last training pictures stand in."""
        return replace(
            self, train=self.train[:, :-TEST_PICTURES], test=self.train[:, -TEST_PICTURES:]
        )


def known_parts(classes: PartsByClass, base: int) -> list[str]:
    """The parts that at least one base class has, in alphabetical order."""
    return sorted({part for parts in list(classes.values())[:base] for part in parts})


def extract(
    pictures: Sequence[Sequence[Image.Image]],
    classes: PartsByClass,
    base: int,
    encoder: Checkpoint = hub.DINOV2,
) -> Steps[dict[str, Tensor]]:
    """Compute a feature set's tensors, in float16. A class's last pictures are its test."""
    from backend.core.models import embedding

    all_pictures: list[Image.Image] = []
    for of_class in pictures:
        all_pictures += [*map(vision.mirrored, of_class[:MOST_SHOTS]), *of_class]
    features = (yield from vision.features(all_pictures, encoder)).unflatten(0, (len(pictures), -1))
    if features.shape[2] > MOST_FEATURES:  # keep the base classes' leading directions
        known = features[:base, MOST_SHOTS:-TEST_PICTURES].flatten(0, 1)
        features = features @ torch.linalg.svd(known, full_matrices=False).Vh[:MOST_FEATURES].T
    names = torch.from_numpy((yield from embedding.embed([*classes, *known_parts(classes, base)])))
    tensors = {
        "mirrored": features[:, :MOST_SHOTS],
        "train": features[:, MOST_SHOTS:-TEST_PICTURES],
        "test": features[:, -TEST_PICTURES:],
        "named": names[: len(classes)],
        "words": names[len(classes) :],
    }
    return {name: tensor.half().contiguous() for name, tensor in tensors.items()}


def _feature_set(
    classes: PartsByClass, base: int, per_stage: int, source: Source, stored: Mapping[str, Tensor]
) -> ClassFeatureSet:
    return ClassFeatureSet(
        classes,
        base,
        per_stage,
        source,
        train=stored["train"].float(),
        test=stored["test"].float(),
        mirrored=stored["mirrored"].float(),
        class_names=stored["named"].float(),
        part_names=stored["words"].float(),
    )


@functools.cache
def creature_features() -> ClassFeatureSet:
    """The generated creatures' features, which ship with Paperplay."""
    stored = load_file(PAPER.assets / "creatures.safetensors")
    return _feature_set(
        creatures.CLASSES, creatures.BASE, creatures.PER_STAGE, CREATURES_SOURCE, stored
    )


def cifar_classes() -> dict[str, list[str]]:
    """CIFAR-100's classes, each with the parts that WordNet gives it."""
    return dict(json.loads((PAPER.assets / "parts.json").read_text("utf-8")))


def _cifar_pictures(classes: int) -> list[list[Image.Image]]:
    """Cut up the sheet, which has a row of pictures for each class."""
    try:
        with Image.open(datasets.path(f"{CIFAR}/sheet.jpg")) as file:
            sheet = file.convert("RGB")
    except OSError as error:
        raise UnavailableError(f"The data in {CIFAR} is damaged ({error}).") from None
    if sheet.height != TILE * classes or sheet.width < TILE * (MOST_SHOTS + TEST_PICTURES):
        raise UnavailableError(f"{CIFAR}/sheet.jpg is not laid out as docs/data.md describes.")
    return [
        [sheet.crop((x, y, x + TILE, y + TILE)) for x in range(0, sheet.width, TILE)]
        for y in range(0, sheet.height, TILE)
    ]


def cifar_features(encoder: Checkpoint = hub.DINOV2) -> Steps[ClassFeatureSet]:
    """The features of CIFAR-100's pictures, which are computed once and then cached on disk."""
    classes = cifar_classes()
    made_from = [datasets.fingerprint(CIFAR), classes, encoder.revision, hub.MINILM.revision]
    stored = yield from vision.cached_features(
        "cifar",
        made_from,
        lambda: extract(_cifar_pictures(len(classes)), classes, CIFAR_BASE, encoder),
    )
    return _feature_set(classes, CIFAR_BASE, CIFAR_PER_STAGE, CIFAR_SOURCE, stored)


def load(use_cifar: bool) -> Steps[ClassFeatureSet]:
    """CIFAR-100's features, as the first half of a job's progress, or else the creatures'."""
    if use_cifar:
        return (yield from stage(cifar_features(), 0, 0.5))
    return creature_features()
