"""Scores with a known effect, and with chance from both seeds and items."""

import zlib

import numpy as np

from backend.core.contract.findings import FindingSpec

# The standard deviations of a seed's effect, an item's, and each score's own noise.
BOTH, SEEDS, ITEMS = (1, 2, 1), (1, 0.1, 0.1), (0.02, 1, 0.3)


def differences(rng, seeds, items, spread):
    """Differences between two methods whose true effect is 0."""
    shapes = ((seeds, 1), (1, items), (seeds, items))
    return sum(size * rng.normal(size=shape) for size, shape in zip(spread, shapes, strict=True))


def scorer(means, noise=0.05, asked=None):
    """A scorer in which each method has its mean, less the square of its option's miss of 2."""

    def score(request):
        yield from ()
        if asked is not None:
            asked.append(request)
        rng = np.random.default_rng([request.seed, zlib.crc32(request.method.encode())])
        miss = sum((value - 2) ** 2 for value in request.options.values())
        own = noise * rng.normal(size=max(request.items) + 1)[list(request.items)]
        return means[request.method] - miss + np.sin(request.items) + own

    return score


def finding(**changes):
    fields = {
        "id": "headline",
        "statement": "New beats old.",
        "kind": "superiority",
        "metric": "accuracy",
        "unit": "seed",
        "method": "new",
        "baselines": ("old",),
        "margin": 0.1,
        "control": ("old", "untrained"),
        "theirs": "Far better.",
        "scale": "Simulated.",
    }
    return FindingSpec(**fields | changes)
