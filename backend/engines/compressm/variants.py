"""CompreSSM with the settings' variants: a fixed cut, the pragmatic rollback, and the controls."""

import copy

import torch

from backend.core.data import labelled
from backend.core.stats import pairing
from backend.engines.compressm import reductions
from backend.engines.compressm.method import DiagonalSystem, InTrainingCompression
from backend.engines.compressm.network import LruClassifier
from backend.engines.compressm.spec import CompressmTrainSettings
from backend.engines.compressm.trainer import LruTrainer

FIXED_SHARE = 0.9  # of the states, that the fixed and the pragmatic mode keep each time
ALLOWED_LOSS = 0.02  # of validation accuracy, beyond which the pragmatic mode undoes a reduction


class ConfiguredCompression(InTrainingCompression):
    """CompreSSM as the settings `mode` and `keep` vary it. Their defaults change nothing."""

    trainer: LruTrainer

    def __init__(
        self, trainer: LruTrainer, settings: CompressmTrainSettings, validation: labelled.Rows
    ) -> None:
        super().__init__(trainer, settings.steps, settings.cuts, settings.until, settings.tolerance)
        self._settings = settings
        self._validation = validation
        self._rng = pairing.stream(settings.seed, "states")
        self._checkpoint: tuple[LruClassifier, list[torch.optim.Adam]] | None = None
        self._checkpoint_accuracy = 0.0
        self.notes: list[str] = []

    def attempt_reduction(self) -> None:
        """In the pragmatic mode, undo the last reduction and stop if it has cost accuracy."""
        trainer = self.trainer
        if self._settings.mode == "pragmatic":
            accuracy = labelled.accuracy(trainer.network, self._validation)
            if self._checkpoint and accuracy < self._checkpoint_accuracy - ALLOWED_LOSS:
                trainer.network, trainer.optimisers = self._checkpoint
                self.schedule.clear()
                self.notes.append(
                    f"At step {trainer.steps_done} the last reduction was undone: it had cost "
                    "accuracy."
                )
                return
            # Copied together, so that the copied optimisers hold the copied network's weights.
            self._checkpoint = copy.deepcopy((trainer.network, trainer.optimisers))
            self._checkpoint_accuracy = accuracy
        super().attempt_reduction()

    def states_to_keep(self, system: DiagonalSystem) -> int:
        if self._settings.mode == "tolerance":
            return super().states_to_keep(system)
        return max(int(FIXED_SHARE * len(system.poles)), 1)

    def reduce(self, system: DiagonalSystem, states: int) -> DiagonalSystem:
        if self._settings.keep == "largest":
            return super().reduce(system, states)
        return reductions.reduce(system, states, self._settings.keep, self._rng)
