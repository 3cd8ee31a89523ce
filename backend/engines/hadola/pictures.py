"""CIFAR-10H: some fifty people's votes on each picture, with DINOv2's features of the picture."""

import zipfile

import numpy as np
from PIL import Image
from torch import Tensor

from backend.core.contract.errors import InputError, UnavailableError
from backend.core.contract.numerals import number
from backend.core.contract.results import Source, Steps
from backend.core.data import datasets
from backend.core.data.pictures import address
from backend.core.models import hub, vision
from backend.engines.hadola.linear_model import Array
from backend.engines.hadola.method import AnnotatedItems
from backend.engines.hadola.spec import CIFAR10H
from backend.engines.hadola.votes import AnnotatedTask

PICTURES = 1500
CLASSES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
REAL = Source(
    name="CIFAR-10H, people's votes on pictures",
    kind="real",
    credit="Peterson et al. 2019, CC BY-NC-SA 4.0",
)


def _load_pictures_and_counts() -> tuple[list[Image.Image], Array]:
    try:
        with zipfile.ZipFile(datasets.path(f"{CIFAR10H}/cifar10_test_jpeg.zip")) as archive:
            pictures = [
                Image.open(archive.open(f"{i:05}.jpg")).convert("RGB") for i in range(PICTURES)
            ]
        with np.load(datasets.path(f"{CIFAR10H}/cifar10h.npz")) as file:
            return pictures, file["counts"][:PICTURES].astype(np.float32)
    except (ValueError, KeyError, OSError, zipfile.BadZipFile) as error:
        raise UnavailableError(f"The data in {CIFAR10H} is damaged ({error}).") from None


def _refuse_question(typed: str) -> Array:
    raise InputError(
        "Models of pictures cannot be asked in words. Empty Ask the trained models (ask)."
    )


def task() -> Steps[AnnotatedTask]:
    """Load the task. Nobody stated a confidence, so vote shares stand in, and tiers are thirds."""
    pictures, counts = _load_pictures_and_counts()

    def embed() -> Steps[dict[str, Tensor]]:
        return {"features": (yield from vision.features(pictures))}

    cache_key = [datasets.fingerprint(CIFAR10H), hub.DINOV2.revision, PICTURES]
    cached = yield from vision.cached_features("cifar10h", cache_key, embed)
    embeddings = cached["features"].numpy()
    scaled = 2 * embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    x = np.hstack([scaled, np.ones((len(scaled), 1), np.float32)])
    shares = counts / counts.sum(1, keepdims=True)
    agreement_rank = np.argsort(np.argsort(-shares.max(1), kind="stable"))
    items = AnnotatedItems(
        x,
        counts=10 * shares,
        confidences=shares,
        hud=shares.max(1),
        tier=agreement_rank * 3 // PICTURES,
    )
    train, test = np.split(np.arange(PICTURES), [PICTURES * 4 // 5])
    return AnnotatedTask(
        train=items[train],
        test=items[test],
        answers=CLASSES,
        source=REAL,
        learning_rate_scale=1,
        encode=_refuse_question,
        describe=lambda i: {"picture": address(pictures[test[i]])},
        notes=[
            f"The first {number(PICTURES)} pictures are used. Vote shares stand in for confidence."
        ],
    )
