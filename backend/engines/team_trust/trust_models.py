"""The two fitted models of trust. NumPy is enough to use them."""

import functools
import json
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from backend.core.data import tensor_files
from backend.engines.team_trust import method
from backend.engines.team_trust.method import Array, Policy
from backend.engines.team_trust.spec import HONEST_ROUNDS, PAPER, ROUNDS

LAYERS = ("0", "2", "4", "6")  # the linear layers' names in the network that `fitting.py` trains


@dataclass(frozen=True)
class TrustModels:
    """The learned model's weights and, under `failure`, the cognitive model's two w."""

    weights: dict[str, NDArray[np.float32]]

    @property
    def failure_weights(self) -> tuple[float, float]:
        """The cognitive model's w for people, and for the assistant."""
        people_w, assistant_w = self.weights["failure"].tolist()
        return people_w, assistant_w

    def learned(self, inputs: Array) -> Array:
        """Predict influence from `method.features`, by an MLP with a softmax for each person."""
        # Examples lie along the last axis, since long rows are quicker to sum over.
        x = inputs.reshape(-1, inputs.shape[-1]).T.astype(np.float32)
        for layer in LAYERS:
            x = self.weights[f"{layer}.weight"] @ x + self.weights[f"{layer}.bias"][:, None]
            if layer != LAYERS[-1]:
                np.maximum(x, 0, out=x)
        logits = x.reshape(3, 4, -1)
        points = np.exp(logits - logits.max(1, keepdims=True))
        influence = np.moveaxis(points / points.sum(1, keepdims=True), 2, 0)
        return np.asarray(influence).reshape(*inputs.shape[:-1], 3, 4)

    def predictions(self, right: Array) -> dict[str, Array]:
        """Predict the influence in every round by each model, and by equal shares."""
        return {
            "learned": self.learned(method.features(right)),
            "cognitive": method.cognitive_influence(right, *self.failure_weights),
            "equal": np.full((*right.shape[:2], 3, 4), 0.25),
        }

    @functools.cached_property
    def policy(self) -> Policy:
        """The cognitive planner's policy for the rounds after the honest ones."""
        people_w, assistant_w = self.failure_weights
        return method.cognitive_policy(people_w, assistant_w, HONEST_ROUNDS, ROUNDS)

    def to_bytes(self) -> bytes:
        """Write both models as one safetensors file."""
        from safetensors.numpy import save

        inputs = ["round / 25", "4 x right now", "4 x accuracy in the last 5 rounds"]
        return save(self.weights, {"inputs": json.dumps(inputs)})


@functools.cache
def shipped(teammates: str) -> TrustModels:
    """Load the models that `train.py` fitted to this kind of teammates, at default settings."""
    return TrustModels(tensor_files.tensors(PAPER.assets / f"{teammates}.safetensors"))
