"""What ConCM is compared with: targets that are fixed in advance, and plain prototypes."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from backend.engines.concm import method


class FixedStructureClassifier(method.ConcmClassifier):
    """As in NC-FSCIL, a random simplex sets a target aside for every class that is to come."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width)
        self._all_targets = method.nearest_simplex(torch.randn(classes, method.TARGET_WIDTH))

    def set_targets(self, features: Tensor, labels: Tensor) -> None:
        self.targets = self._all_targets[: int(labels.max()) + 1]


def prototype_scores(features: Tensor, means: Tensor) -> Tensor:
    """The cosine of each picture's features with each class's mean. Nothing is trained."""
    return normalize(features, dim=-1) @ normalize(means).T
