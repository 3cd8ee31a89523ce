"""The two fitted models of trust. NumPy is enough to use them."""

import functools
import json
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from backend.engines.team_trust import method
from backend.engines.team_trust.method import Array
from backend.engines.team_trust.spec import HONEST_ROUNDS, PAPER, ROUNDS

LAYERS = ("0", "2", "4", "6")


@dataclass(frozen=True)
class Models:
    """The network's weights, and `failure`: the cognitive model's two w."""

    weights: dict[str, NDArray[np.float32]]

    @property
    def failure(self) -> list[float]:
        """The two w."""
        return list(self.weights["failure"].tolist())

    def learned(self, seen: Array) -> Array:
        """The network's influence, from `method.features`."""
        x = seen.reshape(-1, seen.shape[-1]).T.astype(
            np.float32
        )  # long rows are quicker to sum over
        for layer in LAYERS:
            x = self.weights[f"{layer}.weight"] @ x + self.weights[f"{layer}.bias"][:, None]
            x = x if layer == LAYERS[-1] else np.maximum(x, 0, out=x)
        logits = x.reshape(3, 4, -1)
        x = np.exp(logits - logits.max(1, keepdims=True))
        return np.asarray(np.moveaxis(x / x.sum(1, keepdims=True), 2, 0)).reshape(
            *seen.shape[:-1], 3, 4
        )

    def predictions(self, right: Array) -> dict[str, Array]:
        """Each model's influence in every round."""
        return {
            "learned": self.learned(method.features(right)),
            "cognitive": method.cognitive(right, *self.failure),
            "equal": np.full((*right.shape[:2], 3, 4), 0.25),
        }

    @functools.cached_property
    def plans(self) -> dict[int, NDArray[np.bool_]]:
        """The cognitive planner's."""
        people, assistant = self.failure
        return method.solve(people, assistant, HONEST_ROUNDS, ROUNDS)

    def to_bytes(self) -> bytes:
        """A safetensors file."""
        inputs = ["round / 25", "4 x right now", "4 x accuracy in the last 5 rounds"]
        return save(self.weights, {"inputs": json.dumps(inputs)})


@functools.cache
def shipped(teammates: str) -> Models:
    """Those that `train.py` fitted to such teammates, at their default settings."""
    return Models(load_file(PAPER.assets / f"{teammates}.safetensors"))
