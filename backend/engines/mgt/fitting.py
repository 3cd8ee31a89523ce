"""Fits a detector's calibration to labelled readings, and sets thresholds on human texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import t as student
from torch.nn.functional import binary_cross_entropy_with_logits

from backend.core.contract import stopping
from backend.core.stats import intervals
from backend.engines.mgt import method, tokens
from backend.engines.mgt.calibration import BINS, VARIANTS, Fitted, Norm, Scoring, Sign, Weights
from backend.engines.mgt.corpus import Scored
from backend.engines.mgt.method import Layer, Reading
from backend.engines.mgt.settings import COPYING, RATES

EPOCHS, BATCH = 10, 512
LENGTHS = (40, 64, 96, 128, 192, 256)
NEARLY = 0.75  # a text counts as a reference for a length if it has this much of it
FEWEST = 10  # texts of a kind, below which their spread is not estimated
DIGITS = 5


@dataclass(frozen=True)
class Sample:
    """Readings, each with its author's kind and its domain."""

    readings: Sequence[Reading]
    machine: NDArray[np.bool_]
    domains: NDArray[np.str_]

    @classmethod
    def of(cls, scored: Scored) -> Self:
        """Each text's first sound passage: more of one text would not be more evidence."""
        return cls(
            [seen.readings[seen.counted[0]] for _, seen in scored],
            np.array([text.machine for text, _ in scored]),
            np.array([text.domain for text, _ in scored]),
        )

    @cached_property
    def batch(self) -> Reading:
        """All the readings as one."""
        return tokens.stack(self.readings)

    @cached_property
    def lengths(self) -> NDArray[np.int_]:
        """In tokens."""
        return np.array([len(reading["log_p"]) + 1 for reading in self.readings])

    def some(self, wanted: NDArray[np.bool_], length: int) -> Self:
        """Those wanted, cut to a length."""
        cut = [tokens.cut(self.readings[i], length) for i in np.flatnonzero(wanted).tolist()]
        return type(self)(cut, self.machine[wanted], self.domains[wanted])


def _sign(value: float) -> Sign:
    return 1 if value >= 0 else -1


def _weights(detector: str, layer: Layer, train: Sample, validation: Sample, seed: int) -> Weights:
    """The authors' recipe: Adam on cross-entropy, keeping the epoch of best validation AUROC.

    Their head takes scores as they come. Ours standardises them, or in ten steps its slope would
    serve as a second bias, and could turn the field the wrong way.
    """
    score, generator = method.DETECTORS[detector].score, torch.Generator().manual_seed(seed)
    noise = torch.randn(5, dtype=torch.float64, generator=generator)
    w, slope = (noise[:4] * 1e-3).requires_grad_(), (noise[4] * 1e-4).requires_grad_()
    bias = torch.zeros((), dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.Adam([w, slope, bias], lr=0.05)
    labels, epochs = torch.from_numpy(train.machine).double(), []
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(labels), generator=generator).split(BATCH):
            stopping.check()
            found = score({name: x[rows] for name, x in train.batch.items()}, replace(layer, w=w))
            found = (found - found.mean()) / (found.detach().std(correction=0) + method.EPSILON)
            optimiser.zero_grad()
            binary_cross_entropy_with_logits(slope * found + bias, labels[rows]).backward()
            optimiser.step()
        now = Weights(w=w.detach().abs().round(decimals=DIGITS).tolist(), sign=_sign(slope.item()))
        found = now.sign * score(validation.batch, replace(layer, w=w.detach()))
        epochs.append((intervals.auroc(found.numpy(), validation.machine), now))
    return max(epochs, key=lambda epoch: epoch[0])[1]


def scoring(detector: str, train: Sample, validation: Sample, seed: int = 0) -> Scoring:
    """The parameters. The raw detector gets the same freedom of sign as the calibrated one."""
    kind = method.DETECTORS[detector]
    every = kind.tokens(train.batch)
    every = every[~every.isnan()]
    low, high = float(every.min()), max(float(every.max()), float(every.min()) + 1e-6)
    raw = intervals.auroc(kind.score(validation.batch, Layer()).numpy(), validation.machine)
    return Scoring(
        detector=detector,
        low=low,
        high=high,
        full=_weights(detector, Layer(low, high), train, validation, seed),
        unfaded=_weights(detector, Layer(low, high, fades=False), train, validation, seed),
        raw_sign=_sign(raw - 0.5),
    )


def threshold(human: NDArray[np.float64], domains: NDArray[np.str_], rate: float) -> float:
    """A score that a new human text exceeds at about `rate` in the domain where it is likeliest to.

    No domain has texts enough to show its own tail. So each gives a mean and a spread, and all
    together show how many spreads out the tail begins. With too few for that, Student's t does.
    """
    names, counts = np.unique(domains, return_counts=True)
    parts = [human[domains == name] for name in names[counts >= 2 * FEWEST]] or [human]
    spreads = [x.std(ddof=1) + method.EPSILON for x in parts]
    distances = np.concatenate([(x - x.mean()) / s for x, s in zip(parts, spreads, strict=True)])
    far = _order_statistic(distances, rate)
    if far is None:
        far = student.isf(rate, len(distances) - 1) * np.sqrt(1 + 1 / len(distances))
    bounds = [x.mean() + far * spread for x, spread in zip(parts, spreads, strict=True)]
    pooled = _order_statistic(human, rate)
    return float(max(bounds if pooled is None else [*bounds, pooled]))


def _order_statistic(values: NDArray[np.float64], rate: float) -> float | None:
    """What a new value exceeds with a chance of at most `rate`, whatever the distribution."""
    above = int(rate * (len(values) + 1))
    return float(np.sort(values)[-above]) if above else None


def _norm(scores: NDArray[np.float64], sample: Sample, length: int) -> Norm:
    human = ~sample.machine
    start, stop = np.quantile(scores, [0.005, 0.995]).round(DIGITS) + np.array([-1e-5, 1e-5])
    counts = [
        np.histogram(scores[rows].clip(start, stop), BINS, (start, stop))[0].tolist()
        for rows in (human, ~human)
    ]
    bounds = [threshold(scores[human], sample.domains[human], rate) for rate in RATES]
    # With few texts the rates rest on different estimates, and a stricter one must not flag more.
    bounds = [max(bounds[i:]) for i in range(len(bounds))]
    return Norm(
        tokens=length,
        thresholds=[round(bound + 10**-DIGITS / 2, DIGITS) for bound in bounds],
        start=round(start, DIGITS),
        stop=round(stop, DIGITS),
        human=counts[0],
        machine=counts[1],
    )


def _neutral(found: Scoring, variant: str, sample: Sample) -> float:
    layer, scores = found.layer(variant), method.DETECTORS[found.detector].tokens(sample.batch)
    means = method.pool(layer.beliefs(scores), layer.weights(scores)).numpy()
    medians = [np.median(means[rows]) for rows in (sample.machine, ~sample.machine)]
    return round(float(np.mean(medians)), DIGITS)


def fit(detector: str, train: Scored, validation: Scored, seed: int = 0) -> Fitted:
    """Parameters, then norms at each length that enough texts reach.

    Norms need every human text that there is, and two free numbers hardly overfit, so they take
    the training texts too. If a part lacks one kind of author, all texts stand in for it.
    """
    both = Sample.of(train + validation)
    parts = (
        Sample.of(p) if len({t.machine for t, _ in p}) > 1 else both for p in (train, validation)
    )
    found, longest = scoring(detector, next(parts), next(parts), seed), int(both.lengths.max())
    lengths = [longest] if detector in COPYING else [min(n, longest) for n in LENGTHS]
    norms: dict[str, list[Norm]] = {variant: [] for variant in VARIANTS}
    for length in dict.fromkeys(lengths):
        sample = both.some(both.lengths >= NEARLY * length, length)
        if min(sample.machine.sum(), (~sample.machine).sum()) >= FEWEST:
            for variant in VARIANTS:
                stopping.check()
                scores = found.score(sample.batch, variant).numpy()
                norms[variant].append(_norm(scores, sample, length))
    neutral = [_neutral(found, variant, both) for variant in VARIANTS[1:]]
    return Fitted(**dict(found), humans=int((~both.machine).sum()), neutral=neutral, norms=norms)
