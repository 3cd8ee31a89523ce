"""Training one classifier, whose recurrent layer can be replaced between steps."""

import torch

from backend.core.contract import stopping
from backend.core.data.labelled import ClassificationTask
from backend.core.stats import pairing
from backend.engines.compressm.findings import FULL, SHRUNK, SMALL
from backend.engines.compressm.method import DiagonalSystem
from backend.engines.compressm.network import LruClassifier, LruLayer

BATCH = 50
# Each model's best learning rate on the validation digits, at the default tolerance.
LEARNING_RATES = {SHRUNK: 0.005, SMALL: 0.04, FULL: 0.005}


class LruTrainer:
    """A network with two optimisers: one for its recurrent layer, and one for everything else."""

    def __init__(
        self,
        task: ClassificationTask,
        states: int,
        learning_rate: float,
        seed: int,
        selective: bool = False,
        stepwise: bool = False,
    ) -> None:
        self.steps_done = 0
        self.network = LruClassifier(states, len(task.classes), seed, selective)
        self.stepwise = stepwise  # or else the layer runs as a convolution, if it can
        self._rows = task.train
        self._learning_rate = learning_rate
        self._batches = pairing.batches(len(task.train.y), BATCH, seed)
        self._dropout_rng = torch.Generator().manual_seed(seed)
        others = [w for name, w in self.network.named_parameters() if not name.startswith("layer")]
        self.optimisers = [
            torch.optim.Adam(others, learning_rate, fused=True),
            self._new_layer_optimiser(),
        ]

    def _new_layer_optimiser(self) -> torch.optim.Adam:
        return torch.optim.Adam(self.network.layer.parameters(), self._learning_rate, fused=True)

    @property
    def states(self) -> int:
        """The layer's present number of states."""
        return self.network.layer.states

    @property
    def system(self) -> DiagonalSystem:
        """The layer's present λ, B and C."""
        return self.network.layer.system

    def replace_system(self, system: DiagonalSystem) -> None:
        """Put in a new layer. Adam's moments belong to the old states, so they start afresh."""
        self.network.layer = LruLayer(system)
        self.optimisers[1] = self._new_layer_optimiser()

    def step(self, remaining: float = 1) -> None:
        """Train on one batch.

        `remaining` is the share of the run to come. The learning rate falls to 0 in the last third.
        """
        stopping.check()
        rows = torch.from_numpy(next(self._batches))
        logits = self.network(self._rows.x[rows], self._dropout_rng, self.stepwise)
        torch.nn.functional.cross_entropy(logits, self._rows.y[rows]).backward()
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self._learning_rate * min(3 * remaining, 1)
            optimiser.step()
            optimiser.zero_grad()
        self.steps_done += 1
