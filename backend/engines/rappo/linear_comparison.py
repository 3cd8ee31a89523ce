"""The claim check's scorer for the linear policy: held-out accuracy under each loss and noise."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from backend.core.contract.results import Progress, Steps
from backend.core.models import hub, language, tensor_cache
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.rappo import findings, linear_policy, preferences, reference, variants
from backend.engines.rappo.claim_pairs import ClaimPairs
from backend.engines.rappo.findings import DPO, RANDOM, RAPPO
from backend.engines.rappo.linear_policy import PairFeatures
from backend.engines.rappo.losses import LOSSES
from backend.engines.rappo.method import Array, RappoRule

MOVED, PREFERS = range(2)  # a pair's measures: Δθ > Δref, and Δθ > 0
BATCH_SIZE, BETA = 16, 0.1
NOISES = (0.0, 0.1, 0.2, 0.3)  # the shares of training labels that are flipped


@dataclass(frozen=True)
class LinearMethod:
    """One way to train the linear policy. `dropping` is one of `variants.METHODS`."""

    loss: str
    dropping: str
    q: int
    noise: float = 0.0


def with_noise(method: str, noise: float) -> str:
    """The name of one of `variants.METHODS` when a share of the training labels is flipped."""
    return f"{method}, {noise:.0%} flipped"


def _methods_of(loss: str) -> dict[str, LinearMethod]:
    name = findings.LOSS_NAMES[loss]
    return {
        name: LinearMethod(loss, DPO, 0),
        **{findings.filtered(name, q): LinearMethod(loss, RAPPO, q) for q in findings.PAPERS_QS},
        findings.dropping_at_random(name): LinearMethod(loss, RANDOM, findings.Q),
    }


BY_LOSS = {loss: _methods_of(loss) for loss in LOSSES}
BY_NOISE = {
    with_noise(name, noise): LinearMethod("dpo", name, 2, noise)
    for noise in NOISES
    for name in variants.METHODS
}
_METHODS = BY_NOISE | {name: one for methods in BY_LOSS.values() for name, one in methods.items()}


@dataclass(frozen=True)
class LinearComparison:
    """Trains the linear policy on whole pairs. One seed gives all methods the same batches."""

    train: PairFeatures
    held_out: PairFeatures

    @classmethod
    def of(cls, pairs: ClaimPairs) -> Steps[Self]:
        """Get the pairs' features. Those of real data are computed once, and kept in the cache."""
        if pairs.source == preferences.GENERATED:
            return cls(*linear_policy.recorded_features().split(len(pairs.train)))
        every_pair = pairs.train + pairs.held_out

        def compute() -> Steps[dict[str, torch.Tensor]]:
            scorer = yield from language.load(hub.DISTILGPT2.name)
            found = yield from reference.features(scorer, every_pair)
            return {name: torch.from_numpy(values) for name, values in vars(found).items()}

        digest = hashlib.sha256(repr((hub.DISTILGPT2.revision, every_pair)).encode()).hexdigest()
        stored = yield from tensor_cache.cached(f"rappo-features-{digest[:16]}", compute)
        features = PairFeatures(**{name: values.numpy() for name, values in stored.items()})
        return cls(*features.split(len(pairs.train)))

    def measures(self, request: ScoreRequest) -> Steps[Array]:
        """For each held-out pair, whether it is right by each of the two measures."""
        yield Progress(message=request.method)
        if request.method == findings.GUESSING:
            return np.full((len(request.items), 2), 0.5)
        method, seed = _METHODS[request.method], request.seed
        flipped = preferences.draw_flips(len(self.train), method.noise, seed)
        rule = variants.compared_rules(RappoRule(method.q), seed)[method.dropping]
        rate, loss = request.options[findings.RATE], LOSSES[method.loss]
        fit = linear_policy.fit(self.train, flipped, rule, BETA, BATCH_SIZE, seed, rate, loss)
        right = [fit.policy.correct(self.held_out), fit.policy.prefers_chosen(self.held_out)]
        return np.transpose(right)[list(request.items)].astype(np.float64)
