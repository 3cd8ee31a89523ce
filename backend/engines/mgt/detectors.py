"""The detectors that the method calibrates: each one's token score, and its comparison.

A comparison takes the texts' pooled scores S, their token statistics, and the calibration layer.
"""

from torch import Tensor

from backend.engines.mgt.method import EPSILON, CalibrationLayer, TextDetector, TokenStats, pool


def log_likelihood(stats: TokenStats) -> Tensor:
    """Score each token by ln P(token)."""
    return stats["log_p"]


def negative_log_rank(stats: TokenStats) -> Tensor:
    """Score each token by −ln rank, where the likeliest token has rank 1."""
    return -stats["rank"].log()


def negative_entropy(stats: TokenStats) -> Tensor:
    """Score each position by Σ P·ln P over the vocabulary."""
    return stats["mean"]


def fast_detectgpt(pooled: Tensor, stats: TokenStats, layer: CalibrationLayer) -> Tensor:
    """Count the standard deviations by which S exceeds that of tokens that the model samples."""
    beta = layer.weights(stats["log_p"])
    std = (beta.square() * stats["variance"].nan_to_num()).sum(-1).sqrt() / beta.sum(-1)
    return (pooled - layer.reference_mean(stats["mean"])) / (std / layer.span + EPSILON)


def binoculars(pooled: Tensor, stats: TokenStats, layer: CalibrationLayer) -> Tensor:
    """Divide the text's log-likelihood by the cross-entropy from the observer to the scorer."""
    cross_entropy = pool(stats["cross"].nan_to_num(), layer.weights(stats["cross"]))
    return (layer.low + layer.span * pooled) / (cross_entropy + EPSILON)


def detectgpt(pooled: Tensor, stats: TokenStats, layer: CalibrationLayer) -> Tensor:
    """Count the standard deviations by which S exceeds copies with a few words replaced."""
    copies = layer.reference_mean(stats["copies"])
    return (pooled - copies.mean(-1)) / (copies.std(-1) + 1e-6)


def dna_gpt(pooled: Tensor, stats: TokenStats, layer: CalibrationLayer) -> Tensor:
    """Measure how far S exceeds copies of the text whose second half the model wrote."""
    return pooled - layer.reference_mean(stats["copies"]).mean(-1)


DETECTORS = {
    "likelihood": TextDetector(log_likelihood),
    "log-rank": TextDetector(negative_log_rank),
    "entropy": TextDetector(negative_entropy),
    "fast-detectgpt": TextDetector(log_likelihood, fast_detectgpt),
    "binoculars": TextDetector(log_likelihood, binoculars),
    "detectgpt": TextDetector(log_likelihood, detectgpt),
    "dna-gpt": TextDetector(log_likelihood, dna_gpt),
}
