"""Real digits, each shown to ten simulated annotators."""

import functools

import numpy as np

from backend.core.contract.results import Source
from backend.core.data.reading import features
from backend.core.stats import pairing
from backend.engines.hadola import method, votes
from backend.engines.hadola.method import Array
from backend.engines.hadola.votes import Task

SOURCE = Source(
    name="Real digits, with simulated annotators",
    kind="simulated",
    credit="Alpaydin and Kaynak 1998, CC BY 4.0",
)
ANSWERS, PIXELS = list("0123456789"), [f"pixel {i}" for i in range(1, 65)]


def _features(pixels: Array) -> Array:
    return np.asarray(np.hstack([pixels / 16 - 0.3, np.ones((len(pixels), 1))]), np.float32)


@functools.cache
def _seen() -> tuple[Array, Array]:
    """The pixels, and how like each digit they look.

    A person sees a little more than the mean shape.
    """
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    order = pairing.stream(0, "digits").permutation(len(labels))
    means = np.array([pixels[labels == digit].mean(0) for digit in range(10)])
    likeness = 2 * np.eye(10)[labels] - ((pixels[:, None] - means) ** 2).sum(2) / 220
    return pixels[order], likeness[order]


@functools.lru_cache(32)
def task(doubt: float, maybe: float) -> Task:
    """An annotator draws an answer by its likeness, and is sure of it if it is likely."""
    (pixels, likeness), rng = _seen(), pairing.stream(0, "annotators")
    chances = method.predict(likeness / doubt, np.eye(10))
    said = (np.log(chances)[:, None] + rng.gumbel(size=(len(chances), 10, 10))).argmax(2)
    felt = np.take_along_axis(chances, said, 1) + rng.normal(0, 0.15, said.shape)
    stated, chosen = (
        np.array([0.01, maybe, 0.99])[np.digitize(felt, [0.15, 0.55])],
        np.eye(10)[said],
    )
    counts = chosen.sum(1)
    confidences = np.einsum("iv,iva->ia", stated, chosen) / counts.clip(1)
    tier = method.tiers(confidences.sum(1) / (counts > 0).sum(1))
    every = votes.Votes(
        _features(pixels), counts.astype(np.float32), confidences.astype(np.float32), tier
    )
    train, test = np.split(np.arange(len(pixels)), [-500])

    def read(typed: str) -> Array:
        return _features(
            np.array([list(map(features.number, features.cells(typed, PIXELS)))]).clip(0, 16)
        )

    return Task(
        every[train],
        every[test],
        ANSWERS,
        SOURCE,
        1,
        read,
        lambda i: look(every.x[test[i]]),
        PIXELS,
    )


def look(row: Array) -> dict[str, object]:
    """A row of features, as the counts of ink that it came from."""
    return {"pixels": ((row[:-1] + 0.3) * 16).round().astype(int).tolist()}
