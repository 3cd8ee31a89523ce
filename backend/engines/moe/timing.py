"""Our model of time: what each device has to do under a routing, and how long that takes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from backend.engines.moe import method
from backend.engines.moe.method import Counts, Mask
from backend.engines.moe.spec import Hardware

Times = NDArray[np.float64]
TOKEN_BYTES = 2 * 1024  # Granite's hidden state in bfloat16


@dataclass(frozen=True)
class Work:
    """Counts of token-expert pairs by layer and device; `loads` is by layer and expert.

    `active` counts the experts that have a token at all. `sent` and `received` leave out the
    pairs whose token and expert share a device.
    """

    loads: Counts
    computed: Counts
    active: Counts
    sent: Counts
    received: Counts

    def layer(self, index: int) -> "Work":
        """One layer's work."""
        return Work(*(counts[index, None] for counts in vars(self).values()))


def _by_device(counts: Counts, devices: int) -> Counts:
    owners = method.homes(counts.shape[1], devices)
    return np.array([np.bincount(owners, layer, devices) for layer in counts], np.intp)


def work(kept: Mask, devices: int) -> Work:
    """Count a routing of layers x tokens x experts."""
    remote = (kept & ~method.local(kept.shape[1], kept.shape[2], devices)).view(np.uint8)
    loads = np.einsum("lte->le", kept.view(np.uint8), dtype=np.int32)
    traffic = (np.einsum(f"lte->l{axis}", remote, dtype=np.int32) for axis in "te")
    return Work(loads, *(_by_device(counts, devices) for counts in (loads, loads > 0, *traffic)))


def replicated(before: Work, copies: int) -> Work:
    """Drop nothing, but give each layer spare copies of its hot experts.

    Each copy goes to the idlest device, and takes as many tokens of the slowest device's busiest
    expert as evens the two out. Real systems place copies before they see the batch.
    """
    (layers, experts), devices = before.loads.shape, before.computed.shape[1]
    held = before.loads[:, None] * np.equal.outer(range(devices), method.homes(experts, devices))
    every = np.arange(layers)
    for _ in range(copies):
        totals = held.sum(2)
        slow, idle = totals.argmax(1), totals.argmin(1)
        hot = held[every, slow].argmax(1)
        moved = np.minimum(held[every, slow, hot], np.ptp(totals, axis=1) // 2)
        held[every, slow, hot] -= moved
        held[every, idle, hot] += moved
    received = np.maximum(before.received + held.sum(2) - before.computed, 0)
    return replace(before, computed=held.sum(2), active=(held > 0).sum(2), received=received)


def load_speed_up(before: Work, after: Work) -> float:
    """The paper's measure, in which a layer takes as long as its busiest device's load."""
    return float(before.computed.max(1).sum() / after.computed.max(1).sum())


@dataclass(frozen=True)
class Timeline:
    """Microseconds by layer and device. Combining returns what was dispatched, so costs as much."""

    dispatch: Times
    compute: Times

    @property
    def wait(self) -> Times:
        """No device combines until the slowest has computed."""
        busy = self.dispatch + self.compute
        waiting: Times = busy.max(1, keepdims=True) - busy
        return waiting

    @property
    def layers(self) -> Times:
        """How long each expert layer takes."""
        total: Times = (self.dispatch + self.compute).max(1) + self.dispatch.max(1)
        return total


def timeline(job: Work, hardware: Hardware) -> Timeline:
    """A device sends and receives at once, then runs its experts in turn."""
    traffic = np.maximum(job.sent, job.received)
    return Timeline(
        (traffic > 0) * hardware.link_us + traffic * TOKEN_BYTES * 8e-3 / hardware.link_gbits,
        np.asarray(job.active * hardware.fixed_us + job.computed * hardware.token_us, np.float64),
    )


def speed_ups(before: Work, after: Work, tokens: int, hardware: Hardware) -> dict[str, float]:
    """Time without the cap over time with it, counting more and more of the model.

    Attention and all else run on each device's own tokens, and no cap shortens them.
    """
    slow, fast = timeline(before, hardware), timeline(after, hardware)
    layers, devices = before.computed.shape
    dense = layers * -(-tokens // devices) * hardware.dense_us
    return {
        "speed_up": load_speed_up(before, after),
        "compute_speed_up": slow.compute.max(1).sum() / fast.compute.max(1).sum(),
        "expert_layers_speed_up": slow.layers.sum() / fast.layers.sum(),
        "end_to_end_speed_up": (slow.layers.sum() + dense) / (fast.layers.sum() + dense),
    }
