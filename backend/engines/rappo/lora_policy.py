"""distilgpt2 itself as the policy, with a LoRA adapter on its last block."""

from dataclasses import dataclass

import torch

from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import ClippedAdamW, FrozenBlocks, LoraModel
from backend.engines.rappo import reference
from backend.engines.rappo.method import Array

TRAINED_BLOCKS = 1
LEARNING_RATE = 3e-3


@dataclass(frozen=True)
class EncodedPairs:
    """A batch of pairs: each chosen answer followed by its rejected one, and each pair's Δref."""

    answers: list[PromptCompletion]
    reference_margins: Array


class LoraPreferencePolicy:
    """One method's adapter and its optimiser."""

    def __init__(self, frozen: FrozenBlocks, seed: int) -> None:
        self.model = LoraModel(frozen, seed)
        self._optimiser = ClippedAdamW(self.model.weights, LEARNING_RATE)

    def forward(self, batch: EncodedPairs, beta: float) -> Array:
        margins = reference.margins(self.model.score(batch.answers))
        gains = margins - margins.new_tensor(batch.reference_margins)
        # This is `method.dpo_losses` in torch, so that autograd can differentiate it.
        self._losses = torch.nn.functional.softplus(-beta * gains)
        # Rounded, so that floating-point error breaks no tie: at the start every loss is ln 2.
        return self._losses.detach().cpu().double().numpy().round(5)

    def descend(self, loss_weights: Array) -> None:
        self._optimiser.step(self._losses @ self._losses.new_tensor(loss_weights))
