"""Markov-informed calibration: let each token's detection score agree with its neighbours'.

Wu, Cheung, Zhang, Han and Lian, ICLR 2026, arXiv 2602.08031. Formulas follow the authors' code.

A detector scores every token, averages, and perhaps compares that average with a reference, such
as the scores of rewritten copies. Single scores are noisy, above all at the start of a text, where
the language model has no context yet.

The paper puts a layer before the average. It treats "human or machine" as a hidden label on each
token, in a Markov random field whose neighbours tend to agree, and it discounts the first tokens.

`TextDetector.score` is the whole forward pass, and `fit_coupling` trains the field's four weights.
The seven detectors that we calibrate are in `detectors.py`.

We depart from the authors' code in three ways. The range of token scores is fixed at training
time, and not taken from each split. Padding is masked, so it sends no messages. The scores are
standardised before the logistic head that trains the weights.

Tensors are (texts, tokens), and NaN pads the shorter texts.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from backend.core.contract import stopping
from backend.core.stats import intervals

START = 30.0  # t0: the position at which a token has half its full weight
ITERATIONS = 10  # T
EPSILON = 1e-10
EPOCHS, BATCH, LEARNING_RATE = 10, 512, 0.05

TokenStats = Mapping[str, Tensor]
"""What the language model says of each token, such as its log-probability. See `tokens.read`."""


def position_weights(mask: Tensor, start: float = START) -> Tensor:
    """Give each position its weight β, which rises from 0 to 1 around `start`. Padding gets 0."""
    # β_i = sigmoid(i − t0)
    return torch.sigmoid(torch.arange(mask.shape[-1], dtype=torch.float64) - start) * mask


def mean_field(p: Tensor, beta: Tensor, w: Tensor, iterations: int = ITERATIONS) -> Tensor:
    """Update each token's belief that it is machine-written, from p, by mean-field iterations.

    One iteration is Q ← softmax(ln Q − A·Q·W), where Q_i = (1 − q_i, q_i). The coupling is
    W = [[−|w00|, |w01|], [|w10|, −|w11|]], and `w` holds (w00, w01, w10, w11). With two labels,
    that is an addition to the log-odds of q, which is how it is computed here. A is the adjacency
    matrix of neighbouring tokens, weighted by the position weights β.
    """
    u = w[2:].abs().sum()  # |w10| + |w11|, the pull of a belief in "machine"
    v = w[:2].abs().sum()  # |w00| + |w01|, the pull of a belief in "human"

    def messages(beliefs: Tensor) -> Tensor:
        # (A·q)_i = q_i + β_(i−1)·q_(i−1) + β_(i+1)·q_(i+1)
        sent = pad(beta * beliefs, (1, 1))
        return beliefs + sent[..., :-2] + sent[..., 2:]

    q = p
    pull_to_human = v * messages(torch.ones_like(p))
    for _ in range(iterations):
        log_odds = torch.log((q + EPSILON) / (1 - q + EPSILON))
        # logit q ← logit q + u·A·q − v·A·(1 − q) = logit q + (u + v)·A·q − v·A·1
        q = torch.sigmoid(log_odds + (u + v) * messages(q) - pull_to_human)
    return q


def pool(q: Tensor, beta: Tensor) -> Tensor:
    """Take the weighted mean over each text's tokens."""
    # S = Σ β_i·q_i / Σ β_i
    return (beta * q).sum(-1) / (beta.sum(-1) + EPSILON)


@dataclass(frozen=True)
class CalibrationLayer:
    """The layer between token scores and their average. With no `w`, it leaves a detector raw.

    `low` and `high` are the extremes of the training texts' token scores. The paper's two ablations
    are `iterations=0` and `position_weighted=False`.
    """

    low: float = 0.0
    high: float = 1.0
    w: Tensor | None = None
    iterations: int = ITERATIONS
    position_weighted: bool = True

    @property
    def span(self) -> float:
        """The width of the range of token scores."""
        return self.high - self.low + EPSILON

    def normalise(self, scores: Tensor) -> Tensor:
        """Map token scores s to initial beliefs p, clipped since a new text may leave the range."""
        # p_i = (s_i − lo) / (hi − lo)
        p = (scores.nan_to_num() - self.low) / self.span
        return p if self.w is None else p.clamp(0, 1)

    def weights(self, scores: Tensor) -> Tensor:
        """Give each token's weight: β, or 1 without position weighting, and 0 on padding."""
        mask = (~scores.isnan()).double()
        return position_weights(mask) if self.w is not None and self.position_weighted else mask

    def beliefs(self, scores: Tensor) -> Tensor:
        """Turn token scores into the calibrated beliefs q."""
        p = self.normalise(scores)
        return p if self.w is None else mean_field(p, self.weights(scores), self.w, self.iterations)

    def reference_mean(self, scores: Tensor) -> Tensor:
        """Average a reference's scores, which are normalised and weighted but skip the field."""
        return pool(self.normalise(scores), self.weights(scores))


@dataclass(frozen=True)
class TextDetector:
    """A token score, higher for machine-like tokens, and perhaps a comparison with references."""

    token_scores: Callable[[TokenStats], Tensor]
    compare: Callable[[Tensor, TokenStats, CalibrationLayer], Tensor] | None = None

    def score(self, stats: TokenStats, layer: CalibrationLayer) -> Tensor:
        """Score each text of a batch, giving (texts,)."""
        s = self.token_scores(stats)
        q = layer.beliefs(s)  # s is normalised to p, and T mean-field iterations give q
        pooled = pool(q, layer.weights(s))  # S
        return pooled if self.compare is None else self.compare(pooled, stats, layer)


def fit_coupling(
    detector: TextDetector,
    layer: CalibrationLayer,
    train: tuple[TokenStats, Tensor],
    validation: tuple[TokenStats, Tensor],
    seed: int,
) -> tuple[Tensor, float]:
    """Train w with a logistic head, and return w and the head's slope a from the best epoch.

    `train` and `validation` each hold a batch of texts and its labels, True for machine. The best
    epoch has the highest validation AUROC. The sign of a says which way machine texts lie.
    """
    train_stats, train_labels = train
    validation_stats, validation_labels = validation
    rng = torch.Generator().manual_seed(seed)
    noise = torch.randn(5, dtype=torch.float64, generator=rng)
    w = (noise[:4] * 1e-3).requires_grad_()
    a = (noise[4] * 1e-4).requires_grad_()
    b = torch.zeros((), dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.Adam([w, a, b], lr=LEARNING_RATE)

    epochs = []
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(train_labels), generator=rng).split(BATCH):
            stopping.check()
            batch = {name: values[rows] for name, values in train_stats.items()}
            scores = detector.score(batch, replace(layer, w=w))
            # With uncentred scores, the slope a would act as an intercept in so few steps, and
            # could learn the wrong sign.
            scores = (scores - scores.mean()) / (scores.detach().std(correction=0) + EPSILON)
            # P(machine) = sigmoid(a·S + b)
            loss = binary_cross_entropy_with_logits(a * scores + b, train_labels[rows].double())
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        scores = detector.score(validation_stats, replace(layer, w=w.detach()))
        signed_scores = scores if a >= 0 else -scores
        auroc = intervals.auroc(signed_scores.numpy(), validation_labels.numpy())
        epochs.append((auroc, w.detach().clone(), a.item()))
    _, best_w, best_a = max(epochs, key=lambda epoch: epoch[0])
    return best_w, best_a
