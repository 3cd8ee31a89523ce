"""The automatic mode's fit. This is our addition, not the paper's.

PolySHAP gives a group of players either a free coefficient or none. Here every group T has one,
drawn towards zero by a Gaussian prior of variance Π_{i ∈ T} tanh θ_i. So groups of players with a
high θ are fitted first, and a larger budget reaches more groups by itself. The θ are learned from
the same coalitions, by maximising their likelihood.

Write a coalition as z, with +1 for present and −1 for absent. A pair of coalitions gives the odd
part (v(z) − v(−z))/2 of the game, and Shapley values depend on that part alone. Summed over all
groups of odd size, the prior's covariance between z and z′ is proportional to sinh(Σ θ_i·z_i·z′_i).
The fit is therefore kernel regression with one unknown per pair, however many groups there are.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize
from threadpoolctl import ThreadpoolController

from backend.core.contract import stopping
from backend.engines.polyshap.method import Array, Estimator, Sample

ONE_THREAD_PAIRS = 1024
_pools = functools.cache(ThreadpoolController)
MOST_PAIRS = 8192  # in the kernel, whose matrix then takes 0.5 GB; the rest refine the line
PAIRS_PER_THETA = 9  # with fewer, learning θ is not worth its time, and the first guess stays
FREE = 10.0  # a prior variance that hardly holds back the straight line's terms
_ROWS = 512  # of the kernel matrix at a time


@dataclass(frozen=True)
class _Prior:
    """`noise` is the share of variance left unexplained."""

    theta: Array
    noise: float

    @property
    def scale(self) -> float:
        """The variance of the groups of three or more, which `curved` divides by."""
        return float(np.sinh(self.theta.sum()) - self.theta.sum())

    def curved(self, z: Array, other: Array) -> Array:
        """The covariance due to groups of three or more."""
        g = (z * self.theta) @ other.T
        return np.asarray((np.sinh(g) - g) / self.scale)

    def slopes(self, z: Array, alpha: Array) -> Iterator[tuple[Array, Array]]:
        """A Shapley value is a mean slope on the way from no player to all: integrate it.

        exp(Σ θ_i·z_i·x_i) = Π cosh θ_i·(1 + ρ_i·z_i·x_i) with ρ = tanh θ, a product game. Each node
        yields the rows' weighted products, and the factors that turn them into each player's slope.
        """
        tilt, height = z * np.tanh(self.theta), np.cosh(self.theta).prod()
        for node, weight in zip(*_nodes(z.shape[1] // 2 + 1), strict=True):
            factors = 1 + node * tilt
            yield weight * height * alpha * factors.prod(1), tilt / factors


_nodes = functools.cache(np.polynomial.legendre.leggauss)


class Adaptive:
    """Estimates from a paired sample. `line` is KernelSHAP on the same sample."""

    def __init__(self, sample: Sample, line: Estimator, rng: np.random.Generator) -> None:
        self.coalitions, self._line = sample.coalitions, line
        self.order = self.coalitions.shape[1]
        self._one, self._other = rng.permutation(sample.pairs).T
        self._z = 2.0 * self.coalitions[self._one] - 1

    def __call__(self, values: Array) -> Array:
        """The exact Shapley values of the fitted curve, plus KernelSHAP on what it leaves."""
        # NumPy and SciPy each bring their own threads, which on small systems only fight.
        with _pools().limit(limits=1 if len(self._z) <= ONE_THREAD_PAIRS else None):
            return self._estimate(values)

    def _estimate(self, values: Array) -> Array:
        slope, y, size = self._straight(values)
        if size == 0:
            return slope
        prior, z = self._prior(slope / size, y), self._z[:MOST_PAIRS]
        matrix = np.empty((len(z), len(z)))
        for first in range(0, len(z), _ROWS):
            stopping.check()
            part, end = z[first : first + _ROWS], first + _ROWS
            matrix[first:end, :end] = prior.curved(part, z[:end]) + FREE * part @ z[:end].T
        alpha = size * _solve(matrix, prior.noise, y[: len(z)])
        fitted = [size * y[: len(z)] - prior.noise * alpha - FREE * z @ (alpha @ z)]
        beyond = range(len(z), len(y), _ROWS)
        fitted += [prior.curved(self._z[i : i + _ROWS], z) @ alpha for i in beyond]
        curve = np.zeros(len(values))
        curve[self._one] = np.concatenate(fitted)
        curve[self._other] = -curve[self._one]
        whole = sum(weights @ factors for weights, factors in prior.slopes(z, alpha))
        own = (whole - 2 * prior.theta * (alpha @ z)) / prior.scale
        found = own + self._line(values - curve)
        return np.asarray(found + (slope.sum() - found.sum()) / len(found))  # rounding only

    def interactions(self, values: Array) -> Array:
        """Pairs' interactions depend on the even part alone, whose covariance is a cosh."""
        slope, y, size = self._straight(values)
        prior = self._prior(slope / size, y) if size else _Prior(np.full(len(slope), 0.01), 1e-9)
        z = self._z[: MOST_PAIRS // 4]
        even = (values[self._one] + values[self._other])[: len(z)] / 2
        scale = np.cosh(prior.theta.sum()) - 1
        matrix = (np.cosh((z * prior.theta) @ z.T) - 1) / scale + FREE
        alpha = _solve(matrix, prior.noise, even - even.mean()) / scale
        found = np.zeros((len(slope), len(slope)))
        for weights, factors in prior.slopes(z, alpha):
            found += 2 * (factors.T * weights) @ factors
        np.fill_diagonal(found, 0)
        return found

    def _straight(self, values: Array) -> tuple[Array, Array, float]:
        """KernelSHAP's values; the odd part that they leave, at unit size; and its size."""
        slope = self._line(values)
        left = (values[self._one] - values[self._other] - self._z @ slope) / 2
        size = float(np.sqrt(np.square(left).mean()))
        if size <= 1e-12 * np.abs(values).max():
            return slope, left, 0.0
        return slope, left / size, size

    def _prior(self, slope: Array, y: Array) -> _Prior:
        """Guess θ from how much each player matters, then learn it from some of the pairs."""
        n, d = self._z.shape
        matters = (slope**2 / 4 + 2 / max(n - d, 1)) ** 0.35
        guess = _Prior(1.5 * matters / matters.sum(), 3e-3)
        if n < PAIRS_PER_THETA * d:
            return guess
        some = min(n, max(192, 8 * d, min(n // 4, 1024)))
        learned = _learn(self._z[:some], y[:some], guess)
        return _Prior(learned.theta, learned.noise * some / min(n, MOST_PAIRS))


def _solve(matrix: Array, noise: float, y: Array) -> Array:
    """(matrix + noise·I)⁻¹·y. Only the lower triangle is read, and it is overwritten."""
    matrix[np.diag_indices_from(matrix)] += noise
    factor = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, y, check_finite=False))


def surprise(logs: Array, z: Array, y: Array, guess: Array) -> tuple[float, Array]:
    """−2·log posterior per pair, and its gradient, at the logarithms of θ and of the noise.

    The overall variance is set to its best value. θ may stray from `guess` in shape at a price.
    """
    stopping.check()
    (n, d), prior = z.shape, _Prior(np.exp(logs[:-1]), np.exp(logs[-1]))
    g = (z * prior.theta) @ z.T
    sinh = np.sinh(g)
    curved = (sinh - g) / prior.scale
    factor = linalg.cholesky(curved + FREE * z @ z.T + prior.noise * np.eye(n), check_finite=False)
    upper = linalg.lapack.dpotri(factor)[0]
    inverse = upper + np.triu(upper, 1).T
    alpha, strayed = inverse @ y, logs[:-1] - np.log(guess)
    strayed -= strayed.mean()
    loss = (n - d) * np.log(y @ alpha) + 2 * np.log(factor.diagonal()).sum() + strayed @ strayed
    by_matrix = inverse - np.outer(alpha, alpha * (n - d) / (y @ alpha))
    by_theta = (((by_matrix * (np.sqrt(1 + sinh**2) - 1)) @ z) * z).sum(0)
    by_theta -= np.vdot(by_matrix, curved) * (np.cosh(prior.theta.sum()) - 1)
    by_logs = by_theta * prior.theta / prior.scale + 2 * strayed
    return float(loss / n), np.append(by_logs, by_matrix.trace() * prior.noise) / n


def _learn(z: Array, y: Array, guess: _Prior) -> _Prior:
    d = z.shape[1]
    bounds = np.log([(2e-4, min(1.6, 200 / d))] * d + [(1e-6, 3.0)])
    start = np.log([*guess.theta, guess.noise]).clip(*bounds.T)
    logs = optimize.minimize(
        surprise, start, (z, y, guess.theta), "L-BFGS-B", True, bounds=bounds, options={"maxfun": 8}
    ).x
    return _Prior(np.exp(logs[:-1]), float(np.exp(logs[-1])))
