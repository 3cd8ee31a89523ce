"""Rerouting, the hook, and the model of time against the real weights."""

import statistics
import time
from typing import Any

import numpy as np
import torch

from backend.core.contract.results import finish
from backend.core.runtime import execution
from backend.core.runtime.jobs import Job
from backend.engines.moe import expert_times, granite, hook, route, timing, traces
from backend.engines.moe.experiments import latency
from backend.engines.moe.method import Counts
from backend.engines.moe.rules import POLICIES, RoutingRule
from backend.engines.moe.spec import MoeHardwareSettings
from benchmarks.report import report, seconds

TOKENS, REPEATS = 512, 3


def _rerouting() -> None:
    scores = traces.recorded("prose", 2048).scores

    def ms(layers: Any, **options: Any) -> float:
        def once() -> None:
            for layer in layers:
                route(layer, 8, 1.5, **options)

        return 1e3 * statistics.median(seconds(once) for _ in range(7))

    worst = max(
        ms(scores, policy=policy, devices=devices, limit=limit)
        for policy in POLICIES
        for devices in (1, 7, 32)
        for limit in ("expert", "device")
    )
    report("rerouting 24 layers x 2,048 tokens, by score", ms(scores), 150, "ms")
    report("the same, worst of all policies, limits and devices", worst, 150, "ms")
    growth = ms(np.tile(scores, (1, 8, 1))) / ms(scores) / 8
    report("time per token at 16,384 tokens, over that at 2,048", growth, 1.5, "x")


@torch.no_grad()
def _hook(model: Any, ids: list[int]) -> None:
    """Time the hook inside the pass, since a cap also shortens the experts' work."""
    spent: list[float] = []

    def mark(*_: Any) -> None:
        spent.append(time.perf_counter())

    routers, x = hook.routers(model), torch.tensor([ids], device=model.device)
    whole = min(seconds(model, x) for _ in range(REPEATS))
    marks = [router.register_forward_hook(mark) for router in routers]
    with hook.capped(model, [RoutingRule(1.5, "expanded", 32)]):
        marks += [router.register_forward_hook(mark) for router in routers]
        model(x)
    for handle in marks:
        handle.remove()
    report("the hook, over an untouched pass", 100 * np.diff(spent)[::2].sum() / whole, 5, "%")


def _expert_times(model: Any, loads: Counts) -> Any:
    """Time every expert at its load on its own weights, in microseconds by layer and expert."""
    layers = granite.expert_layers(model)
    x = torch.randn(TOKENS, model.config.hidden_size).to(model.device, layers[0].precision)
    return [
        [granite.time_expert(layer, j, x[:load]) if load else 0 for j, load in enumerate(row)]
        for layer, row in zip(layers, loads, strict=True)
    ]


def _model_of_time(model: Any) -> None:
    hardware = MoeHardwareSettings.parse(
        finish(execution.execute(Job.create("moe.costs", {}))).metrics
    )
    torch.set_num_threads(1)
    trace = traces.recorded("prose", TOKENS)
    routings = (trace.chosen, latency.reroute(trace, RoutingRule(1.5), 0))
    rounds = [[_expert_times(model, kept.sum(1)) for kept in routings] for _ in range(REPEATS + 1)]
    times = np.median(rounds[1:], axis=0)  # the first builds the kernels
    for devices in (8, 32):
        before, after = times.reshape(2, 24, devices, -1).sum(3).max(2).sum(1)
        slow, fast = (timing.count_work(kept, devices) for kept in routings)
        modelled = timing.speed_ups(slow, fast, TOKENS, hardware)["compute_speed_up"]
        what = f"{devices} devices: modelled {modelled:.2f} x, timed {before / after:.2f} x; off by"
        report(what, 100 * abs(modelled / (before / after) - 1), 15, "%")
        uncapped, capped = (expert_times.slowest_device(w.loads, devices) for w in (slow, fast))
        looked_up = uncapped / capped
        what = f"{devices} devices: {looked_up:.2f} x by the claim check's table of times; off by"
        report(what, 100 * abs(looked_up / (before / after) - 1), 15, "%")


def main() -> None:
    """Run the three benchmarks on the recorded prose."""
    _rerouting()
    scorer, threads = finish(granite.load()), torch.get_num_threads()
    _hook(scorer.model, scorer.encode(traces.example_text("prose"))[:TOKENS])
    _model_of_time(scorer.model)
    torch.set_num_threads(threads)


if __name__ == "__main__":
    main()
