"""Fitting both models of trust to logs, by least squares."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import least_squares
from torch import nn

from backend.core.contract import stopping
from backend.core.models.seeding import seeded
from backend.core.stats import pairing
from backend.engines.team_trust import method
from backend.engines.team_trust.method import Array
from backend.engines.team_trust.models import Models

Log = tuple[Array, Array]  # of teams with equally many rounds: who was right, and the influence
STEPS, BATCH, RATE, HIDDEN = 500, 256, 0.01, 16


def failure_weights(logs: Sequence[Log]) -> Array:
    """The cognitive model's w for people, and for the assistant."""

    def misses(w: Array) -> Array:
        return np.concatenate(
            [(method.cognitive(right, *w) - given).ravel() for right, given in logs]
        )

    return np.asarray(least_squares(misses, [1, 1], bounds=(0.1, 10)).x)


def fitted(logs: Sequence[Log], seed: int) -> Models:
    """The network sees every log in all six orders of the people."""
    orders = [[*order, 3] for order in itertools.permutations(range(3))]
    seen = [method.features(right[..., o]).reshape(-1, 9) for right, _ in logs for o in orders]
    given = [shares[:, :, o[:3]][..., o].reshape(-1, 3, 4) for _, shares in logs for o in orders]
    x, y = (torch.tensor(np.concatenate(part), dtype=torch.float32) for part in (seen, given))
    with seeded(seed):
        hidden = (
            part for size in (9, HIDDEN, HIDDEN) for part in (nn.Linear(size, HIDDEN), nn.ReLU())
        )
        network = nn.Sequential(*hidden, nn.Linear(HIDDEN, 12))
    optimiser = torch.optim.Adam(network.parameters(), RATE, fused=True)
    for step, rows in zip(range(STEPS), pairing.batches(len(x), BATCH, seed), strict=False):
        stopping.check()
        optimiser.param_groups[0]["lr"] = RATE * min(3 * (1 - step / STEPS), 1)
        optimiser.zero_grad()
        (network(x[rows]).view(-1, 3, 4).softmax(2) - y[rows]).square().mean().backward()
        optimiser.step()
    weights = {name: one.numpy() for name, one in network.state_dict().items()}
    return Models(weights | {"failure": failure_weights(logs).astype(np.float32)})


def errors(models: Models, logs: Sequence[Log]) -> dict[str, float]:
    """Each model's root mean square error in a share of influence."""
    misses: dict[str, list[Array]] = {}
    for right, given in logs:
        for name, predicted in models.predictions(right).items():
            misses.setdefault(name, []).append((predicted - given).ravel())
    return {name: float(np.sqrt(np.mean(np.concatenate(own) ** 2))) for name, own in misses.items()}
