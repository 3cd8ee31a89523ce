"""Router traces: recorded from Granite on our own texts, or drawn from a synthetic router."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open

from backend.core.contract.results import Source
from backend.core.models import hub
from backend.engines.moe import method
from backend.engines.moe.method import Mask, Scores
from backend.engines.moe.spec import PAPER, SYNTHETIC, TEXTS

SHAPES = {"mixtral": (32, 8, 2), "olmoe": (16, 64, 8)}  # layers, experts, top k


@dataclass(frozen=True)
class Trace:
    """Router scores and dropless routing, layers x tokens x experts. `tokens` may be empty."""

    tokens: list[str]
    scores: Scores
    chosen: Mask
    source: Source
    notes: tuple[str, ...] = ()


def routed(scores: Scores, top_k: int) -> Mask:
    """The dropless routing of every layer."""
    return method.dropless(scores.reshape(-1, scores.shape[2]), top_k).reshape(scores.shape)


def softmax(logits: Scores) -> Scores:
    """Over the experts."""
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    scores: Scores = weights / weights.sum(-1, keepdims=True)
    return scores


def example(name: str) -> str:
    """One of the texts whose routing is recorded."""
    return (PAPER.assets / f"{name}.txt").read_text(encoding="utf-8")


def path(name: str) -> Path:
    """Where a text's recorded routing is kept."""
    return PAPER.assets / f"{name}.safetensors"


@functools.cache
def _stored(name: str) -> tuple[list[str], Scores, Mask]:
    with safe_open(path(name), "numpy") as file:
        about, scores = file.metadata(), file.get_tensor("scores").astype(np.float32)
    return json.loads(about["tokens"]), scores, routed(scores, int(about["top_k"]))


def recorded(name: str, batch: int) -> Trace:
    """The first tokens of a text. A batch that is longer takes in the other texts."""
    names = sorted(TEXTS, key=lambda other: other != name)
    names = names[: -(-batch // len(_stored(name)[0]))]
    texts, scores, chosen = zip(*map(_stored, names), strict=True)
    label = f"Paperplay's example text: {', '.join(TEXTS[n].lower() for n in names)}"
    return Trace(
        [token for text in texts for token in text][:batch],
        np.concatenate(scores, axis=1)[:, :batch],
        np.concatenate(chosen, axis=1)[:, :batch],
        Source(name=label, kind="model-written"),
        (f"The routing was recorded from {hub.GRANITE_MOE.name}.",),
    )


def synthetic(name: str, batch: int, skew: float, seed: int) -> Trace:
    """Logits of `skew` times each expert's popularity, plus noise. Both are standard normal."""
    layers, experts, top_k = SHAPES[name]
    draws = np.random.default_rng(seed).standard_normal((batch + 1, layers, experts), np.float32)
    scores = softmax(np.ascontiguousarray((draws[1:] + skew * draws[0]).swapaxes(0, 1)))
    label = f"{SYNTHETIC[name]} synthetic router: {layers} layers, top {top_k} of {experts} experts"
    return Trace([], scores, routed(scores, top_k), Source(name=label, kind="simulated"))
