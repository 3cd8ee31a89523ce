"""A language model itself as the policy, with a LoRA adapter on its last block."""

from dataclasses import dataclass

from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import RANK, ClippedAdamW, FrozenBlocks, LoraModel
from backend.engines.rappo import reference
from backend.engines.rappo.losses import PreferenceLoss
from backend.engines.rappo.method import Array

TRAINED_BLOCKS = 1
LEARNING_RATE = 3e-3


@dataclass(frozen=True)
class EncodedPairs:
    """A batch of pairs: each chosen answer followed by its rejected one, and each pair's Δref."""

    answers: list[PromptCompletion]
    reference_margins: Array


class LoraPreferencePolicy:
    """One method's adapter and its optimiser. A step takes `rate_share` of the learning rate."""

    def __init__(
        self,
        frozen: FrozenBlocks,
        seed: int,
        loss: PreferenceLoss,
        rate: float = LEARNING_RATE,
        rank: int = RANK,
    ) -> None:
        self.model, self.rate_share = LoraModel(frozen, seed, rank), 1.0
        self._loss = loss
        self._optimiser = ClippedAdamW(self.model.weights, rate)

    def forward(self, batch: EncodedPairs, beta: float) -> Array:
        self._margins = reference.margins(self.model.score(batch.answers), self._loss.per_token)
        margins = self._margins.detach().cpu().double().numpy()
        if not self._loss.per_token:
            margins -= batch.reference_margins
        self._gradients = self._loss.gradients(margins, beta)
        # Rounded, so that floating-point error breaks no tie: at the start every gain is 0.
        return self._loss.values(margins.round(3), beta)

    def descend(self, loss_weights: Array) -> None:
        # By the chain rule, this sum has the gradient of the weighted loss.
        slopes = self._margins.new_tensor(loss_weights * self._gradients)
        self._optimiser.step(self._margins @ slopes, self.rate_share)
