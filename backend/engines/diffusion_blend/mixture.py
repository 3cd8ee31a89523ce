"""Gaussian mixtures: diffusion models whose noise prediction and alignment are both exact."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from backend.engines.diffusion_blend.method import ALPHA_BAR

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Mixture:
    """Σ π_k·N(μ_k, variance·I). `log_weights` need not be normalised."""

    log_weights: Array  # (k,)
    means: Array  # (k, d)
    variance: float

    @property
    def weights(self) -> Array:
        """The components' weights π, which sum to 1."""
        return _softmax(self.log_weights)

    def aligned(self, direction: Array) -> "Mixture":
        """p(x)·exp(c·x), normalised: the optimum for a linear reward, with c its slope over α."""
        return Mixture(
            self.log_weights + self.means @ direction,
            self.means + self.variance * direction,
            self.variance,
        )

    def log_density(self, x: Array) -> Array:
        """ln p(x), for points along the last axis."""
        distances = np.square(x[..., None, :] - self.means).sum(-1) / (2 * self.variance)
        shares = self.log_weights - np.logaddexp.reduce(self.log_weights)
        volume = x.shape[-1] / 2 * np.log(2 * np.pi * self.variance)
        return np.asarray(np.logaddexp.reduce(shares - distances, -1) - volume)

    def denoise(self, x: Array, t: int) -> Array:
        """ε = −√(1−ᾱ)·∇ ln p_t(x), where p_t is this mixture after t steps of noise."""
        a = float(ALPHA_BAR[t])
        spread = a * self.variance + 1 - a
        offsets = x[:, None] - np.sqrt(a) * self.means  # (n, k, d)
        responsibility = _softmax(self.log_weights - np.square(offsets).sum(2) / (2 * spread))
        eps: Array = np.sqrt(1 - a) / spread * np.einsum("nk,nkd->nd", responsibility, offsets)
        return eps


def _softmax(logits: Array) -> Array:
    odds: Array = np.exp(logits - logits.max(-1, keepdims=True))
    return np.asarray(odds / odds.sum(-1, keepdims=True))
