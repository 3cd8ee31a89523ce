"""CIFAR-10H: some fifty people's votes on each picture, which is read by DINOv2."""

import zipfile

import numpy as np
from PIL import Image
from torch import Tensor

from backend.core.contract.errors import InputError, UnavailableError
from backend.core.contract.results import Source, Steps
from backend.core.data import datasets
from backend.core.data.pictures import address
from backend.core.models import hub, vision
from backend.engines.hadola.method import Array
from backend.engines.hadola.spec import CIFAR10H
from backend.engines.hadola.votes import Task, Votes

PICTURES = 1500
CLASSES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
REAL = Source(
    name="CIFAR-10H, people's votes on pictures",
    kind="real",
    credit="Peterson et al. 2019, CC BY-NC-SA 4.0",
)


def _opened() -> tuple[list[Image.Image], Array]:
    try:
        with zipfile.ZipFile(datasets.path(f"{CIFAR10H}/cifar10_test_jpeg.zip")) as archive:
            pictures = [
                Image.open(archive.open(f"{i:05}.jpg")).convert("RGB") for i in range(PICTURES)
            ]
        with np.load(datasets.path(f"{CIFAR10H}/cifar10h.npz")) as file:
            return pictures, file["counts"][:PICTURES].astype(np.float32)
    except (ValueError, KeyError, OSError, zipfile.BadZipFile) as error:
        raise UnavailableError(f"The data in {CIFAR10H} is damaged ({error}).") from None


def _refuse(typed: str) -> Array:
    raise InputError(
        "Models of pictures cannot be asked in words. Empty Ask the trained models (ask)."
    )


def task() -> Steps[Task]:
    """Nobody stated a confidence, so vote shares stand in, and tiers are thirds by rank."""
    pictures, counts = _opened()

    def seen() -> Steps[dict[str, Tensor]]:
        return {"features": (yield from vision.features(pictures))}

    made = [datasets.fingerprint(CIFAR10H), hub.DINOV2.revision, PICTURES]
    x = (yield from vision.cached_features("cifar10h", made, seen))["features"].numpy()
    x = np.hstack(
        [2 * x / np.linalg.norm(x, axis=1, keepdims=True), np.ones((len(x), 1), np.float32)]
    )
    shares = counts / counts.sum(1, keepdims=True)
    every = Votes(
        x,
        10 * shares,
        shares,
        np.argsort(np.argsort(-shares.max(1), kind="stable")) * 3 // PICTURES,
    )
    train, test = np.split(np.arange(PICTURES), [PICTURES * 4 // 5])
    notes = [f"The first {PICTURES:,} pictures are used. Vote shares stand in for confidence."]
    return Task(
        every[train],
        every[test],
        CLASSES,
        REAL,
        1,
        _refuse,
        lambda i: {"picture": address(pictures[test[i]])},
        notes=notes,
    )
