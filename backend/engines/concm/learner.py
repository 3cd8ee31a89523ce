"""The projector and its targets, from the base stage through each later one."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from backend.core.contract import stopping
from backend.core.models.seeding import seeded
from backend.engines.concm import method

HIDDEN, SIZE, BATCH = 256, 128, 128
BASE_STEPS, BASE_RATE, EPOCHS, OLD_DRAWS, NEW_DRAWS = 150, 3e-3, 4, 30, 15
Samples = tuple[Tensor, Tensor]  # features, and labels


def _labelled(classes: Sequence[Tensor], first: int = 0) -> Samples:
    sizes = torch.tensor([len(one) for one in classes])
    return torch.cat(list(classes)), first + torch.repeat_interleave(sizes)


class Learner(nn.Module):
    """With `room` for so many classes, its targets are fixed in advance.

    Otherwise they are matched.
    """

    def __init__(self, features: int, seed: int, room: int = 0) -> None:
        super().__init__()
        with seeded(seed):
            self.projector = nn.Sequential(
                nn.Linear(features, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, SIZE)
            )
            self._fixed = method.nearest_simplex(torch.randn(room, SIZE)) if room else None
        self.targets, self._seed = torch.empty(0, SIZE), seed

    def forward(self, features: Tensor) -> Tensor:
        return normalize(self.projector(normalize(features, dim=-1)), dim=-1)

    @torch.no_grad()
    def scores(self, features: Tensor) -> Tensor:
        """The cosine with each class's target."""
        return self.forward(features) @ self.targets.T

    @torch.no_grad()
    def _aim(self, x: Tensor, y: Tensor) -> None:
        sums = torch.zeros(int(y.max()) + 1, SIZE).index_add_(0, y, self(x))
        self.targets = (
            method.nearest_simplex(normalize(sums))
            if self._fixed is None
            else self._fixed[: len(sums)]
        )

    def _fit(
        self,
        epochs: Sequence[Samples],
        rate: float,
        base: int,
        weight: float,
        draws: torch.Generator,
    ) -> Iterator[None]:
        """Yields once the targets are set, and after every epoch."""
        self._aim(*epochs[0])
        yield
        anchored = torch.arange(base if len(self.targets) > base else 0, len(self.targets))
        optimiser = torch.optim.Adam(self.parameters(), rate, fused=True)
        for epoch, (x, y) in enumerate(epochs):
            batches = torch.randperm(len(y), generator=draws).tensor_split(
                math.ceil(len(y) / BATCH)
            )
            for step, rows in enumerate(batches):
                stopping.check()
                done = (epoch + step / len(batches)) / len(epochs)
                optimiser.param_groups[0]["lr"] = rate * (1 + math.cos(math.pi * done)) / 2
                z, labels = self(x[rows]), y[rows]
                loss = method.match_loss(
                    z, labels, self.targets, base, weight
                ) + method.contrastive_loss(
                    torch.cat([z, self.targets[anchored]]), torch.cat([labels, anchored])
                )
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
            yield

    def found(self, classes: Tensor) -> None:
        """The base stage, on real features."""
        x, y = _labelled(list(classes))
        epochs, draws = (
            math.ceil(BASE_STEPS * BATCH / len(y)),
            torch.Generator().manual_seed(self._seed),
        )
        list(self._fit([(x, y)] * epochs, BASE_RATE, len(classes), 1, draws))

    def stage(
        self,
        means: Tensor,
        spreads: Tensor,
        shots: Sequence[Tensor],
        rate: float,
        weight: float,
        seed: int,
    ) -> Iterator[None]:
        """A later one: on draws around every class's mean, and on the added classes' `shots`."""
        draws, base = (
            torch.Generator().manual_seed(seed * 1000 + len(means)),
            len(means) - len(shots),
        )
        labels = torch.repeat_interleave(
            torch.tensor([OLD_DRAWS] * base + [NEW_DRAWS] * len(shots))
        )
        (x, y), centres, widths = _labelled(shots, base), means[labels], spreads[labels]
        drawn = (
            centres + widths * torch.randn(centres.shape, generator=draws) for _ in range(EPOCHS)
        )
        return self._fit(
            [(torch.cat([one, x]), torch.cat([labels, y])) for one in drawn],
            rate,
            base,
            weight,
            draws,
        )
