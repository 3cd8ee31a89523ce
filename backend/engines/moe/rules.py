"""From a visitor's settings to a rule that fits the model at hand, and to the work it leaves."""

import functools
import json
import math
from dataclasses import replace

import numpy as np

from backend.engines.moe import timing
from backend.engines.moe.method import Mask, Rule
from backend.engines.moe.spec import PAPER, Routing

SENSITIVITY = PAPER.assets / "sensitivity.json"
SOFTENING = 0.28  # a layer's share of capacity grows as this power of its sensitivity
GRANITE_SHAPE = (24, 32)


@functools.cache
def tuned_shares() -> tuple[float, ...]:
    """Each of Granite's layers' multiple of γ. Their mean is 1."""
    weights = np.array(json.loads(SENSITIVITY.read_bytes())["divergence"]) ** SOFTENING
    return tuple((weights / weights.mean()).round(3).tolist())


def fitted(settings: Routing, layers: int, experts: int) -> tuple[Rule, list[str]]:
    """The rule, and notes on any setting that this shape of model cannot follow."""
    notes = []
    if settings.devices > experts:
        notes.append(f"There are only {experts} experts, so only {experts} devices are used.")
    devices = min(settings.devices, experts)
    if experts % devices:
        fewest = experts // devices
        notes.append(f"The experts do not divide evenly: a device holds {fewest} or {fewest + 1}.")
    tuned = settings.spread == "tuned" and (layers, experts) == GRANITE_SHAPE
    if settings.spread == "tuned":
        notes.append(
            "Capacity by layer goes beyond the paper."
            if tuned
            else "Sensitivity is known only for Granite, so all layers have the same capacity."
        )
    if settings.limit == "device":
        notes.append("A capacity for each device is our reading of the conference version.")
    rule = Rule(
        settings.gamma,
        settings.policy,
        devices,
        at_source=settings.cap == "device",
        pooled=settings.limit == "device",
        shares=tuned_shares() if tuned else (),
    )
    copying = settings.policy == "replicate"
    return replace(rule, gamma=math.inf, policy="score") if copying else rule, notes


def work_left(kept: Mask, settings: Routing, devices: int) -> timing.Work:
    """The devices' work under the settings' policy, given the pairs that it keeps."""
    work = timing.work(kept, devices)
    return timing.replicated(work, settings.copies) if settings.policy == "replicate" else work
