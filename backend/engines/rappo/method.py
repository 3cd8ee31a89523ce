"""RAPPO: preference tuning that skips the hardest pairs which the reference model gets wrong.

Zhu, Shi, Peng, Liu, Yan and Wei, ICLR 2026, OpenReview LrHfYPFTtg.

A pair is a prompt x with a chosen answer y_w and a rejected answer y_l. A model's margin on the
pair is Δ = log π(y_w|x) − log π(y_l|x), where each log-probability is the sum over the answer's
tokens. Direct preference optimisation (DPO) raises the margin Δθ of the trained policy above the
margin Δref of a frozen reference model. The larger β is, the nearer the policy stays to that model.

The pairs of largest loss pull hardest on the policy, and a wrong label makes a large loss. So RAPPO
looks in each batch at the pairs that the reference model does not support either (the gate). If
there are more than q, it drops the q of largest loss, and otherwise none.

With q = 0 it is DPO. `training_step` is the whole algorithm, and training repeats that step
on one random batch after another.

Where we depart from the paper: its policies are whole language models, and ours are a linear layer
on distilgpt2 (`linear_policy.py`) and a LoRA adapter (`lora_policy.py`). The rule below follows a
published summary of the paper. The authors' code differs a little; that version, and our two
ablations, are in `variants.py`.
"""

from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]  # (s,): one number for each of a batch's s pairs
Mask = NDArray[np.bool_]  # (s,)
Batch_contra = TypeVar("Batch_contra", contravariant=True)


def dpo_losses(margin_gains: Array, beta: float) -> Array:
    """Each pair's DPO loss, given the policy's gain over the reference, Δθ − Δref."""
    # ℓ = −log σ(β·(Δθ − Δref))
    return np.logaddexp(0, -beta * margin_gains)


def dpo_gradients(margin_gains: Array, beta: float) -> Array:
    """The derivative of each pair's loss by its margin, for a policy that has no autograd."""
    # ∂ℓ/∂Δθ = −β·σ(−β·(Δθ − Δref))
    return -beta * np.exp(-dpo_losses(-margin_gains, beta))


@dataclass(frozen=True)
class RappoRule:
    """Which pairs RAPPO drops from a batch: `q` of those whose Δref is at most `log_tau`, ln τ."""

    q: int
    log_tau: float = 0.0

    def unaligned(self, reference_margins: Array) -> Mask:
        """The set U of pairs on which the reference model does not clearly side with the label."""
        # U = {i : π_ref(y_w|x) / π_ref(y_l|x) ≤ τ} = {i : Δref ≤ ln τ}
        return reference_margins <= self.log_tau

    def drop_count(self, unaligned_count: int) -> int:
        """How many pairs are dropped: q if U holds more than q, and otherwise none."""
        return self.q if unaligned_count > self.q else 0

    def dropped(self, losses: Array, reference_margins: Array) -> Mask:
        """The pairs of U with the largest losses. An aligned pair stays, whatever its loss."""
        unaligned = np.flatnonzero(self.unaligned(reference_margins))
        # ℓ_(1) ≥ ℓ_(2) ≥ … over U; of equal losses, the earlier pair comes first
        hardest_first = unaligned[np.argsort(-losses[unaligned], kind="stable")]
        dropped = np.zeros(len(losses), bool)
        dropped[hardest_first[: self.drop_count(len(unaligned))]] = True
        return dropped

    def loss_weights(self, dropped: Mask) -> Array:
        """Each pair's weight in the batch's loss, which is the mean over the pairs that stay."""
        # L = 1/(pairs kept) · Σ_{i not dropped} ℓ_i
        return ~dropped / (len(dropped) - int(dropped.sum()))


class DroppingRule(Protocol):
    """What a training step needs of `RappoRule`, or of an ablation in its place."""

    def dropped(self, losses: Array, reference_margins: Array) -> Mask: ...
    def loss_weights(self, dropped: Mask) -> Array: ...


class PreferencePolicy(Protocol[Batch_contra]):
    """The model π_θ that is trained, with its optimiser."""

    def forward(self, batch: Batch_contra, beta: float) -> Array:
        """Compute Δθ − Δref for each pair of the batch, and return the pairs' `dpo_losses`."""

    def descend(self, loss_weights: Array) -> None:
        """Take one gradient step on L = Σ_i loss_weights_i·ℓ_i, for the last `forward`'s losses."""


def training_step(
    policy: PreferencePolicy[Batch_contra],
    batch: Batch_contra,
    reference_margins: Array,
    beta: float,
    rule: DroppingRule,
) -> tuple[Array, Mask]:
    """Update the policy on one batch. Returns the losses before the update, and the dropped pairs.

    Δref never changes, so a pair is aligned or unaligned for good. Its loss does change, and the
    choice is made anew in every batch, so a pair that is dropped once can come back.
    """
    # 1. ℓ_i = −log σ(β·(Δθ_i − Δref_i)) for every pair i of the batch
    losses = policy.forward(batch, beta)
    # 2. Among the unaligned pairs, find the q of largest ℓ. No gradient flows through this choice.
    dropped = rule.dropped(losses, reference_margins)
    # 3. θ ← θ − η·∇L, where L is the mean loss of the other pairs
    policy.descend(rule.loss_weights(dropped))
    return losses, dropped
