"""PerFit: Exploring Personalization Shifts in Representation Space of LLMs (ICLR 2026).

A user's history, put in the prompt, shifts the model's hidden state. Most of that shift is common
to all users, and the rest needs few directions. So PerFit trains the shift itself, in two stages:
one edit for everybody, and on top of it a smaller one for each user. The model stays frozen.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Edit(nn.Module):
    """φ(h) = h + Rᵀ(W·h + b − R·h): along the rows of R, the state is overwritten by W·h + b.

    It starts at W = R and b = 0, which changes nothing.
    """

    def __init__(self, rank: int, width: int, seed: int) -> None:
        super().__init__()
        drawn = torch.randn(rank, width, generator=torch.Generator().manual_seed(seed))
        self.raw = nn.Parameter(drawn / width**0.5)
        self.W = nn.Parameter(self.directions().detach().clone())
        self.b = nn.Parameter(torch.zeros(rank))

    def directions(self) -> Tensor:
        """R: the rows of `raw` made orthonormal one after another, as Gram and Schmidt did."""
        factor = torch.linalg.cholesky(self.raw @ self.raw.T)
        rows: Tensor = torch.linalg.solve_triangular(factor, self.raw, upper=False)
        return rows

    def forward(self, states: Tensor) -> Tensor:
        rows = self.directions()
        return states + (states @ (self.W - rows).T + self.b) @ rows


def personalise(states: Tensor, edits: Sequence[Edit]) -> Tensor:
    """The collective edit first, and then the user's."""
    for edit in edits:
        states = edit(states)
    return states


def shift(plain: Tensor, with_history: Tensor) -> Tensor:
    """A user's δ-vector: how their queries' mean last state moves when their history is added."""
    return with_history.mean(0) - plain.mean(0)
