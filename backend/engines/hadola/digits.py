"""Real digits, each shown to ten simulated annotators."""

import functools

import numpy as np

from backend.core.contract.results import Source
from backend.core.data import tensor_files
from backend.core.data.reading import features
from backend.core.stats import pairing
from backend.engines.hadola import method
from backend.engines.hadola.linear_model import Array, predict
from backend.engines.hadola.method import AnnotatedItems
from backend.engines.hadola.spec import PAPER
from backend.engines.hadola.votes import AnnotatedTask

SOURCE = Source(
    name="Real digits, with simulated annotators",
    kind="simulated",
    credit="Alpaydin and Kaynak 1998, CC BY 4.0",
)
FILE = PAPER.assets / "digits.safetensors"  # scikit-learn's, which a browser cannot import
ANSWERS = list("0123456789")
PIXELS = [f"pixel {i}" for i in range(1, 65)]
ANNOTATORS, TEST_ITEMS = 10, 500


def _features(pixels: Array) -> Array:
    return np.asarray(np.hstack([pixels / 16 - 0.3, np.ones((len(pixels), 1))]), np.float32)


def pixels_of(x: Array) -> list[int]:
    """Turn one row of features back into its 64 pixels, from 0 to 16."""
    pixels: list[int] = ((x[:-1] + 0.3) * 16).round().astype(int).tolist()
    return pixels


def _encode(typed: str) -> Array:
    pixels = [features.number(cell) for cell in features.cells(typed, PIXELS)]
    return _features(np.array([pixels]).clip(0, 16))


@functools.cache
def _pixels_and_logits() -> tuple[Array, Array]:
    """Load the digits in a fixed order, each with an annotator's logits for the ten answers.

    A logit falls with the distance from that digit's mean image. The true digit gets a bonus, since
    a person sees more than the mean image does.
    """
    stored = tensor_files.tensors(FILE)
    pixels, labels = stored["pixels"].astype(np.float64), stored["labels"]
    order = pairing.stream(0, "digits").permutation(len(labels))
    means = np.array([pixels[labels == digit].mean(0) for digit in range(10)])
    logits = 2 * np.eye(10)[labels] - ((pixels[:, None] - means) ** 2).sum(2) / 220
    return pixels[order], logits[order]


@functools.lru_cache(32)
def task(doubt: float, maybe: float) -> AnnotatedTask:
    """Simulate the votes. `doubt` is the annotators' temperature, and `maybe` that word's value.

    An annotator samples an answer, and is the surer of it the likelier it is.
    """
    pixels, logits = _pixels_and_logits()
    rng = pairing.stream(0, "annotators")
    probabilities = predict(logits / doubt, np.eye(10))  # a softmax
    gumbel_noise = rng.gumbel(size=(len(pixels), ANNOTATORS, 10))
    answers = (np.log(probabilities)[:, None] + gumbel_noise).argmax(2)  # (items, annotators)
    certainty = np.take_along_axis(probabilities, answers, 1) + rng.normal(0, 0.15, answers.shape)
    stated = np.array([0.01, maybe, 0.99])[np.digitize(certainty, [0.15, 0.55])]  # no, maybe, yes

    ballots = np.eye(10)[answers]  # (items, annotators, answers)
    counts = ballots.sum(1)
    confidences = np.einsum("iv,iva->ia", stated, ballots) / counts.clip(1)
    hud = confidences.sum(1) / (counts > 0).sum(1)
    items = AnnotatedItems(
        _features(pixels),
        counts.astype(np.float32),
        confidences.astype(np.float32),
        hud,
        method.tiers(hud),
    )
    train, test = np.split(np.arange(len(pixels)), [-TEST_ITEMS])
    return AnnotatedTask(
        train=items[train],
        test=items[test],
        answers=ANSWERS,
        source=SOURCE,
        learning_rate_scale=1,
        encode=_encode,
        describe=lambda i: {"pixels": pixels_of(items.x[test[i]])},
        columns=PIXELS,
    )
