"""A classifier of series around one linear recurrent unit (LRU).

The modules' attribute names are the keys of the weights that users download.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from backend.core.models.seeding import seeded
from backend.core.stats import pairing
from backend.engines.compressm.method import Array, Complex, DiagonalSystem

CHANNELS, DROPOUT = 8, 0.1


def initial_system(states: int, seed: int) -> DiagonalSystem:
    """Draw the LRU's usual initialisation: poles near the unit circle, at any angle."""
    rng = pairing.stream(seed, "layer")
    magnitudes = np.sqrt(rng.uniform(0.9**2, 0.999**2, states))
    angles = rng.uniform(0, 6.28, states)
    b, c = rng.normal(size=(2, states, CHANNELS, 2)) @ np.array([1, 1j])
    gains = np.sqrt((1 - magnitudes**2) / (2 * CHANNELS))
    poles = magnitudes * np.exp(1j * angles)
    return DiagonalSystem(poles, gains[:, None] * b, c.T / np.sqrt(states))


def _fft(series: Tensor) -> Tensor:
    """Transform along time, frequencies first. Padding keeps the end from wrapping round."""
    spectrum: Tensor = torch.fft.rfft(series, 2 * series.shape[1], 1).transpose(0, 1).contiguous()
    return spectrum


def _inverse_fft(spectrum: Tensor) -> Tensor:
    length = len(spectrum) - 1
    padded: Tensor = torch.fft.irfft(spectrum.transpose(0, 1), 2 * length, 1)
    return padded[:, :length].contiguous()


class CausalConvolution(torch.autograd.Function):
    """Convolves (series, time, inputs) with a causal kernel (inputs, time, outputs), by FFT.

    Autograd would go back through complex transforms of the whole length, at twice the cost.
    """

    @staticmethod
    def forward(ctx: Any, u: Tensor, kernel: Tensor) -> Tensor:
        u_spectrum, kernel_spectrum = _fft(u), _fft(kernel)
        ctx.save_for_backward(u_spectrum, kernel_spectrum)
        return _inverse_fft(u_spectrum @ kernel_spectrum)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        u_adjoint, kernel_adjoint = (x.mH.contiguous().resolve_conj() for x in ctx.saved_tensors)
        spectrum = _fft(gradient)
        return _inverse_fft(spectrum @ kernel_adjoint), _inverse_fft(u_adjoint @ spectrum)


def _parameter(values: Array) -> nn.Parameter:
    return nn.Parameter(torch.tensor(values, dtype=torch.float32))


def as_pairs(values: Complex) -> Array:
    """Split complex numbers into their real and imaginary parts, along a new last axis."""
    return np.stack([values.real, values.imag], -1)


class LruLayer(nn.Module):
    """A system as weights: λ = exp(−exp(ν) + i·exp(θ)), which is stable whatever ν and θ are.

    B is the weight `b` with each row scaled by exp(`gain`).
    """

    def __init__(self, system: DiagonalSystem) -> None:
        super().__init__()
        magnitudes = np.abs(system.poles).clip(1e-6, 1 - 1e-6)
        angles = (np.angle(system.poles) % (2 * np.pi)).clip(1e-6)
        gains = np.sqrt(1 - magnitudes**2)
        self.nu = _parameter(np.log(-np.log(magnitudes)))
        self.theta = _parameter(np.log(angles))
        self.gain = _parameter(np.log(gains))
        self.b = _parameter(as_pairs(system.b / gains[:, None]))
        self.c = _parameter(as_pairs(system.c))

    def _matrices(self) -> tuple[Tensor, Tensor, Tensor]:
        """Compute log λ, B and C from the weights."""
        b, c = torch.view_as_complex(self.b), torch.view_as_complex(self.c)
        return torch.complex(-self.nu.exp(), self.theta.exp()), self.gain.exp()[:, None] * b, c

    @property
    def states(self) -> int:
        """The number of states."""
        return len(self.nu)

    @property
    def system(self) -> DiagonalSystem:
        """The layer's λ, B and C in double precision, which balancing needs."""
        log_poles, b, c = (part.detach().numpy().astype(complex) for part in self._matrices())
        return DiagonalSystem(np.exp(log_poles), b, c)

    def forward(self, u: Tensor) -> Tensor:
        """Filter (series, time, channels) by one convolution, without forming the states."""
        log_poles, b, c = self._matrices()
        times = torch.arange(u.shape[1])[:, None]
        # The kernel at step k is Re(C·Λ^k·B).
        # In a long series the powers become subnormal, where polar's gradient is NaN.
        magnitudes = (times * log_poles.real).clamp(min=-60).exp()
        powers = torch.polar(magnitudes, times * log_poles.imag)
        kernel = (powers @ (b[:, :, None] * c.T[:, None]).flatten(1)).real
        kernel = kernel.unflatten(1, (CHANNELS, CHANNELS)).transpose(0, 1)
        y: Tensor = CausalConvolution.apply(u, kernel)  # type: ignore[no-untyped-call]
        return y

    def stepwise(self, u: Tensor, forgetting: Tensor | None = None) -> Tensor:
        """Give `forward`'s outputs by the recurrence itself, whose cost grows with the states.

        `forgetting`, (series, time, 1), is a power on the poles' magnitudes at each step.
        """
        log_poles, b, c = self._matrices()
        if forgetting is None:
            poles = [log_poles.exp()] * u.shape[1]
        else:
            turns = torch.polar(torch.ones(self.states), log_poles.imag)
            poles = list(((forgetting * log_poles.real).exp() * turns).unbind(1))
        first, *later = (u.to(b.dtype) @ b.T).unbind(1)
        states = [first]
        for pole, driving_term in zip(poles[1:], later, strict=True):
            states.append(pole * states[-1] + driving_term)
        return (torch.stack(states, 1) @ c.T).real


class InputSelection(nn.Module):
    """Makes a layer selective: each input gives a step Δ, and gates w and r on the channels.

    x_k = |λ|^Δ_k·exp(i·arg λ) ⊙ x_(k−1) + B·(w_k ⊙ u_k), and y_k = r_k ⊙ Re(C·x_k).

    Each factor is divided by its mean over the inputs. So the layer's own λ, B and C are the
    selective system's average, and that is the system which balanced truncation reduces.
    """

    means: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.factors = nn.Linear(CHANNELS, 1 + 2 * CHANNELS)
        self.means = nn.Buffer(torch.ones(1 + 2 * CHANNELS))

    def forward(self, layer: LruLayer, u: Tensor, training: bool) -> Tensor:
        """Run the layer. As in batch norm, the means are the batch's in training, and else kept."""
        factors = nn.functional.softplus(self.factors(u))
        means = factors.mean((0, 1)) if training else self.means
        if training:
            self.means.lerp_(means.detach(), 0.1)
        step, write, read = (factors / means).split([1, CHANNELS, CHANNELS], 2)
        y: Tensor = read * layer.stepwise(write * u, step)
        return y


class LruClassifier(nn.Module):
    """One of the paper's blocks. Networks of one seed start with equal weights outside `layer`."""

    def __init__(self, states: int, classes: int, seed: int, selective: bool = False) -> None:
        super().__init__()
        with seeded(seed):
            self.first = nn.Linear(1, CHANNELS)
            self.gated = nn.Linear(CHANNELS, 2 * CHANNELS)
            self.last = nn.Linear(CHANNELS, classes)
            self.skip = nn.Parameter(torch.randn(CHANNELS))  # the direct term D
            self.selection = InputSelection() if selective else None
        self.norm = nn.BatchNorm1d(CHANNELS, affine=False)
        self.layer = LruLayer(initial_system(states, seed))

    def forward(
        self, series: Tensor, dropout_rng: torch.Generator | None = None, stepwise: bool = False
    ) -> Tensor:
        """Give each class's logit. With a `dropout_rng`, the network is in training mode."""

        def dropout(x: Tensor) -> Tensor:
            if dropout_rng is None:
                return x
            is_kept = torch.rand(x.shape, generator=dropout_rng) > DROPOUT
            return x * (is_kept / (1 - DROPOUT))

        self.norm.train(dropout_rng is not None)
        x = self.first(series[..., None])
        u = self.norm(x.flatten(0, 1)).view_as(x)
        if self.selection:
            y = self.selection(self.layer, u, training=dropout_rng is not None)
        else:
            y = self.layer.stepwise(u) if stepwise else self.layer(u)
        y = y + self.skip * u
        y = nn.functional.glu(self.gated(dropout(nn.functional.gelu(y))))
        logits: Tensor = self.last((x + dropout(y)).mean(1))
        return logits
