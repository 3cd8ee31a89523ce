"""Markov-informed calibration: let each token's score listen to its neighbours.

Wu, Cheung, Zhang, Han and Lian, ICLR 2026, arXiv 2602.08031. Formulas follow the authors' code.

A detector scores every token, averages, and perhaps compares that average with something. Single
scores are noisy, above all at the start of a text, where the model has no context yet. The layer
below goes before the average. It treats "human or machine" as a hidden label on each token, in a
chain where neighbours tend to agree, and discounts the first tokens.

Tensors are (texts, tokens), and NaN pads the shorter texts.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

START = 30.0  # t0: the position at which a token gets half a say
ITERATIONS = 10  # T
EPSILON = 1e-10

Reading = Mapping[str, Tensor]  # what the scorer said of each token: see `tokens.py`


def position_weights(mask: Tensor, start: float = START) -> Tensor:
    """β_i = sigmoid(i − t0), and 0 on padding."""
    return torch.sigmoid(torch.arange(mask.shape[-1], dtype=torch.float64) - start) * mask


def mean_field(p: Tensor, beta: Tensor, w: Tensor, iterations: int = ITERATIONS) -> Tensor:
    """Each token's belief that it is machine-written, after `iterations` rounds of messages.

    A round is Q ← softmax(ln Q − A·Q·W), with Q = (1 − q, q) and w = (w00, w01, w10, w11). For two
    labels that is a sum on the log-odds: u for each machine vote, and −v for each human vote.
    """
    u, v = w[2:].abs().sum(), w[:2].abs().sum()

    def heard(votes: Tensor) -> Tensor:
        """A·votes: a token's own, plus each neighbour's, weighted by the sender's β."""
        sent = pad(beta * votes, (1, 1))
        return votes + sent[..., :-2] + sent[..., 2:]

    q, against = p, v * heard(torch.ones_like(p))
    for _ in range(iterations):
        odds = torch.log((q + EPSILON) / (1 - q + EPSILON))
        q = torch.sigmoid(odds + (u + v) * heard(q) - against)
    return q


def pool(q: Tensor, beta: Tensor) -> Tensor:
    """S = Σ β_i·q_i / Σ β_i."""
    return (beta * q).sum(-1) / (beta.sum(-1) + EPSILON)


@dataclass(frozen=True)
class Layer:
    """What stands between token scores and their average. With no `w`, the detector is raw."""

    low: float = 0.0
    high: float = 1.0
    w: Tensor | None = None
    iterations: int = ITERATIONS
    fades: bool = True

    @property
    def span(self) -> float:
        return self.high - self.low + EPSILON

    def scale(self, scores: Tensor) -> Tensor:
        """p = (s − lo)/(hi − lo). lo and hi were fixed at training time, so p is clipped."""
        p = (scores.nan_to_num() - self.low) / self.span
        return p if self.w is None else p.clamp(0, 1)

    def weights(self, scores: Tensor) -> Tensor:
        """Each token's say."""
        mask = (~scores.isnan()).double()
        return position_weights(mask) if self.w is not None and self.fades else mask

    def beliefs(self, scores: Tensor) -> Tensor:
        """q: the scaled scores, once they have heard their neighbours."""
        p = self.scale(scores)
        return p if self.w is None else mean_field(p, self.weights(scores), self.w, self.iterations)

    def plain(self, scores: Tensor) -> Tensor:
        """The average of a reference, which is scaled and weighted but skips the field."""
        return pool(self.scale(scores), self.weights(scores))


# What a text's average S is compared with.


def alone(s: Tensor, reading: Reading, layer: Layer) -> Tensor:
    """Nothing."""
    return s


def curvature(s: Tensor, reading: Reading, layer: Layer) -> Tensor:
    """Fast-DetectGPT: the standard deviations by which S beats the model's own random picks."""
    beta = layer.weights(reading["log_p"])
    spread = (beta.square() * reading["variance"].nan_to_num()).sum(-1).sqrt() / beta.sum(-1)
    return (s - layer.plain(reading["mean"])) / (spread / layer.span + EPSILON)


def binoculars(s: Tensor, reading: Reading, layer: Layer) -> Tensor:
    """Minus the text's surprise, over the surprise that a second model's picks would cause."""
    cross = reading["cross"]
    return (layer.low + layer.span * s) / (pool(cross.nan_to_num(), layer.weights(cross)) + EPSILON)


def perturbed(s: Tensor, reading: Reading, layer: Layer) -> Tensor:
    """DetectGPT: how far S stands above copies of the text with a few words replaced."""
    copies = layer.plain(reading["copies"])
    return (s - copies.mean(-1)) / (copies.std(-1) + 1e-6)


def continued(s: Tensor, reading: Reading, layer: Layer) -> Tensor:
    """DNA-GPT: how far S stands above copies whose second half the model wrote."""
    return s - layer.plain(reading["copies"]).mean(-1)


def likelihood(reading: Reading) -> Tensor:
    """ln P(token)."""
    return reading["log_p"]


@dataclass(frozen=True)
class Detector:
    """A token score, higher for machine-like tokens, and what its average is compared with."""

    tokens: Callable[[Reading], Tensor]
    compare: Callable[[Tensor, Reading, Layer], Tensor] = alone

    def score(self, reading: Reading, layer: Layer) -> Tensor:
        """One number per text."""
        scores = self.tokens(reading)
        return self.compare(pool(layer.beliefs(scores), layer.weights(scores)), reading, layer)


DETECTORS = {
    "likelihood": Detector(likelihood),
    "log-rank": Detector(lambda reading: -reading["rank"].log()),
    "entropy": Detector(lambda reading: reading["mean"]),  # Σ P·ln P, which is minus the entropy
    "fast-detectgpt": Detector(likelihood, curvature),
    "binoculars": Detector(likelihood, binoculars),
    "detectgpt": Detector(likelihood, perturbed),
    "dna-gpt": Detector(likelihood, continued),
}
