"""What an expert costs on this machine, timed on Granite's weights with one thread as a device."""

import itertools
import time
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor

from backend.core.contract import stopping
from backend.core.contract.results import Outcome, Progress, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.models import language
from backend.engines.moe import granite, traces
from backend.engines.moe.spec import Costs

LOADS = (9, 23, 45, 70, 101, 134, 187, 251, 330)  # no round numbers, which kernels favour
DENSE_TOKENS = 256


def clock(device: torch.device) -> float:
    """Microseconds, once the device has finished its work."""
    if device.type != "cpu":
        torch.zeros(1, device=device).item()
    return time.perf_counter() * 1e6


def layers_of(model: Any) -> list[granite.Experts]:
    """Each layer's experts."""
    return [module for module in model.modules() if isinstance(module, granite.Experts)]


@torch.no_grad()
def timed(layer: granite.Experts, expert: int, x: Tensor) -> float:
    """Microseconds for one expert to answer these tokens."""
    began = clock(x.device)
    layer.one(expert, x)
    return clock(x.device) - began


@torch.no_grad()
def _dense_us(scorer: language.Scorer) -> float:
    """A whole pass less its experts, per token and layer."""
    model, marks = scorer.model, []
    ids = torch.tensor([scorer.encode(traces.example("prose"))[:DENSE_TOKENS]], device=model.device)

    def mark(*_: Any) -> None:
        stopping.check()
        marks.append(clock(model.device))

    with ExitStack() as hooks:
        for layer in layers_of(model):
            hooks.enter_context(layer.register_forward_pre_hook(mark))
            hooks.enter_context(layer.register_forward_hook(mark))
        mark()
        model(ids, use_cache=False)
        mark()
    return float(np.diff(marks)[::2].sum() / ids.numel() / len(layers_of(model)))


def _outcome(rounds: list[list[float]], dense_us: float | None = None) -> Outcome:
    medians, loads = np.median(rounds, axis=0), np.array(LOADS)
    token_us, fixed_us = np.polyfit(loads, medians, 1)
    if fixed_us < 0 or token_us <= 0:
        token_us, fixed_us = medians @ loads / (loads @ loads), 0.0
    costs = {"fixed_us": fixed_us, "token_us": token_us, "dense_us": dense_us}
    return Outcome(
        metrics={name: us and float(f"{us:.3g}") for name, us in costs.items()},
        tables={"timings": records(load=LOADS, median_us=medians)},
        notes=["Other work on the machine makes these times longer."],
        data=[Source(name="Random activations", kind="simulated")],
    )


def run(settings: Costs, upload: Upload | None) -> Steps[Outcome]:
    """Time each load on ever different experts, so that no weights wait in the CPU's cache."""
    scorer = yield from granite.load()
    layers = layers_of(scorer.model)
    experts, width, _ = layers[0].down.shape
    x = torch.randn(max(LOADS), width).to(scorer.model.device, layers[0].precision)
    for weights in (w for layer in layers for w in (layer.gate_up, layer.down)):
        weights.flatten()[::1024].sum()  # weights are read from disk when first touched
    turns = itertools.cycle(itertools.product(layers, range(experts)))
    rounds: list[list[float]] = []
    for done in range(settings.rounds + 1):
        times = [timed(*next(turns), x[:load]) for load in LOADS]
        if done:  # the first round builds the kernels
            rounds.append(times)
            share = done / (2 * settings.rounds)
            yield Progress(message="Timing the experts", fraction=share, partial=_outcome(rounds))
    yield Progress(message="Timing attention and the rest", fraction=0.5)
    return _outcome(rounds, _dense_us(scorer))
