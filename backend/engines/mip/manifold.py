"""The paper's off-manifold error: how unlike the expert's actions a predicted action is."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.neighbors import NearestNeighbors
from torch import Tensor

from backend.engines.mip.demonstrations import ImitationPairs, ImitationTask
from backend.engines.mip.scene import Array

NEIGHBOURS = 5  # k


def distance_from_span(predicted: Tensor, neighbours: Tensor) -> Tensor:
    """Give min over c of ‖â − A·c‖, for predictions (items, size) and A as (items, k, size)."""
    columns = neighbours.mT
    projection = columns @ torch.linalg.pinv(columns) @ predicted[..., None]
    distance: Tensor = (predicted - projection[..., 0]).norm(dim=-1)
    return distance


def off_manifold_error(task: ImitationTask) -> Callable[[Array], Array]:
    """Make a function that gives the error of each prediction for the task's test observations.

    The toy knows its true subspaces. Otherwise the manifold is the span of the expert's actions at
    the nearest training observations.
    """
    projectors = task.projectors
    if projectors is not None:
        return lambda a: np.linalg.norm(a - (projectors @ a[..., None])[..., 0], axis=1)
    return error_near(task.train, task.test.observations)


def error_near(train: ImitationPairs, observations: Array) -> Callable[[Array], Array]:
    """Make a function that gives each prediction's distance from its neighbours' actions."""
    index = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(train.actions)))
    _, nearest = index.fit(train.observations).kneighbors(observations)
    neighbours = torch.from_numpy(train.actions[nearest])
    return lambda a: distance_from_span(torch.from_numpy(a), neighbours).numpy()
