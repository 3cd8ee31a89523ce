"""Our model of time: what each device has to do under a routing, and how long that takes."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from backend.engines.moe import method
from backend.engines.moe.method import Counts, Mask
from backend.engines.moe.outputs import MoeSpeedUps
from backend.engines.moe.queues import consecutive_blocks
from backend.engines.moe.spec import MoeHardwareSettings

Microseconds = NDArray[np.float64]
TOKEN_BYTES = 2 * 1024  # Granite's hidden state in bfloat16


@dataclass(frozen=True)
class DeviceWork:
    """Counts of token-expert pairs, each (layers, devices), but `loads` is (layers, experts).

    `active` counts the experts that have a token at all. `sent` and `received` leave out the
    pairs whose token and expert share a device.
    """

    loads: Counts
    computed: Counts
    active: Counts
    sent: Counts
    received: Counts

    def layer(self, index: int) -> "DeviceWork":
        """The work of one layer alone."""
        return DeviceWork(**{name: counts[index, None] for name, counts in vars(self).items()})


def _sum_by_device(counts: Counts | Mask, devices: int) -> Counts:
    """Add up (layers, tokens or experts) into (layers, devices)."""
    device_of = consecutive_blocks(counts.shape[1], devices)
    return np.array([np.bincount(device_of, layer, devices) for layer in counts], np.intp)


def count_work(kept: Mask, devices: int) -> DeviceWork:
    """Count each device's work under a routing of shape (layers, tokens, experts)."""
    _, tokens, experts = kept.shape
    remote = (kept & ~method.local_pairs(tokens, experts, devices)).view(np.uint8)
    loads = np.einsum("lte->le", kept.view(np.uint8), dtype=np.int32)
    return DeviceWork(
        loads=loads,
        computed=_sum_by_device(loads, devices),
        active=_sum_by_device(loads > 0, devices),
        sent=_sum_by_device(np.einsum("lte->lt", remote, dtype=np.int32), devices),
        received=_sum_by_device(np.einsum("lte->le", remote, dtype=np.int32), devices),
    )


def replicate_experts(before: DeviceWork, copies: int) -> DeviceWork:
    """Drop nothing, but give each layer spare copies of its hot experts.

    Each copy goes to the idlest device, and takes as many tokens of the slowest device's busiest
    expert as evens the two out. Real systems place copies before they see the batch.
    """
    layers, experts = before.loads.shape
    devices = before.computed.shape[1]
    hosts = np.equal.outer(range(devices), consecutive_blocks(experts, devices))
    loads = before.loads[:, None] * hosts  # (layers, devices, experts)
    each_layer = np.arange(layers)
    for _ in range(copies):
        totals = loads.sum(2)
        slowest, idlest = totals.argmax(1), totals.argmin(1)
        hot_expert = loads[each_layer, slowest].argmax(1)
        moved = np.minimum(loads[each_layer, slowest, hot_expert], np.ptp(totals, axis=1) // 2)
        loads[each_layer, slowest, hot_expert] -= moved
        loads[each_layer, idlest, hot_expert] += moved
    computed = loads.sum(2)
    received = np.maximum(before.received + computed - before.computed, 0)
    return replace(before, computed=computed, active=(loads > 0).sum(2), received=received)


def load_speed_up(before: DeviceWork, after: DeviceWork) -> float:
    """The paper's measure, in which a layer takes as long as its busiest device's load."""
    slow = method.straggler_loads(before.computed).sum()
    fast = method.straggler_loads(after.computed).sum()
    return float(slow / fast)


@dataclass(frozen=True)
class DeviceTimeline:
    """Times of shape (layers, devices). Combining returns what was dispatched, so takes as long."""

    dispatch: Microseconds
    compute: Microseconds

    @property
    def wait(self) -> Microseconds:
        """How long each device is idle: none combines until the slowest has computed."""
        busy = self.dispatch + self.compute
        waiting: Microseconds = busy.max(1, keepdims=True) - busy
        return waiting

    @property
    def layers(self) -> Microseconds:
        """How long each expert layer takes."""
        total: Microseconds = (self.dispatch + self.compute).max(1) + self.dispatch.max(1)
        return total


def timeline(work: DeviceWork, hardware: MoeHardwareSettings) -> DeviceTimeline:
    """Model the devices' times. A device sends and receives at once, then runs its experts."""
    traffic = np.maximum(work.sent, work.received)
    delay = np.where(traffic > 0, hardware.link_us, 0.0)
    transfer = traffic * TOKEN_BYTES * 8e-3 / hardware.link_gbits
    compute = work.active * hardware.fixed_us + work.computed * hardware.token_us
    return DeviceTimeline(dispatch=delay + transfer, compute=np.asarray(compute, np.float64))


def speed_ups(
    before: DeviceWork, after: DeviceWork, tokens: int, hardware: MoeHardwareSettings
) -> MoeSpeedUps:
    """Time without the cap over time with it, counting more and more of the model.

    Attention and all else run on each device's own tokens, and no cap shortens them.
    """
    slow, fast = timeline(before, hardware), timeline(after, hardware)
    layers, devices = before.computed.shape
    dense = layers * math.ceil(tokens / devices) * hardware.dense_us
    return {
        "speed_up": load_speed_up(before, after),
        "compute_speed_up": slow.compute.max(1).sum() / fast.compute.max(1).sum(),
        "expert_layers_speed_up": slow.layers.sum() / fast.layers.sum(),
        "end_to_end_speed_up": (slow.layers.sum() + dense) / (fast.layers.sum() + dense),
    }
