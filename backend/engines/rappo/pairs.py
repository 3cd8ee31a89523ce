"""Preference pairs: generated and ranked by models, IMDb's, or a user's."""

import functools
import json
from dataclasses import dataclass, field

from backend.core.contract.results import Source
from backend.core.data import datasets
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
class Pair:
    """Each answer starts with its own space."""

    prompt: str
    chosen: str
    rejected: str


@dataclass(frozen=True)
class Pairs:
    """Pairs to train on, and pairs of other prompts to test on."""

    train: list[Pair]
    test: list[Pair]
    source: Source
    notes: list[str] = field(default_factory=list)


def _split(rows: list[dict[str, str]], test: str, source: Source) -> Pairs:
    train, held = (
        [Pair(r["prompt"], r["chosen"], r["rejected"]) for r in rows if r["split"] == name]
        for name in ("train", test)
    )
    return Pairs(train, held, source)


@functools.cache
def generated() -> Pairs:
    """Those that ship with Paperplay."""
    lines = (PAPER.assets / "pairs.jsonl").read_text(encoding="utf-8").splitlines()
    return _split([json.loads(line) for line in lines], "test", GENERATED)


def imdb(test: str = "test") -> Pairs:
    """People's positive and negative versions of a review. Tuning tests on `dev`."""
    return _split(datasets.lines(IMDB), test, REVIEWS)
