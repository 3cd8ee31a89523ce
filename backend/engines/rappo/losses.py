"""The preference losses that RAPPO's filter can stand in: DPO, IPO and SimPO.

Each is a function of one margin for each pair. IPO and SimPO have their usual forms; that the paper
uses the same ones is our reading.
"""

from typing import Protocol

import numpy as np

from backend.engines.rappo import method
from backend.engines.rappo.method import Array

SIMPO_BETA, SIMPO_GAMMA = 2.5, 0.5  # those of the paper's SimPO baseline


class PreferenceLoss(Protocol):
    """A pair's loss, given its margin.

    The margin is Δθ − Δref, unless the loss is `per_token`. Then it is the chosen answer's mean
    log-probability per token minus the rejected answer's, with no reference model in it.
    """

    per_token: bool

    def values(self, margins: Array, beta: float) -> Array:
        """Each pair's loss."""

    def gradients(self, margins: Array, beta: float) -> Array:
        """The derivative of each pair's loss by its margin."""

    def curvature(self, beta: float) -> float:
        """The largest second derivative of the loss, which says how long a step it can bear."""


class DpoLoss:
    """Direct preference optimisation (Rafailov et al. 2023), the paper's own loss."""

    per_token = False

    def values(self, margins: Array, beta: float) -> Array:
        return method.dpo_losses(margins, beta)

    def gradients(self, margins: Array, beta: float) -> Array:
        return method.dpo_gradients(margins, beta)

    def curvature(self, beta: float) -> float:
        return beta**2 / 4


class IpoLoss:
    """Identity preference optimisation (Azar et al. 2024), which aims at one fixed gain."""

    per_token = False

    def values(self, margins: Array, beta: float) -> Array:
        # ℓ = (Δθ − Δref − 1/(2β))²
        return np.square(margins - 1 / (2 * beta))

    def gradients(self, margins: Array, beta: float) -> Array:
        return 2 * (margins - 1 / (2 * beta))

    def curvature(self, beta: float) -> float:
        return 2.0


class SimpoLoss:
    """Simple preference optimisation (Meng et al. 2024). It has its own β, and ignores DPO's."""

    per_token = True

    def values(self, margins: Array, beta: float) -> Array:
        # ℓ = −log σ(β·(log π(y_w)/|y_w| − log π(y_l)/|y_l|) − γ)
        return method.dpo_losses(margins - SIMPO_GAMMA / SIMPO_BETA, SIMPO_BETA)

    def gradients(self, margins: Array, beta: float) -> Array:
        return method.dpo_gradients(margins - SIMPO_GAMMA / SIMPO_BETA, SIMPO_BETA)

    def curvature(self, beta: float) -> float:
        return SIMPO_BETA**2 / 4


LOSSES: dict[str, PreferenceLoss] = {"dpo": DpoLoss(), "ipo": IpoLoss(), "simpo": SimpoLoss()}
