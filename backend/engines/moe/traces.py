"""Router traces: recorded from Granite on our own texts, or drawn from a synthetic router."""

import functools
import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from backend.core.contract.results import Source
from backend.core.data import tensor_files
from backend.core.models import hub
from backend.engines.moe import method
from backend.engines.moe.method import Mask, Scores
from backend.engines.moe.spec import PAPER, SYNTHETIC, TEXTS

SHAPES = {"mixtral": (32, 8, 2), "olmoe": (16, 64, 8)}  # layers, experts, top k
EXAMPLE_TEXTS = Source(name="Paperplay's example texts", kind="model-written")


@dataclass(frozen=True)
class RouterTrace:
    """Router scores and dropless routing, layers x tokens x experts. `tokens` may be empty."""

    tokens: list[str]
    scores: Scores
    chosen: Mask
    source: Source
    notes: tuple[str, ...] = ()


def dropless_routing(scores: Scores, top_k: int) -> Mask:
    """The dropless routing of every layer."""
    return method.dropless(scores.reshape(-1, scores.shape[2]), top_k).reshape(scores.shape)


def softmax(logits: Scores) -> Scores:
    """Take the softmax over the experts, which are the last axis."""
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    scores: Scores = weights / weights.sum(-1, keepdims=True)
    return scores


def example_text(name: str) -> str:
    """One of the texts whose routing is recorded."""
    return (PAPER.assets / f"{name}.txt").read_text(encoding="utf-8")


def path(name: str) -> Path:
    """Where a text's recorded routing is kept."""
    return PAPER.assets / f"{name}.safetensors"


@functools.cache
def _stored(name: str) -> tuple[list[str], Scores, Mask]:
    """The tokens, scores and dropless routing that were recorded for a text."""
    stored, metadata = tensor_files.read(path(name))
    scores = stored["scores"].astype(np.float32)
    return json.loads(metadata["tokens"]), scores, dropless_routing(scores, int(metadata["top_k"]))


def recorded(name: str, batch: int) -> RouterTrace:
    """The trace of a text's first `batch` tokens. A longer batch goes on into the other texts."""
    names = sorted(TEXTS, key=lambda other: other != name)
    tokens_per_text = len(_stored(name)[0])
    names = names[: math.ceil(batch / tokens_per_text)]
    texts, scores, chosen = zip(*map(_stored, names), strict=True)
    label = f"Paperplay's example text: {', '.join(TEXTS[n].lower() for n in names)}"
    return RouterTrace(
        [token for text in texts for token in text][:batch],
        np.concatenate(scores, axis=1)[:, :batch],
        np.concatenate(chosen, axis=1)[:, :batch],
        Source(name=label, kind="model-written"),
        (f"The routing was recorded from {hub.GRANITE_MOE.name}.",),
    )


def synthetic(name: str, batch: int, skew: float, seed: int) -> RouterTrace:
    """Draw a trace whose logits are skew · popularity + noise, both standard normal."""
    layers, experts, top_k = SHAPES[name]
    draws = np.random.default_rng(seed).standard_normal((batch + 1, layers, experts), np.float32)
    popularity, noise = draws[0], draws[1:]
    logits = (noise + skew * popularity).swapaxes(0, 1)  # (layers, tokens, experts)
    scores = softmax(np.ascontiguousarray(logits))
    label = f"{SYNTHETIC[name]} synthetic router: {layers} layers, top {top_k} of {experts} experts"
    return RouterTrace(
        [], scores, dropless_routing(scores, top_k), Source(name=label, kind="simulated")
    )
