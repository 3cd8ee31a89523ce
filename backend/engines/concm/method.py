"""Consistency-Driven Calibration and Matching for Few-Shot Class-Incremental Learning (ICLR 2026).

A frozen network turns each picture into features, and a class's mean is its prototype. Five
pictures give a poor one, so it is calibrated from a memory of the parts that known classes share. A
small projector then sends each class to a target of its own. The targets are as far apart as can
be, and are turned at every stage to lie as near as they can to where the classes already are.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

KEY, TEMPERATURE, NEW_WEIGHT = 128, 0.07, 2.0


class Calibrator(nn.Module):
    """Guesses a class's true mean from its shots' mean and from the parts that it has."""

    def __init__(self, features: int, words: int) -> None:
        super().__init__()
        self.looks = nn.ModuleList(nn.Linear(features, KEY, bias=False) for _ in range(2))
        self.means = nn.ModuleList(nn.Linear(words, KEY, bias=False) for _ in range(2))
        self.encode = nn.Sequential(nn.Linear(features, features // 2), nn.ReLU())
        self.decode = nn.Sequential(
            nn.Linear(features // 2, 512), nn.ReLU(), nn.Linear(512, features)
        )

    def forward(
        self, means: Tensor, names: Tensor, has: Tensor, parts: Tensor, words: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The guesses, and each class's weights on itself and on every part.

        `parts` are the parts' mean features. `names` and `words` embed the classes' and their
        names.
        """
        alike = (
            self.looks[0](means) @ self.looks[1](parts).T
            + self.means[0](names) @ self.means[1](words).T
        )
        scores = (alike / (2 * KEY**0.5)).masked_fill(~has, -torch.inf)
        weights = torch.cat([scores.new_ones(len(means), 1), scores], 1).softmax(1)
        mixed = weights[:, :1] * self.encode(means) + weights[:, 1:] @ self.encode(parts)
        return torch.where(has.any(1, keepdim=True), self.decode(mixed), means), weights


def calibrate(
    means: Tensor,
    spreads: Tensor,
    guesses: Tensor,
    alpha: float,
    known: Tensor,
    known_spreads: Tensor,
) -> tuple[Tensor, Tensor]:
    """The means move towards the guesses, and the spreads borrow from similar known classes."""
    means = alpha * means + (1 - alpha) * guesses
    like = (16 * normalize(means) @ normalize(known).T).softmax(1)
    return means, 0.6 * (spreads + like @ known_spreads)


def nearest_simplex(prototypes: Tensor) -> Tensor:
    """Of all sets of equally far apart unit vectors, the nearest. Rows are classes."""
    count, size = prototypes.shape
    if not 2 <= count <= size + 1:
        raise ValueError(
            f"A simplex in {size} dimensions has 2 to {size + 1} corners, not {count}."
        )
    left, _, right = torch.linalg.svd(
        (prototypes - prototypes.mean(0)).double(), full_matrices=False
    )
    turned: Tensor = left @ right
    return (math.sqrt(count / (count - 1)) * (turned - turned.mean(0))).to(prototypes)


def match_loss(z: Tensor, labels: Tensor, targets: Tensor, base: int, base_weight: float) -> Tensor:
    """Each point should be nearest its own target. Later stages weigh old and new classes apart."""
    losses, new = cross_entropy(z @ targets.T, labels, reduction="none"), labels >= base
    if len(targets) == base:
        return losses.mean()
    recent, old = ((losses * group).sum() / group.sum().clamp(1) for group in (new, ~new))
    return NEW_WEIGHT * recent + base_weight * old


def contrastive_loss(z: Tensor, labels: Tensor) -> Tensor:
    """Points of one class draw together, and push all others away."""
    itself = torch.eye(len(z), dtype=torch.bool)
    chances = (z @ z.T / TEMPERATURE).masked_fill(itself, -1e4).log_softmax(1)
    partners = (labels[:, None] == labels) & ~itself
    counts = partners.sum(1)
    return -((chances * partners).sum(1) / counts.clamp(1)).sum() / (counts > 0).sum().clamp(1)


def harmonic(base: float, novel: float) -> float:
    """High only if both are."""
    return 2 * base * novel / (base + novel) if base and novel else 0.0
