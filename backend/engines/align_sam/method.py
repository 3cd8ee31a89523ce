"""Align-SAM: Seeking Flatter Minima for Better Cross-Subset Alignment.

Nguyen, Harandi, Do, Ngo Van, Phung and Le, ICLR 2026, OpenReview LvllbDxKZt.

Sharpness-aware minimisation (SAM) perturbs the weights θ uphill by ε, and updates θ with the
gradient that it finds there. Align-SAM perturbs uphill for the main batch B_t and, at once,
downhill for a smaller auxiliary batch B_a, drawn independently from the same training set. With
g_t and g_a for their gradients, a radius ρ and a factor λ on the main batch, to first order

    L(θ + ε; B_t) = L(θ; B_t) + λρ·‖g_t‖ − ρ·g_t·g_a/‖g_a‖,

which is loss + sharpness − agreement between the batches. Training repeats `step` on fresh batches.

The paper's derivation takes g_a at an uphill point of B_a. Like the authors' code, `step` takes
g_a at θ, so one update costs three gradients.

A vector has shape (parameters,) and holds all of a model's weights, so every norm is taken over
all layers together. The functions use arithmetic only: the NumPy landscape of two weights and the
torch optimiser in `optimiser.py` go through the same code.
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

Vector = Any  # a NumPy array or a torch tensor, of shape (parameters,)
Batch = Any  # whatever tells a model which examples to take its loss on


class PerturbableModel(Protocol):
    """The weights θ, their loss L and their base optimiser, as `step` uses them."""

    def gradient(self, batch: Batch) -> Vector:
        """Return ∇L on the batch, at the present weights."""

    def perturbed(self, epsilon: Vector) -> AbstractContextManager[None]:
        """Set the weights to θ + ε inside a `with` block, and restore θ exactly after it."""

    def descend(self, gradient: Vector) -> None:
        """Let the base optimiser, such as SGD with momentum, update θ with the latest gradient."""


class AdaptiveScale(NamedTuple):
    """Factors for each weight: on the gradient inside its norm, and on the perturbation."""

    in_norm: Vector
    on_perturbation: Vector


def adaptive_scale(theta: Vector) -> AdaptiveScale:
    """Align-ASAM, the adaptive form, takes norms of (|θ| + 0.01) ⊙ g and multiplies ε by θ²."""
    return AdaptiveScale(in_norm=abs(theta) + 0.01, on_perturbation=theta * theta)


@dataclass
class RunningGradientMean:
    """The running mean m that the paper's earlier form, Agnostic-SAM, uses in place of g_a."""

    decay: float  # β: 0.9 in Agnostic-SAM, and 0 in Align-SAM, where m is then g_a itself
    mean: Vector | None = None

    def update(self, gradient: Vector) -> Vector:
        """Take in one more auxiliary gradient, and return the mean."""
        # m ← β·m + (1 − β)·g_a, from m = 0
        earlier = 0 if self.mean is None else self.decay * self.mean
        self.mean = earlier + (1 - self.decay) * gradient
        return self.mean


def normalised(gradient: Vector, scale: AdaptiveScale | None = None) -> Vector:
    """Return g/‖g‖. A zero gradient stays zero."""
    scaled = gradient if scale is None else gradient * scale.in_norm
    return gradient / ((scaled @ scaled) ** 0.5 + 1e-12)


def perturbation(
    main: Vector,
    auxiliary: Vector | None,
    rho: float,
    weight: float,
    scale: AdaptiveScale | None = None,
) -> Vector:
    """Return ε for the gradients g_t (`main`) and g_a, the radius ρ and the `weight` λ.

    With no auxiliary gradient, this is SAM's perturbation of radius λρ.
    """
    # ε = ρ·(λ·g_t/‖g_t‖ − g_a/‖g_a‖)
    direction = weight * normalised(main, scale)
    if auxiliary is not None:
        direction = direction - normalised(auxiliary, scale)
    epsilon = rho * direction
    return epsilon if scale is None else scale.on_perturbation * epsilon


class AlignSamStep(NamedTuple):
    """The vectors of one update: g_t, g_a, ε and ∇L(θ + ε; B_t)."""

    main: Vector
    auxiliary: Vector | None
    epsilon: Vector
    perturbed_gradient: Vector


def step(
    model: PerturbableModel,
    main_batch: Batch,
    auxiliary_batch: Batch | None,
    rho: float,
    weight: float,
    scale: AdaptiveScale | None = None,
    running_mean: RunningGradientMean | None = None,
) -> AlignSamStep:
    """Make one update of Align-SAM, or of SAM if there is no auxiliary batch."""
    # 1. g_t = ∇L(θ; B_t) and g_a = ∇L(θ; B_a)
    main = model.gradient(main_batch)
    auxiliary = None
    if auxiliary_batch is not None:
        auxiliary = model.gradient(auxiliary_batch)
        if running_mean is not None:
            auxiliary = running_mean.update(auxiliary)

    # 2. ε points uphill for B_t and downhill for B_a.
    epsilon = perturbation(main, auxiliary, rho, weight, scale)

    # 3. g′ = ∇L(θ + ε; B_t). No gradient flows through ε.
    with model.perturbed(epsilon):
        perturbed_gradient = model.gradient(main_batch)

    # 4. Back at θ, the base optimiser steps with g′. Momentum and weight decay act only here.
    model.descend(perturbed_gradient)
    return AlignSamStep(main, auxiliary, epsilon, perturbed_gradient)


def agreement(main: Vector, auxiliary: Vector) -> float:
    """Return the cosine between two batches' gradients, which Align-SAM means to raise."""
    return float(normalised(main) @ normalised(auxiliary))
