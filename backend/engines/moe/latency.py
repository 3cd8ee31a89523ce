"""The instant view: a policy applied to a router trace, and the time that it would save."""

import math

import numpy as np

from backend.core.contract.results import Outcome, Progress, Record, Steps, records
from backend.core.contract.settings import Upload
from backend.engines.moe import method, rules, timing, trace_files, traces
from backend.engines.moe.method import Mask, Rule
from backend.engines.moe.spec import SYNTHETIC, Latency
from backend.engines.moe.timing import Work
from backend.engines.moe.traces import Trace


def reroute(trace: Trace, rule: Rule, seed: int) -> Mask:
    """The pairs kept in every layer."""
    rng = np.random.default_rng(seed)
    layers = enumerate(zip(trace.scores, trace.chosen, strict=True))
    return np.array([method.keep(scores, chosen, rule, rng, i) for i, (scores, chosen) in layers])


def _trace(settings: Latency, upload: Upload | None) -> Trace:
    if upload:
        return trace_files.read(upload)
    if settings.trace in SYNTHETIC:
        return traces.synthetic(settings.trace, settings.batch, settings.skew, settings.seed)
    return traces.recorded(settings.trace, settings.batch)


def _capacity(rule: Rule, layer: int, chosen: Mask) -> float | None:
    """The most that an expert takes from the whole batch; its even share, if capacity is pooled."""
    if rule.policy == "expert" or math.isinf(rule.gamma):
        return None
    (tokens, experts), top_k = chosen.shape, int(chosen[0].sum())
    sources = np.bincount(method.homes(tokens, rule.devices if rule.at_source else 1)).tolist()
    sharing = -(-experts // rule.devices) if rule.pooled else 1
    total = sum(method.capacity(rule.gamma_of(layer), t, top_k, experts, sharing) for t in sources)
    return total / sharing if rule.pooled else total


def _timeline(works: dict[str, Work], settings: Latency) -> list[Record]:
    rows = []
    for run, work in works.items():
        times = timing.timeline(work, settings)
        devices = times.compute.shape[1]
        rows += records(
            run=[run] * devices,
            device=range(devices),
            dispatch_ms=times.dispatch[0] / 1e3,
            compute_ms=times.compute[0] / 1e3,
            wait_ms=times.wait[0] / 1e3,
            combine_ms=times.dispatch[0] / 1e3,
        )
    return rows


def _alternatives(trace: Trace, before: Work, devices: int, settings: Latency) -> list[Record]:
    """The paper's two other ways to save time."""
    _, tokens, experts = trace.scores.shape
    skipped = timing.work(reroute(trace, Rule(policy="expert"), 0), devices)
    copied = timing.replicated(before, settings.copies)
    made = (copied.active.sum(1) - before.active.sum(1)).clip(0).max()
    return [
        {
            "policy": policy,
            "dropped": 1 - work.loads.sum() / before.loads.sum(),
            "extra_memory": memory,
            **timing.speed_ups(before, work, tokens, settings),
        }
        for policy, work, memory in (("expert", skipped, 0), ("replicate", copied, made / experts))
    ]


def run(settings: Latency, upload: Upload | None) -> Steps[Outcome]:
    """Reroute every layer of a trace."""
    yield Progress(message="Routing")
    trace = _trace(settings, upload)
    layers, tokens, experts = trace.scores.shape
    rule, notes = rules.fitted(settings, layers, experts)
    if (layer := min(settings.layer, layers - 1)) != settings.layer:
        notes.append(f"The last layer is {layer}, so that one is drawn.")
    kept = reroute(trace, rule, settings.seed)
    before = timing.work(trace.chosen, rule.devices)
    after = rules.work_left(kept, settings, rule.devices)
    shown = {"before": before.layer(layer), "after": after.layer(layer)}
    lost, top_k = trace.chosen & ~kept, int(trace.chosen[0, 0].sum())
    lost_by_token = np.einsum("lte->t", lost.view(np.uint8), dtype=np.int32) / (layers * top_k)
    if settings.policy == "replicate":
        notes.append("Copies are placed knowing the batch, which is the best case for them.")
    notes.append(
        "Time is modelled, not measured, with the costs below."
        if (layers, experts) == rules.GRANITE_SHAPE
        else "Time is modelled, not measured, with the costs below and Granite's size of token."
    )
    return Outcome(
        metrics={
            **timing.speed_ups(before, after, tokens, settings),
            "layer_speed_up": timing.load_speed_up(*shown.values()),
            "dropped": lost_by_token.mean(),
            "capacity": _capacity(rule, layer, trace.chosen[layer]),
            "mean_load": tokens * top_k / experts,
            "layer": layer,
            "tokens": tokens,
        },
        tables={
            "experts": records(
                expert=range(experts),
                device=method.homes(experts, rule.devices),
                load=before.loads[layer],
                kept=after.loads[layer],
                dropped=lost[layer].sum(0),
            ),
            "devices": records(
                device=range(rule.devices),
                before=before.computed[layer],
                after=after.computed[layer],
            ),
            "tokens": records(token=trace.tokens or [None] * tokens, lost=lost_by_token),
            "timeline": _timeline(shown, settings),
            "layers": records(
                layer=range(layers),
                loads=before.loads,
                speed_up=before.computed.max(1) / after.computed.max(1),
            ),
            "alternatives": _alternatives(trace, before, rule.devices, settings),
        },
        notes=[*trace.notes, *notes],
        data=[trace.source],
    )
