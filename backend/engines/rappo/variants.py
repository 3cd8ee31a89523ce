"""The rule of the authors' code, and the baseline and controls that RAPPO is compared with."""

import math
from dataclasses import dataclass, replace

import numpy as np

from backend.core.stats import pairing
from backend.engines.rappo.method import Array, DroppingRule, Mask, RappoRule
from backend.engines.rappo.spec import RappoDroppingSettings

METHODS = ("RAPPO", "DPO", "Random dropping", "No gate")


class AuthorsCodeRule(RappoRule):
    """RAPPO as the authors' code has it.

    The gate is strict, unaligned pairs are dropped even if there are q or fewer, and the loss is
    divided by the size of the whole batch.
    """

    def unaligned(self, reference_margins: Array) -> Mask:
        return reference_margins < self.log_tau

    def drop_count(self, unaligned_count: int) -> int:
        return min(self.q, unaligned_count)

    def loss_weights(self, dropped: Mask) -> Array:
        return ~dropped / len(dropped)


@dataclass(frozen=True)
class RandomDropping:
    """A control that drops as many pairs as `rule` does, but draws them from the whole batch."""

    rule: RappoRule
    rng: np.random.Generator

    def dropped(self, losses: Array, reference_margins: Array) -> Mask:
        count = self.rule.drop_count(int(self.rule.unaligned(reference_margins).sum()))
        dropped = np.zeros(len(losses), bool)
        dropped[self.rng.permutation(len(losses))[:count]] = True
        return dropped

    def loss_weights(self, dropped: Mask) -> Array:
        return self.rule.loss_weights(dropped)


def rule_of(settings: RappoDroppingSettings) -> RappoRule:
    """RAPPO's rule under these settings."""
    version = AuthorsCodeRule if settings.rule == "code" else RappoRule
    return version(settings.q, settings.gate)


def compared_rules(rule: RappoRule, seed: int, loss_name: str = "DPO") -> dict[str, DroppingRule]:
    """The rule of each of the `METHODS`, for one training run.

    The baseline drops nothing, and is named after its loss. One control keeps RAPPO's count but not
    its choice, and the other drops by loss with τ = ∞.
    """
    return {
        "RAPPO": rule,
        loss_name: RappoRule(q=0),
        "Random dropping": RandomDropping(rule, pairing.stream(seed, "dropping")),
        "No gate": replace(rule, log_tau=math.inf),
    }
