"""Preference pairs, model-written or from IMDb, and the noise that we add to their labels."""

import functools
import json
from dataclasses import dataclass, field

from backend.core.contract.results import Source
from backend.core.data import datasets
from backend.core.stats import pairing
from backend.engines.rappo.method import Mask
from backend.engines.rappo.spec import IMDB, PAPER

TOP_K = 20  # distilgpt2 draws among its likeliest tokens, or it rambles
GENERATED = Source(
    name="distilgpt2's continuations, model-labelled by DistilBERT SST-2", kind="model-written"
)
REVIEWS = Source(
    name="IMDb reviews and their rewrites",
    kind="real",
    credit="Kaushik, Hovy and Lipton 2020, Apache-2.0",
)


@dataclass(frozen=True)
class PreferencePair:
    """A prompt with a better and a worse answer. Each answer starts with its own space."""

    prompt: str
    chosen: str
    rejected: str


@dataclass(frozen=True)
class PreferenceData:
    """Pairs to train on, and pairs of other prompts to test on."""

    train: list[PreferencePair]
    test: list[PreferencePair]
    source: Source
    notes: list[str] = field(default_factory=list)


def _pairs(rows: list[dict[str, str]], split: str) -> list[PreferencePair]:
    return [
        PreferencePair(row["prompt"], row["chosen"], row["rejected"])
        for row in rows
        if row["split"] == split
    ]


@functools.cache
def generated() -> PreferenceData:
    """The model-written pairs that ship with Paperplay."""
    lines = (PAPER.assets / "pairs.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    return PreferenceData(_pairs(rows, "train"), _pairs(rows, "test"), GENERATED)


def imdb(test_split: str = "test") -> PreferenceData:
    """People's positive and negative versions of reviews. The split `dev` is there for tuning."""
    rows = datasets.lines(IMDB)
    return PreferenceData(_pairs(rows, "train"), _pairs(rows, test_split), REVIEWS)


def draw_flips(count: int, noise: float, seed: int) -> Mask:
    """Draw which training labels are made wrong. More noise flips the same labels and others."""
    return pairing.stream(seed, "flips").random(count) < noise


def with_flips(pairs: list[PreferencePair], flipped: Mask) -> list[PreferencePair]:
    """The pairs as training sees them: a flipped pair has its two answers swapped."""
    return [
        PreferencePair(pair.prompt, pair.rejected, pair.chosen) if flip else pair
        for pair, flip in zip(pairs, flipped.tolist(), strict=True)
    ]
