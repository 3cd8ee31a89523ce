"""A routing rule chooses between the paper's method, its baselines and our variants."""

import math
from dataclasses import dataclass

import numpy as np

from backend.engines.moe import baselines, method
from backend.engines.moe.method import Mask, Scores

POLICIES = ("score", "order", "reverse", "random", "expanded", "expert")


@dataclass(frozen=True)
class RoutingRule:
    """A way to cap a model's layers. The default rule drops nothing.

    `cap_at_source` and `shared_capacity` are those of `method.capacity_aware_routing`. Two options
    go beyond the paper: `layer_scales` multiplies γ layer by layer, and `renormalise` hands a
    dropped pair's weight to the token's other experts.
    """

    gamma: float = math.inf
    policy: str = "score"
    devices: int = 1
    cap_at_source: bool = False
    shared_capacity: bool = False
    layer_scales: tuple[float, ...] = ()
    renormalise: bool = False

    def gamma_of(self, layer: int) -> float:
        """The capacity factor of one layer."""
        return self.gamma * self.layer_scales[layer] if self.layer_scales else self.gamma

    def kept_pairs(
        self, scores: Scores, chosen: Mask, rng: np.random.Generator, layer: int = 0
    ) -> Mask:
        """The pairs that one layer computes, given its dropless routing `chosen`."""
        if self.policy == "expert":
            return baselines.expert_drop(chosen)
        tokens, experts = scores.shape
        return method.capacity_aware_routing(
            scores,
            chosen,
            self.gamma_of(layer),
            self.devices,
            expanded=self.policy == "expanded",
            priority=baselines.priority(self.policy, tokens, experts, rng),
            cap_at_source=self.cap_at_source,
            shared_capacity=self.shared_capacity,
        )

    def gates(self, scores: Scores, chosen: Mask, kept: Mask) -> Scores:
        """Each pair's weight. Renormalised weights add up to 1 over a token's kept experts."""
        return method.gates(scores, kept if self.renormalise else chosen, kept)
