"""The shape of the loss around some weights, and how well batches agree there."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from backend.core.contract import stopping
from backend.core.data.labelled import Rows
from backend.core.stats import pairing
from backend.engines.align_sam import method
from backend.engines.align_sam.training import BATCH, loss

POWERS, PAIRS, REACH = 40, 8, np.linspace(-1, 1, 21)


def _gradient(value: Tensor, model: nn.Module, again: bool = False) -> Tensor:
    found = torch.autograd.grad(
        value, list(model.parameters()), retain_graph=True, create_graph=again
    )
    return torch.cat([part.flatten() for part in found])


def sharpness(model: nn.Module, rows: Rows) -> tuple[float, Tensor]:
    """The Hessian's largest eigenvalue and its direction, by power iteration."""
    slope = _gradient(loss(model(rows.x), rows.y), model, again=True)
    image = torch.randn(len(slope), generator=torch.Generator().manual_seed(0)).to(slope)
    for _ in range(POWERS):
        stopping.check()
        image = _gradient(slope @ (way := method.unit(image)), model)
    return float(way @ image), way


@torch.no_grad()
def cut(model: nn.Module, rows: Rows, way: Tensor) -> list[float]:
    """The loss at each distance of `REACH` in one direction."""
    middle, moved, losses = parameters_to_vector(model.parameters()), copy.deepcopy(model), []
    for distance in REACH:
        vector_to_parameters(middle + distance * way, moved.parameters())
        losses.append(float(loss(moved(rows.x), rows.y)))
    return losses


def agreement(model: nn.Module, rows: Rows, second: int) -> float:
    """The mean cosine between a main and a second batch's gradients, over the same few pairs."""
    streams = [
        pairing.batches(len(rows.y), n, 0, f"probe {i}") for i, n in enumerate((BATCH, second))
    ]
    pairs = [list(map(next, streams)) for _ in range(PAIRS)]
    slopes = [[_gradient(loss(model(rows.x[i]), rows.y[i]), model) for i in pair] for pair in pairs]
    return float(np.mean([method.agreement(*pair) for pair in slopes]))
