"""Align-SAM: Seeking Flatter Minima for Better Cross-Subset Alignment (ICLR 2026).

Sharpness-aware minimisation (SAM) first pushes the weights uphill, by ε, and steps with the
gradient that it finds there. Align-SAM pushes uphill for the main batch and downhill for a second
one. To first order it then minimises loss + sharpness − agreement between the batches.

A gradient here is one flat vector of all the weights, from NumPy or from torch. `optimiser.py`
makes a torch optimiser of this.
"""

from typing import Any

Vector = Any


def unit(gradient: Vector, size: Vector | float = 1.0) -> Vector:
    """The gradient over its length. The adaptive form measures each weight by its `size`."""
    scaled = gradient * size
    return gradient / ((scaled @ scaled) ** 0.5 + 1e-12)


def push(
    main: Vector, auxiliary: Vector | None, rho: float, weight: float, size: Vector | float = 1.0
) -> Vector:
    """ε = ρ · (λ · g/‖g‖ − a/‖a‖). With no auxiliary gradient, it is SAM's push of radius λρ."""
    uphill = weight * unit(main, size)
    return rho * (uphill if auxiliary is None else uphill - unit(auxiliary, size))


def remember(mean: Vector | None, auxiliary: Vector, memory: float) -> Vector:
    """The running mean that the paper's earlier form, Agnostic-SAM, uses as its `auxiliary`."""
    return (0 if mean is None else memory * mean) + (1 - memory) * auxiliary


def agreement(main: Vector, auxiliary: Vector) -> float:
    """The cosine between two batches' gradients."""
    return float(unit(main) @ unit(auxiliary))
