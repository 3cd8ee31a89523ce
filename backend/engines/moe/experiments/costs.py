"""`moe.costs`: what an expert costs here, on Granite's weights with one thread as a device."""

import itertools
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch

from backend.core.contract import stopping
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.models import language
from backend.engines.moe import granite, traces
from backend.engines.moe.granite import clock_us, time_expert
from backend.engines.moe.outputs import CostsOutcome, MoeTimingRow
from backend.engines.moe.spec import MIN_TOKEN_US, MoeCostsSettings

LOADS = (9, 23, 45, 70, 101, 134, 187, 251, 330)  # no round numbers, which kernels favour
DENSE_TOKENS = 256


@torch.no_grad()
def _time_dense_layers(scorer: language.Scorer) -> float:
    """The microseconds of a forward pass outside its experts, per token and layer."""
    model = scorer.model
    layers = granite.expert_layers(model)
    prose = scorer.encode(traces.example_text("prose"))
    ids = torch.tensor([prose[:DENSE_TOKENS]], device=model.device)
    timestamps = []

    def stamp(*_: Any) -> None:
        stopping.check()
        timestamps.append(clock_us(model.device))

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(stamp))
            hooks.enter_context(layer.register_forward_hook(stamp))
        stamp()
        model(ids, use_cache=False)
        stamp()
    outside_experts = np.diff(timestamps)[::2]  # the intervals in between are the experts'
    return float(outside_experts.sum() / ids.numel() / len(layers))


def _three_digits(value: float) -> float:
    return float(f"{value:.3g}")


def _outcome(rounds: list[list[float]], dense_us: float | None = None) -> CostsOutcome:
    """Fit time = fixed_us + token_us · load to the median of each load's timings."""
    medians, loads = np.median(rounds, axis=0), np.array(LOADS)
    token_us, fixed_us = np.polyfit(loads, medians, 1)
    # Noise can give costs that `moe.latency` would refuse. Then fit a line through the origin.
    if fixed_us < 0 or token_us < MIN_TOKEN_US:
        token_us, fixed_us = medians @ loads / (loads @ loads), 0.0
    timings = [
        MoeTimingRow(load=load, median_us=median)
        for load, median in zip(LOADS, medians.tolist(), strict=True)
    ]
    return Outcome(
        metrics={
            "fixed_us": _three_digits(fixed_us),
            "token_us": _three_digits(token_us),
            "dense_us": None if dense_us is None else _three_digits(dense_us),
        },
        tables={"timings": timings},
        notes=["Other work on the machine makes these times longer."],
        data=[Source(name="Random activations", kind="simulated")],
    )


def run(settings: MoeCostsSettings, upload: Upload | None) -> Steps[CostsOutcome]:
    """Take another expert for every timing, so that no weights wait in the CPU's cache."""
    scorer = yield from granite.load()
    layers = granite.expert_layers(scorer.model)
    experts, width, _ = layers[0].down.shape
    x = torch.randn(max(LOADS), width).to(scorer.model.device, layers[0].precision)
    for layer in layers:
        for weights in (layer.gate_up, layer.down):
            weights.flatten()[::1024].sum()  # weights are read from disk when first touched
    all_experts = itertools.cycle(itertools.product(layers, range(experts)))
    rounds: list[list[float]] = []
    for done in range(settings.rounds + 1):
        times = []
        for load in LOADS:
            layer, expert = next(all_experts)
            times.append(time_expert(layer, expert, x[:load]))
        if done:  # the first round builds the kernels
            rounds.append(times)
            share = done / (2 * settings.rounds)
            yield Progress(message="Timing the experts", fraction=share, partial=_outcome(rounds))
    yield Progress(message="Timing attention and the rest", fraction=0.5)
    return _outcome(rounds, _time_dense_layers(scorer))
