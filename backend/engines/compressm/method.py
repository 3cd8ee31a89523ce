"""CompreSSM: shrink a state space model while it trains, by balanced truncation.

Chahine, Nazari, Rus and Rusch, "The Curious Case of In-Training Compression of State Space Models",
ICLR 2026, arXiv 2510.02823.

A layer remembers through its n states: x_k = λ ⊙ x_(k−1) + B·u_k, and y_k = Re(C·x_k). A state
matters if inputs can reach it (controllability) and outputs can show it (observability). Balancing
finds the coordinates in which those two are equal. Each state then has one number, its Hankel
singular value σ, and the states with the smallest σ are dropped. `InTrainingCompression` does that
at a few steps early in training.

We depart from the authors' code in two ways. We balance by the square-root method, which needs no
large inverse and gives the same system. After a reduction we restart Adam for the layer, where
they keep a part of its moments. The paper's other schedules and its controls are in `variants.py`.

Below, X* is the conjugate transpose of X.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Complex = NDArray[np.complexfloating[Any, Any]]
Array = NDArray[np.float64]
NEGLIGIBLE = 1e-7  # of the largest σ: below this, balancing would divide by rounding error
WORTHWHILE = 0.95  # a reduction is made only if it keeps less than this share of the states


class DiagonalSystem(NamedTuple):
    """A stable linear system in discrete time, whose state matrix is Λ = diag(λ)."""

    poles: Complex  # λ, (n,), inside the unit circle
    b: Complex  # B, (n, inputs)
    c: Complex  # C, (outputs, n)


def _adjoint(matrix: Complex) -> Complex:
    return matrix.conj().T


def gramians(system: DiagonalSystem) -> tuple[Complex, Complex]:
    """Compute the controllability Gramian P and the observability Gramian Q, each (n, n)."""
    poles, b, c = system
    # P_ij = (B·B*)_ij / (1 − λ_i·conj(λ_j)), and Q_ij = (C*·C)_ij / (1 − conj(λ_i)·λ_j)
    denominators = 1 - np.outer(poles, poles.conj())
    return b @ _adjoint(b) / denominators, _adjoint(c) @ c / denominators.conj()


def _square_root_factor(gramian: Complex) -> Complex:
    """Factor a Gramian as L·L*. Rounding can make an eigenvalue negative, so they are clipped."""
    eigenvalues, eigenvectors = np.linalg.eigh(gramian)
    return np.asarray(eigenvectors * np.sqrt(eigenvalues.clip(0)))


def balance(system: DiagonalSystem) -> tuple[Array, Complex, Complex]:
    """Return the n Hankel singular values σ, largest first, and the balancing maps T_l and T_r.

    T_l, (m, n), takes states to balanced coordinates, and T_r, (n, m), takes them back. They cover
    the m balanced states whose σ is not negligible.
    """
    p, q = gramians(system)
    l_p, l_q = _square_root_factor(p), _square_root_factor(q)
    # L_q*·L_p = U·diag(σ)·V*, so that σ = √eig(P·Q)
    u, sigma, v_adjoint = np.linalg.svd(_adjoint(l_q) @ l_p)
    significant = sigma > NEGLIGIBLE * sigma[0]
    root = np.sqrt(sigma[significant])
    # T_l = σ^(−½)·U*·L_q*, and T_r = L_p·V·σ^(−½)
    t_left = _adjoint(l_q @ u[:, significant] / root)
    t_right = l_p @ _adjoint(v_adjoint)[:, significant] / root
    return sigma, t_left, t_right


def hankel_singular_values(system: DiagonalSystem) -> Array:
    """Compute σ, (n,), largest first."""
    return balance(system)[0]


def rank(sigma: Array, tolerance: float) -> int:
    """Choose how many states to keep. The sum is of the σ, not of their squares."""
    # r = the smallest k with σ_1 + … + σ_k ≥ (1 − τ)·Σσ
    cumulative = np.cumsum(sigma)
    return int(np.searchsorted(cumulative, (1 - tolerance) * cumulative[-1])) + 1


def project(system: DiagonalSystem, t_left: Complex, t_right: Complex) -> DiagonalSystem:
    """Restrict a system to the balanced states that the maps cover, and make it diagonal again."""
    # T_l·Λ·T_r = E·diag(λ′)·E⁻¹, and then B′ = E⁻¹·T_l·B and C′ = C·T_r·E
    poles, eigenvectors = np.linalg.eig(t_left * system.poles @ t_right)
    b = np.linalg.solve(eigenvectors, t_left @ system.b)
    return DiagonalSystem(poles, b, system.c @ t_right @ eigenvectors)


def balanced_truncation(system: DiagonalSystem, states: int) -> DiagonalSystem:
    """Keep the balanced states that have the largest σ."""
    if states >= len(system.poles):
        return system
    _, t_left, t_right = balance(system)
    return project(system, t_left[:states], t_right[:, :states])


def transfer_function(system: DiagonalSystem, angles: Array) -> Complex:
    """Evaluate the frequency response at z = exp(i·angle), as (angles, outputs, inputs)."""
    # G(z) = C·(z − Λ)⁻¹·B
    resolvent = 1 / (np.exp(1j * angles)[:, None] - system.poles)
    return np.asarray(system.c * resolvent[:, None] @ system.b)


def error_bounds(sigma: Array, states: int) -> tuple[float, float]:
    """Bound the error of keeping r states, at the worst frequency.

    No system of r states does better than the lower bound, and balanced truncation does no worse
    than the upper one.
    """
    # σ_(r+1) ≤ ‖G − G_r‖∞ ≤ 2·(σ_(r+1) + … + σ_n)
    return float(sigma[states:].max(initial=0)), 2 * float(sigma[states:].sum())


class StateSpaceTrainer(Protocol):
    """A network with one state space layer, and its optimiser. See `trainer.LruTrainer`."""

    steps_done: int

    @property
    def system(self) -> DiagonalSystem:
        """The layer's present λ, B and C."""

    def step(self, remaining: float) -> None:
        """Train on one batch. `remaining` is the share of the run that is still to come."""

    def replace_system(self, system: DiagonalSystem) -> None:
        """Write λ, B and C back into the layer's weights, and restart the layer's optimiser."""


class InTrainingCompression:
    """CompreSSM: ordinary training, with an attempt to reduce the layer at each scheduled step.

    The run has `steps` steps. The `attempts` are evenly spaced over its first share, `until`.
    """

    def __init__(
        self, trainer: StateSpaceTrainer, steps: int, attempts: int, until: float, tolerance: float
    ) -> None:
        self.trainer = trainer
        self.steps = steps
        self.tolerance = tolerance  # τ
        last = until * steps
        self.schedule = {max(round(last * (i + 1) / attempts), 1) for i in range(attempts)}

    def step(self, observe: Callable[[], None]) -> None:
        """Take one of the run's steps. `observe` is called just before and after an attempt."""
        self.trainer.step(remaining=1 - self.trainer.steps_done / self.steps)
        if self.trainer.steps_done in self.schedule:
            self.schedule.remove(self.trainer.steps_done)
            observe()
            self.attempt_reduction()
            observe()

    def attempt_reduction(self) -> None:
        """Replace the layer by a smaller one, unless that would save too few states."""
        system = self.trainer.system
        states = self.states_to_keep(system)
        if states < WORTHWHILE * len(system.poles):
            self.trainer.replace_system(self.reduce(system, states))

    def states_to_keep(self, system: DiagonalSystem) -> int:
        """Count the fewest states that hold all but τ of the sum of the Hankel singular values."""
        return rank(hankel_singular_values(system), self.tolerance)

    def reduce(self, system: DiagonalSystem, states: int) -> DiagonalSystem:
        """Reduce a system to so many states."""
        return balanced_truncation(system, states)
