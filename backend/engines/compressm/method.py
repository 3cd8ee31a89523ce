"""The Curious Case of In-Training Compression of State Space Models (ICLR 2026).

A layer remembers through its states: x ← λ·x + B·u, and y = C·x. A state matters if inputs can stir
it and outputs can show it. Balancing finds the coordinates in which those two are equal; each then
has one number, its Hankel singular value σ, and the faintest are dropped.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Complex = NDArray[np.complexfloating[Any, Any]]
Array = NDArray[np.float64]
NEGLIGIBLE = 1e-7  # of the largest σ: below this, balancing would divide by rounding error


class System(NamedTuple):
    """Poles λ inside the unit circle, B (states x inputs) and C (outputs x states)."""

    poles: Complex
    b: Complex
    c: Complex


def _star(matrix: Complex) -> Complex:
    return matrix.conj().T


def gramians(system: System) -> tuple[Complex, Complex]:
    """P, how far inputs stir the states, and Q, how much outputs show of them."""
    poles, b, c = system
    fading = 1 - np.outer(poles, poles.conj())
    return b @ _star(b) / fading, _star(c) @ c / fading.conj()


def balance(system: System) -> tuple[Array, Complex, Complex]:
    """The σ, largest first, and the maps into and out of the balanced states that are not nil."""
    p, q = (
        vectors * np.sqrt(sizes.clip(0)) for sizes, vectors in map(np.linalg.eigh, gramians(system))
    )
    u, sigma, v = np.linalg.svd(_star(q) @ p)
    real = sigma > NEGLIGIBLE * sigma[0]
    root = np.sqrt(sigma[real])
    return sigma, _star(q @ u[:, real] / root), p @ _star(v)[:, real] / root


def rank(sigma: Array, tolerance: float) -> int:
    """The fewest states that hold 1 − τ of the sum of the σ (not of their squares)."""
    held = np.cumsum(sigma)
    return int(np.searchsorted(held, (1 - tolerance) * held[-1])) + 1


def truncate(system: System, into: Complex, out: Complex) -> System:
    """The system on some of the balanced states, made diagonal again."""
    poles, modes = np.linalg.eig(into * system.poles @ out)
    return System(poles, np.linalg.solve(modes, into @ system.b), system.c @ out @ modes)


def reduce(system: System, states: int, keep: str, rng: np.random.Generator) -> System:
    """Keep the `largest` σ. The paper's controls keep the `smallest`, or `random` plain states."""
    if states >= len(system.poles):
        return system
    if keep == "random":
        kept = rng.permutation(len(system.poles))[:states]
        return System(system.poles[kept], system.b[kept], system.c[:, kept])
    _, into, out = balance(system)
    part = slice(states) if keep == "largest" else slice(-states, None)
    return truncate(system, into[part], out[:, part])


def bounds(sigma: Array, states: int) -> tuple[float, float]:
    """No system of so few states errs by less than the first. Ours errs by at most the second."""
    return float(sigma[states:].max(initial=0)), 2 * float(sigma[states:].sum())


def response(system: System, angles: Array) -> Complex:
    """G(z) = C·(z − λ)⁻¹·B around the unit circle: what it does to a wave of each frequency."""
    gains = 1 / (np.exp(1j * angles)[:, None] - system.poles)
    return np.asarray(system.c * gains[:, None] @ system.b)
