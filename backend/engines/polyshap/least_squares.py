"""Least squares for a design whose rows each sum to zero, factored once for many targets."""

import numpy as np
from numpy.typing import NDArray

SVD_COLUMNS = 600  # past this, the normal equations are several times faster


class ZeroSumLeastSquares:
    """Finds the shortest u that minimises ‖design·u − y‖. The entries of u sum to zero."""

    def __init__(self, design: NDArray[np.float64]) -> None:
        self._design = design
        p = design.shape[1]
        self._cholesky = _factor(design) if SVD_COLUMNS < p <= len(design) else None
        self.full_rank = True
        if self._cholesky is None:
            left, singular, right = np.linalg.svd(design, full_matrices=False)
            nonzero = singular > 1e-10 * singular.max(initial=0)
            self._left, self._right = left[:, nonzero] / singular[nonzero], right[nonzero]
            self.full_rank = bool(nonzero.sum() == p - 1)

    def determines(self, readout: NDArray[np.float64]) -> bool:
        """Whether `readout @ u` is the same for every minimiser u that sums to zero."""
        if self.full_rank:
            return True
        projected = readout.mean(1, keepdims=True) + readout @ self._right.T @ self._right
        return bool(np.abs(readout - projected).max() < 1e-7)

    def solve(self, y: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the shortest minimiser u for one right-hand side."""
        if self._cholesky is None:
            return np.asarray(y @ self._left @ self._right)
        from scipy.linalg import cho_solve

        u = np.zeros(self._design.shape[1])
        for _ in range(2):  # the second pass wins back the digits that squaring the design cost
            gradient = (y - self._design @ u) @ self._design
            u += cho_solve((self._cholesky, False), gradient, check_finite=False)
        return u


def _factor(design: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Return the normal equations' Cholesky factor, or None if they are ill conditioned."""
    from scipy.linalg import lapack  # here, since the server's own process stays light

    gram = design.T @ design
    gram += gram.trace() / len(gram) ** 2  # gives the direction of all ones a usual length
    norm = np.abs(gram).sum(0).max()
    factor, failed = lapack.dpotrf(gram.T, overwrite_a=True)
    return None if failed or lapack.dpocon(factor, norm)[0] < 1e-12 else np.asarray(factor)
