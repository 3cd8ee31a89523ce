"""From a visitor's settings to a rule that fits the model at hand, and to the work it leaves."""

import functools
import json
import math
from dataclasses import replace

import numpy as np

from backend.core.contract.numerals import counted
from backend.engines.moe import timing
from backend.engines.moe.method import Mask
from backend.engines.moe.rules import RoutingRule
from backend.engines.moe.spec import PAPER, MoeRoutingSettings

SENSITIVITY_FILE = PAPER.assets / "sensitivity.json"
SENSITIVITY_POWER = 0.28  # a layer's capacity grows as this power of its sensitivity
GRANITE_SHAPE = (24, 32)  # layers, experts


@functools.cache
def granite_layer_scales() -> tuple[float, ...]:
    """The multiple of γ that each of Granite's layers gets by its sensitivity. The mean is 1."""
    sensitivities = np.array(json.loads(SENSITIVITY_FILE.read_bytes())["divergence"])
    weights = sensitivities**SENSITIVITY_POWER
    return tuple((weights / weights.mean()).round(3).tolist())


def fit_rule(
    settings: MoeRoutingSettings, layers: int, experts: int
) -> tuple[RoutingRule, list[str]]:
    """The settings' rule, and notes on any setting that this shape of model cannot follow."""
    notes = []
    if settings.devices > experts:
        notes.append(
            f"The model has only {counted(experts, 'expert')}, so it uses only "
            f"{counted(experts, 'device')}."
        )
    devices = min(settings.devices, experts)
    if experts % devices:
        fewest = experts // devices
        notes.append(f"The experts do not divide evenly: a device holds {fewest} or {fewest + 1}.")
    by_layer = settings.spread == "tuned" and (layers, experts) == GRANITE_SHAPE
    if by_layer:
        notes.append("Capacity by layer goes beyond the paper.")
    elif settings.spread == "tuned":
        notes.append("Sensitivity is known only for Granite, so all layers have the same capacity.")
    if settings.limit == "device":
        notes.append("A capacity for each device is our reading of the conference version.")
    rule = RoutingRule(
        settings.gamma,
        settings.policy,
        devices,
        cap_at_source=settings.cap == "device",
        shared_capacity=settings.limit == "device",
        layer_scales=granite_layer_scales() if by_layer else (),
    )
    if settings.policy == "replicate":  # replication drops nothing, and only moves work
        rule = replace(rule, gamma=math.inf, policy="score")
    return rule, notes


def remaining_work(kept: Mask, settings: MoeRoutingSettings, devices: int) -> timing.DeviceWork:
    """The devices' work under the settings' policy, given the pairs that the policy keeps."""
    work = timing.count_work(kept, devices)
    if settings.policy == "replicate":
        return timing.replicate_experts(work, settings.copies)
    return work
