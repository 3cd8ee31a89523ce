"""A classifier of series around one linear recurrent unit (LRU)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from backend.core.models.seeding import seeded
from backend.core.stats import pairing
from backend.engines.compressm.method import System

CHANNELS, DROPOUT = 8, 0.1


def fresh(states: int, seed: int) -> System:
    """The LRU's usual start: slow poles, at any angle."""
    rng = pairing.stream(seed, "layer")
    sizes, angles = np.sqrt(rng.uniform(0.9**2, 0.999**2, states)), rng.uniform(0, 6.28, states)
    b, c = rng.normal(size=(2, states, CHANNELS, 2)) @ np.array([1, 1j])
    gains = np.sqrt((1 - sizes**2) / (2 * CHANNELS))
    return System(sizes * np.exp(1j * angles), gains[:, None] * b, c.T / np.sqrt(states))


def _waves(series: Tensor) -> Tensor:
    """Frequencies first. Padded to twice the length, so that the end does not wrap to the start."""
    waves: Tensor = torch.fft.rfft(series, 2 * series.shape[1], 1).transpose(0, 1).contiguous()
    return waves


def _series(waves: Tensor) -> Tensor:
    length = len(waves) - 1
    series: Tensor = torch.fft.irfft(waves.transpose(0, 1), 2 * length, 1)[:, :length].contiguous()
    return series


class Convolution(torch.autograd.Function):
    """Series x time x inputs, with a causal kernel of inputs x time x outputs.

    Autograd would go back through complex transforms of the whole length, at twice the cost.
    """

    @staticmethod
    def forward(ctx: Any, u: Tensor, kernel: Tensor) -> Tensor:
        ctx.save_for_backward(heard := _waves(u), response := _waves(kernel))
        return _series(heard @ response)

    @staticmethod
    def backward(ctx: Any, pull: Tensor) -> tuple[Tensor, Tensor]:
        heard, response = (one.mH.contiguous().resolve_conj() for one in ctx.saved_tensors)
        waves = _waves(pull)
        return _series(waves @ response), _series(heard @ waves)


class Recurrence(nn.Module):
    """A system in weights that keep its poles inside the circle whatever their values."""

    def __init__(self, system: System) -> None:
        super().__init__()
        sizes = np.abs(system.poles).clip(1e-6, 1 - 1e-6)
        angles, gains = (np.angle(system.poles) % (2 * np.pi)).clip(1e-6), np.sqrt(1 - sizes**2)
        real = (np.log(-np.log(sizes)), np.log(angles), np.log(gains))
        paired = (
            np.stack([one.real, one.imag], -1) for one in (system.b / gains[:, None], system.c)
        )
        self.nu, self.theta, self.gain, self.b, self.c = (
            nn.Parameter(torch.tensor(one, dtype=torch.float32)) for one in (*real, *paired)
        )

    def _parts(self) -> tuple[Tensor, Tensor, Tensor]:
        """log λ, B and C."""
        b, c = torch.view_as_complex(self.b), torch.view_as_complex(self.c)
        return torch.complex(-self.nu.exp(), self.theta.exp()), self.gain.exp()[:, None] * b, c

    @property
    def system(self) -> System:
        """In double precision, which a cut needs."""
        logs, b, c = (part.detach().numpy().astype(complex) for part in self._parts())
        return System(np.exp(logs), b, c)

    def forward(self, u: Tensor) -> Tensor:
        """Series x time x channels, as one convolution: the states themselves are never formed."""
        (logs, b, c), length = self._parts(), u.shape[1]
        times = torch.arange(length)[:, None]
        powers = torch.polar((times * logs.real).exp(), times * logs.imag)
        kernel = (powers @ (b[:, :, None] * c.T[:, None]).flatten(1)).real
        kernel = kernel.unflatten(1, (CHANNELS, CHANNELS)).transpose(0, 1)
        y: Tensor = Convolution.apply(u, kernel)  # type: ignore[no-untyped-call]
        return y

    def stepwise(self, u: Tensor) -> Tensor:
        """The same outputs from the recurrence itself, whose cost grows with the states."""
        logs, b, c = self._parts()
        poles, (first, *later) = logs.exp(), (u.to(b.dtype) @ b.T).unbind(1)
        states = [first]
        for stirred in later:
            states.append(poles * states[-1] + stirred)
        return (torch.stack(states, 1) @ c.T).real


class Network(nn.Module):
    """The paper's block, once. Networks of one seed start alike but for their recurrence."""

    def __init__(self, states: int, classes: int, seed: int) -> None:
        super().__init__()
        with seeded(seed):
            self.first, self.gated = nn.Linear(1, CHANNELS), nn.Linear(CHANNELS, 2 * CHANNELS)
            self.last, self.skip = nn.Linear(CHANNELS, classes), nn.Parameter(torch.randn(CHANNELS))
        self.norm = nn.BatchNorm1d(CHANNELS, affine=False)
        self.layer = Recurrence(fresh(states, seed))

    def forward(
        self, series: Tensor, draws: torch.Generator | None = None, stepwise: bool = False
    ) -> Tensor:
        """Each class's logit. With `draws`, for the dropout, it is in training."""

        def dropped(x: Tensor) -> Tensor:
            return (
                x * ((torch.rand(x.shape, generator=draws) > DROPOUT) / (1 - DROPOUT))
                if draws
                else x
            )

        x = self.first(series[..., None])
        u = self.norm.train(draws is not None)(x.flatten(0, 1)).view_as(x)
        y = (self.layer.stepwise if stepwise else self.layer)(u) + self.skip * u
        y = nn.functional.glu(self.gated(dropped(nn.functional.gelu(y))))
        logits: Tensor = self.last((x + dropped(y)).mean(1))
        return logits
