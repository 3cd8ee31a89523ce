"""`balanced_truncation`, the public function: one reduction, with its arguments checked."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from backend.core.contract.errors import InputError
from backend.engines.compressm import method, systems
from backend.engines.compressm.method import Complex


def balanced_truncation(
    a: ArrayLike, b: ArrayLike, c: ArrayLike, *, states: int | None = None, tolerance: float = 0.04
) -> tuple[Complex, Complex, Complex]:
    """Reduce the stable system h′ = A·h + B·x, y = C·h, and return its new poles, B and C.

    `a` is the square matrix A, or the n poles of a diagonal one. `b` is (n, inputs), and `c` is
    (outputs, n). It keeps so many `states`, or else the fewest that hold all but the share
    `tolerance` of the sum of the Hankel singular values. A state that is lost in rounding is never
    kept. The new system is diagonal, and complex even if the old one was real.

    >>> poles, b, c = balanced_truncation([0.9, 0.1], [1, 1e-3], [1, 1e-3])
    >>> poles.real.round(3).tolist(), b.shape, c.shape
    ([0.9], (1, 1), (1, 1))
    """
    system = systems.diagonal([np.atleast_1d(one).astype(complex) for one in (a, b, c)])
    if not 0 <= tolerance < 1:
        raise InputError(f"tolerance must be at least 0 and below 1, not {tolerance}.")
    if states is None:
        states = method.rank(method.hankel_singular_values(system), tolerance)
    elif not isinstance(states, Integral) or states < 1:
        raise InputError(f"states must be a whole number of 1 or more, not {states}.")
    reduced = method.balanced_truncation(system, states)
    return reduced.poles, reduced.b, reduced.c
