"""Every method of the claim check, drawing one batch of pictures from the same noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from backend.engines.diffusion_blend import adapters, baselines, method, rewards
from backend.engines.diffusion_blend.method import Denoiser
from backend.engines.diffusion_blend.settings import RETRAINED
from backend.engines.diffusion_blend.studio import remembering

BASE, MPA, LS, KLA, TUNED = "Base model", "DB-MPA", "DB-MPA-LS", "DB-KLA", "Retrained"
SOUP, FACTOR_SOUP, RGG, CODE = "Soup of full weights", "Soup of LoRA factors", "RGG", "CoDe"


@dataclass(frozen=True)
class Point:
    """A method, with vivid's weight against smooth, and the strength."""

    method: str
    weight: float = 0.5
    strength: float = 1.0


def points(full: bool) -> list[Point]:
    """What is compared. The quickest comes first and then the claim's pair, to be shown soonest."""
    even = [Point(name) for name in (BASE, MPA, SOUP, FACTOR_SOUP, LS, TUNED, RGG, CODE)]
    if not full:
        return even
    uneven = [Point(name, w) for w in (0.25, 0.75) for name in (MPA, SOUP, LS, TUNED, RGG, CODE)]
    ends = [Point(TUNED, 0.0), Point(TUNED, 1.0)]
    return [*even, *uneven, *ends, Point(KLA, 1.0, 0.5), Point(TUNED, 1.0, 0.5)]


class Batch:
    """Pictures `first` onwards. `calls` counts what the last method asked of any network."""

    def __init__(self, unet: Any, seed: int, first: int, count: int, steps: int) -> None:
        self._unet, self._times = unet, method.quadratic_times(steps)
        shape = (steps + 1, 3, 32, 32)
        drawn = [
            np.random.default_rng([seed, i]).standard_normal(shape, dtype=np.float32)
            for i in range(first, first + count)
        ]
        noises = torch.from_numpy(np.stack(drawn, 1)).to(unet.device)
        self._start, self._noises = noises[0], noises[1:]
        self._seed = int(np.random.default_rng([seed, first, 1]).integers(2**31))
        self._factors = [adapters.read(adapters.path(name), unet) for name in ("vivid", "smooth")]
        self._base = self._network()
        self._tuned = [self._network((1.0, factors)) for factors in self._factors]
        self.calls = 0

    def _network(self, *parts: tuple[float, adapters.Factors]) -> Denoiser:
        """Methods share their first steps, so answers are remembered. All are still counted."""
        model = remembering(adapters.denoiser(self._unet, *parts), 1000)

        def denoise(x: Tensor, t: int) -> Any:
            self.calls += len(x)
            return model(x, t)

        return denoise

    def _model(self, point: Point) -> Denoiser:
        w = [point.weight, 1 - point.weight]
        if point.method == BASE:
            return self._base
        if point.method == LS:
            return method.take_turns(self._tuned, w, np.random.default_rng(self._seed))
        if point.method == SOUP:
            return self._network(*zip(w, self._factors, strict=True))
        if point.method == FACTOR_SOUP:
            return self._network((1.0, adapters.factor_soup(self._factors, w)))
        for name, aim in RETRAINED.items():
            if point == Point(TUNED, *aim):
                return self._network((1.0, adapters.read(adapters.path(name), self._unet)))
        # At either end of the curve, the blend is the adapter that was tuned for that end.
        return method.blend(self._base, self._tuned, w, point.strength)

    def draw(self, point: Point) -> Iterator[Tensor]:
        """The state after each step. The last is the pictures."""
        self.calls = 0
        course = (self._start, self._times, self._noises)
        if point.method == RGG:
            parts = [(point.weight, rewards.vivid), (1 - point.weight, rewards.smooth)]
            return baselines.guided(self._base, parts, *course)
        if point.method == CODE:
            return baselines.searched(self._base, rewards.mixed(point.weight), *course, self._seed)
        return (state for state, _ in method.sample(self._model(point), *course, clip=True))
