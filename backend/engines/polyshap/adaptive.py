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
from backend.engines.polyshap.complements import complementary_pairs
from backend.engines.polyshap.method import Array, PolyShapEstimator

ONE_THREAD_PAIRS = 1024  # up to this many pairs, the linear algebra runs on one thread
MAX_PAIRS = 8192  # in the kernel, whose matrix then takes 0.5 GB; the rest refine the linear fit
PAIRS_PER_THETA = 9  # with fewer, learning θ is not worth its time, and the first guess stays
LINEAR_VARIANCE = 10.0  # a prior variance that hardly holds back the linear terms
_BLOCK_ROWS = 512  # of the kernel matrix, computed at a time
_thread_pools = functools.cache(ThreadpoolController)
_gauss_legendre = functools.cache(np.polynomial.legendre.leggauss)


@dataclass(frozen=True)
class _InteractionPrior:
    """The Gaussian prior: θ for each player, and the share of variance left as `noise`."""

    theta: Array
    noise: float

    @property
    def scale(self) -> float:
        """The variance of the groups of three or more, by which `covariance` divides."""
        return float(np.sinh(self.theta.sum()) - self.theta.sum())

    def covariance(self, z: Array, other: Array) -> Array:
        """Return the covariance between two sets of coalitions due to groups of three or more."""
        g = (z * self.theta) @ other.T
        return np.asarray((np.sinh(g) - g) / self.scale)

    def slopes(self, z: Array, alpha: Array) -> Iterator[tuple[Array, Array]]:
        """A Shapley value is a mean slope on the way from no player to all: integrate it.

        exp(Σ θ_i·z_i·x_i) = Π cosh θ_i·(1 + ρ_i·z_i·x_i) with ρ = tanh θ, a product game. Each node
        yields the rows' weighted products, and the factors that turn them into each player's slope.
        """
        tilt, height = z * np.tanh(self.theta), np.cosh(self.theta).prod()
        for node, weight in zip(*_gauss_legendre(z.shape[1] // 2 + 1), strict=True):
            factors = 1 + node * tilt
            yield weight * height * alpha * factors.prod(1), tilt / factors


class AdaptiveEstimator:
    """Kernel regression on a paired sample. `linear` is KernelSHAP's estimator on that sample."""

    def __init__(self, linear: PolyShapEstimator, rng: np.random.Generator) -> None:
        self._linear = linear
        self.coalitions = linear.coalitions
        self.order = self.coalitions.shape[1]
        self._first, self._complement = rng.permutation(complementary_pairs(self.coalitions)).T
        self._z = 2.0 * self.coalitions[self._first] - 1  # (pairs, d)

    def __call__(self, values: Array) -> Array:
        """Return the exact Shapley values of the fitted curve, plus KernelSHAP on its residual."""
        # NumPy and SciPy each bring their own threads, which on small systems only compete.
        with _thread_pools().limit(limits=1 if len(self._z) <= ONE_THREAD_PAIRS else None):
            return self._estimate(values)

    def _estimate(self, values: Array) -> Array:
        linear_values, y, size = self._linear_fit(values)
        if size == 0:
            return linear_values
        prior = self._prior(linear_values / size, y)
        z = self._z[:MAX_PAIRS]
        kernel = np.empty((len(z), len(z)))
        for start in range(0, len(z), _BLOCK_ROWS):
            stopping.check()
            end = start + _BLOCK_ROWS
            block, earlier = z[start:end], z[:end]
            linear_part = LINEAR_VARIANCE * block @ earlier.T
            kernel[start:end, :end] = prior.covariance(block, earlier) + linear_part
        alpha = size * _solve(kernel, prior.noise, y[: len(z)])

        # The fitted curve without its linear part: on the kernel's pairs, then on any others.
        fitted = [size * y[: len(z)] - prior.noise * alpha - LINEAR_VARIANCE * z @ (alpha @ z)]
        for start in range(len(z), len(y), _BLOCK_ROWS):
            fitted.append(prior.covariance(self._z[start : start + _BLOCK_ROWS], z) @ alpha)
        curve = np.zeros(len(values))
        curve[self._first] = np.concatenate(fitted)
        curve[self._complement] = -curve[self._first]

        integral = sum(weights @ factors for weights, factors in prior.slopes(z, alpha))
        curve_values = (integral - 2 * prior.theta * (alpha @ z)) / prior.scale
        shapley = curve_values + self._linear(values - curve)
        rounding_error = linear_values.sum() - shapley.sum()
        return np.asarray(shapley + rounding_error / len(shapley))

    def interactions(self, values: Array) -> Array:
        """Return pairs' interactions, from the game's even part, whose covariance is a cosh."""
        linear_values, y, size = self._linear_fit(values)
        d = len(linear_values)
        if size:
            prior = self._prior(linear_values / size, y)
        else:
            prior = _InteractionPrior(np.full(d, 0.01), 1e-9)
        z = self._z[: MAX_PAIRS // 4]
        even = (values[self._first] + values[self._complement])[: len(z)] / 2
        scale = np.cosh(prior.theta.sum()) - 1
        kernel = (np.cosh((z * prior.theta) @ z.T) - 1) / scale + LINEAR_VARIANCE
        alpha = _solve(kernel, prior.noise, even - even.mean()) / scale
        interactions = np.zeros((d, d))
        for weights, factors in prior.slopes(z, alpha):
            interactions += 2 * (factors.T * weights) @ factors
        np.fill_diagonal(interactions, 0)
        return interactions

    def _linear_fit(self, values: Array) -> tuple[Array, Array, float]:
        """Return KernelSHAP's values, the odd part's residual at unit size, and that size (RMS)."""
        linear_values = self._linear(values)
        residual = (values[self._first] - values[self._complement] - self._z @ linear_values) / 2
        size = float(np.sqrt(np.square(residual).mean()))
        if size <= 1e-12 * np.abs(values).max():
            return linear_values, residual, 0.0
        return linear_values, residual / size, size

    def _prior(self, linear_values: Array, y: Array) -> _InteractionPrior:
        """Guess θ from how much each player matters, then learn it from some of the pairs."""
        n, d = self._z.shape
        importance = (linear_values**2 / 4 + 2 / max(n - d, 1)) ** 0.35
        guess = _InteractionPrior(1.5 * importance / importance.sum(), 3e-3)
        if n < PAIRS_PER_THETA * d:
            return guess
        used = min(n, max(192, 8 * d, min(n // 4, 1024)))
        learned = _learn_prior(self._z[:used], y[:used], guess)
        return _InteractionPrior(learned.theta, learned.noise * used / min(n, MAX_PAIRS))


def _solve(matrix: Array, noise: float, y: Array) -> Array:
    """Return (matrix + noise·I)⁻¹·y. Only the lower triangle is read, and it is overwritten."""
    matrix[np.diag_indices_from(matrix)] += noise
    factor = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, y, check_finite=False))


def negative_log_posterior(logs: Array, z: Array, y: Array, guess: Array) -> tuple[float, Array]:
    """Return −2·log posterior per pair and its gradient, at the logs of θ and the noise.

    The overall variance is set to its best value. θ pays a penalty for leaving `guess`'s shape.
    """
    stopping.check()
    n, d = z.shape
    prior = _InteractionPrior(np.exp(logs[:-1]), np.exp(logs[-1]))
    g = (z * prior.theta) @ z.T
    sinh = np.sinh(g)
    covariance = (sinh - g) / prior.scale
    factor = linalg.cholesky(
        covariance + LINEAR_VARIANCE * z @ z.T + prior.noise * np.eye(n), check_finite=False
    )
    upper = linalg.lapack.dpotri(factor)[0]
    inverse = upper + np.triu(upper, 1).T
    alpha = inverse @ y
    deviation = logs[:-1] - np.log(guess)
    deviation -= deviation.mean()
    loss = (n - d) * np.log(y @ alpha) + 2 * np.log(factor.diagonal()).sum() + deviation @ deviation
    matrix_gradient = inverse - np.outer(alpha, alpha * (n - d) / (y @ alpha))
    theta_gradient = (((matrix_gradient * (np.sqrt(1 + sinh**2) - 1)) @ z) * z).sum(0)
    theta_gradient -= np.vdot(matrix_gradient, covariance) * (np.cosh(prior.theta.sum()) - 1)
    log_gradient = theta_gradient * prior.theta / prior.scale + 2 * deviation
    return float(loss / n), np.append(log_gradient, matrix_gradient.trace() * prior.noise) / n


def _learn_prior(z: Array, y: Array, guess: _InteractionPrior) -> _InteractionPrior:
    """Take a few steps of L-BFGS from `guess`, towards the most probable θ and noise."""
    d = z.shape[1]
    bounds = np.log([(2e-4, min(1.6, 200 / d))] * d + [(1e-6, 3.0)])
    start = np.log([*guess.theta, guess.noise]).clip(*bounds.T)
    logs = optimize.minimize(
        negative_log_posterior,
        start,
        args=(z, y, guess.theta),
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        options={"maxfun": 8},
    ).x
    return _InteractionPrior(np.exp(logs[:-1]), float(np.exp(logs[-1])))
