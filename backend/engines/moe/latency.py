"""The instant view: policies applied to router scores that were recorded from the real model."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open

from backend.core import hub
from backend.core.results import Outcome, Progress, Source, Steps, records
from backend.core.settings import Upload
from backend.engines.moe import method
from backend.engines.moe.method import Mask, Scores
from backend.engines.moe.spec import PAPER, TEXTS, Latency


@dataclass(frozen=True)
class Trace:
    """A text's tokens, and for each layer its router scores and dropless routing."""

    tokens: list[str]
    scores: Scores
    chosen: Mask


def trace_path(name: str) -> Path:
    """Where a text's recorded routing is kept."""
    return PAPER.assets / f"{name}.safetensors"


@functools.cache
def read_trace(name: str) -> Trace:
    """Open a recorded trace."""
    with safe_open(trace_path(name), "numpy") as file:
        about, scores = file.metadata(), file.get_tensor("scores").astype(np.float32)
    chosen = np.array([method.dropless(layer, int(about["top_k"])) for layer in scores])
    return Trace(json.loads(about["tokens"]), scores, chosen)


def speed_up(chosen: Mask, kept: Mask, devices: int) -> float:
    """Modelled time of the expert layers without the cap, over their time with it."""
    before, after = (
        sum(int(method.device_loads(layer, devices).max()) for layer in masks)
        for masks in (chosen, kept)
    )
    return before / after


def run(settings: Latency, upload: Upload | None) -> Steps[Outcome]:
    """Reroute every layer of a trace."""
    yield Progress(message="Routing")
    trace, rng = read_trace(settings.trace), np.random.default_rng(settings.seed)
    rule = (settings.gamma, settings.policy, settings.devices, settings.cap == "device", rng)
    layers = zip(trace.scores, trace.chosen, strict=True)
    kept = np.array([method.keep(scores, chosen, *rule) for scores, chosen in layers])
    lost = trace.chosen & ~kept
    before, after = trace.chosen[settings.layer], kept[settings.layer]
    (tokens, experts), top_k = before.shape, int(before[0].sum())
    sources = np.bincount(method.homes(tokens, settings.devices if settings.cap == "device" else 1))
    name = f"Paperplay's example text: {TEXTS[settings.trace].lower()}"
    return Outcome(
        metrics={
            "speed_up": speed_up(trace.chosen, kept, settings.devices),
            "layer_speed_up": speed_up(before[None], after[None], settings.devices),
            "dropped": lost.sum() / trace.chosen.sum(),
            "capacity": sum(
                method.capacity(settings.gamma, int(t), top_k, experts) for t in sources
            ),
            "mean_load": tokens * top_k / experts,
        },
        tables={
            "experts": records(
                expert=list(range(experts)),
                device=method.homes(experts, settings.devices),
                load=before.sum(0),
                kept=after.sum(0),
                dropped=lost[settings.layer].sum(0),
            ),
            "devices": records(
                device=list(range(settings.devices)),
                before=method.device_loads(before, settings.devices),
                after=method.device_loads(after, settings.devices),
            ),
            "tokens": records(token=trace.tokens, lost=lost.sum((0, 2)) / trace.chosen.sum((0, 2))),
        },
        notes=[
            f"The routing was recorded from {hub.GRANITE_MOE.name}.",
            "Time is modelled, not measured: a device takes as long as its load.",
        ],
        data=[Source(name=name, kind="model-written")],
    )
