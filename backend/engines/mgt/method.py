"""Markov-informed calibration: let each token's score listen to its neighbours.

Wu, Cheung, Zhang, Han and Lian, ICLR 2026, arXiv 2602.08031. Formulas follow the authors' code.

A detector scores every token and averages. Single scores are noisy, above all at the start of a
text, where the model has no context yet. This layer treats "human or machine" as a hidden label
on each token, in a chain where neighbours tend to agree, and discounts the first tokens.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

START = 30.0  # t0: the position at which a token gets half a say
ITERATIONS = 10  # T
EPSILON = 1e-10


def normalise(scores: Tensor, low: float, high: float) -> Tensor:
    """p = (s − lo)/(hi − lo), with lo and hi fixed at training time, so p is clipped."""
    return ((scores - low) / (high - low + EPSILON)).clamp(0, 1)


def position_weights(mask: Tensor, start: float = START) -> Tensor:
    """β_i = sigmoid(i − t0), and 0 on padding."""
    return torch.sigmoid(torch.arange(mask.shape[-1], dtype=torch.float64) - start) * mask


def mean_field(p: Tensor, beta: Tensor, w: Tensor, iterations: int = ITERATIONS) -> Tensor:
    """Each token's belief that it is machine-written, after `iterations` rounds of messages.

    p and β are (texts, tokens); w is (w00, w01, w10, w11).
    """
    coupling = w.abs().view(2, 2) * torch.tensor([[-1.0, 1.0], [1.0, -1.0]], dtype=w.dtype)
    q = torch.stack([1 - p, p], -1)  # (texts, tokens, human or machine)
    for _ in range(iterations):
        # A·Q: a token's own belief, plus each neighbour's, weighted by the sender's β
        sent = pad(beta[..., None] * q, (0, 0, 1, 1))
        heard = q + sent[..., :-2, :] + sent[..., 2:, :]
        # Q ← softmax(ln Q − A·Q·W)
        q = torch.softmax(torch.log(q + EPSILON) - heard @ coupling, -1)
    return q[..., 1]


def pool(q: Tensor, beta: Tensor) -> Tensor:
    """S = Σ β_i·q_i / Σ β_i."""
    return (beta * q).sum(-1) / (beta.sum(-1) + EPSILON)


@dataclass(frozen=True)
class Calibration:
    """Fitted parameters for one scorer and one detector. Each sign makes higher mean machine."""

    low: float
    high: float
    w: tuple[float, ...]
    sign: float
    raw_sign: float

    def tokens(self, scores: Tensor, iterations: int = ITERATIONS) -> tuple[Tensor, Tensor, Tensor]:
        """One text's p, q and β."""
        p, beta = normalise(scores, self.low, self.high), position_weights(torch.ones(len(scores)))
        return p, mean_field(p, beta, torch.tensor(self.w, dtype=p.dtype), iterations), beta

    def score(self, scores: Tensor, iterations: int = ITERATIONS) -> float:
        """One text's calibrated score, from 0 to 1."""
        _, q, beta = self.tokens(scores, iterations)
        pooled = float(pool(q, beta))
        return pooled if self.sign > 0 else 1 - pooled

    def raw_score(self, scores: Tensor) -> float:
        """One text's plain mean."""
        return self.raw_sign * float(scores.mean())
