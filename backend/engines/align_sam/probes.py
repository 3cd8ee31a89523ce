"""Measures of a trained network: the sharpness of its loss, and how well its batches agree."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from backend.core.contract import stopping
from backend.core.data.labelled import Rows
from backend.core.stats import pairing
from backend.engines.align_sam import method
from backend.engines.align_sam.classifier import MAIN_BATCH, loss

POWER_ITERATIONS = 40
BATCH_PAIRS = 8
SLICE_DISTANCES = np.linspace(-1, 1, 21)


def _gradient(value: Tensor, model: nn.Module, create_graph: bool = False) -> Tensor:
    parts = torch.autograd.grad(
        value, list(model.parameters()), retain_graph=True, create_graph=create_graph
    )
    return torch.cat([part.flatten() for part in parts])


def sharpness(model: nn.Module, rows: Rows) -> tuple[float, Tensor]:
    """Find the Hessian's largest eigenvalue and its eigenvector, by power iteration."""
    gradient = _gradient(loss(model(rows.x), rows.y), model, create_graph=True)
    product = torch.randn(len(gradient), generator=torch.Generator().manual_seed(0)).to(gradient)
    for _ in range(POWER_ITERATIONS):
        stopping.check()
        direction = method.normalised(product)
        product = _gradient(gradient @ direction, model)  # the Hessian times the direction
    return float(direction @ product), direction


@torch.no_grad()
def loss_slice(model: nn.Module, rows: Rows, direction: Tensor) -> list[float]:
    """Return the loss at each of `SLICE_DISTANCES` from the weights, along one direction."""
    weights = parameters_to_vector(model.parameters())
    moved = copy.deepcopy(model)
    losses = []
    for distance in SLICE_DISTANCES:
        vector_to_parameters(weights + distance * direction, moved.parameters())
        losses.append(float(loss(moved(rows.x), rows.y)))
    return losses


def agreement(model: nn.Module, rows: Rows, auxiliary_size: int) -> float:
    """Return the mean cosine between main and auxiliary gradients, over fixed pairs of batches."""
    main_batches = pairing.batches(len(rows.y), MAIN_BATCH, 0, "probe 0")
    auxiliary_batches = pairing.batches(len(rows.y), auxiliary_size, 0, "probe 1")
    cosines = []
    for _ in range(BATCH_PAIRS):
        main, auxiliary = (
            _gradient(loss(model(rows.x[batch]), rows.y[batch]), model)
            for batch in (next(main_batches), next(auxiliary_batches))
        )
        cosines.append(method.agreement(main, auxiliary))
    return float(np.mean(cosines))
