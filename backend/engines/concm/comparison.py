"""The claim check's two scorers: of accuracy through the stages, and of new classes' means."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cosine_similarity

from backend.core.contract.results import Progress, Steps
from backend.core.memo import Memo
from backend.core.stats import pairing
from backend.core.stats.design import Design, Scores, SeedValues, Weights, log_mean_of
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.concm import findings, incremental, method
from backend.engines.concm.feature_sets import TEST_PICTURES, ClassFeatureSet
from backend.engines.concm.incremental import BaseStageModels, IncrementalRun
from backend.engines.concm.spec import MOST_SHOTS, ConcmShotSettings

RATE, BASE_WEIGHT, BONUS = "rate", "weight of old classes", "bonus"
BASE, NOVEL = range(2)  # the last axis of an item's accuracies
_WITHOUT_RESNET = {label: name for name, label in findings.ON_RESNET.items()}


def harmonic_accuracy(scores: Scores, weights: Weights) -> SeedValues:
    """The paper's measure, from scores of shape (seeds, items, stages, 2)."""
    means = np.tensordot(weights / weights.sum(1, keepdims=True), scores, (1, 1))
    base, novel = means[..., BASE], means[..., NOVEL]
    return np.asarray((2 * base * novel / (base + novel).clip(1e-12)).mean(-1))


def on_pictures(seeds: Sequence[int]) -> Design:
    """Item i is the i-th test picture of every class, so a resample keeps the classes equal."""
    return Design(seeds=seeds, items=range(TEST_PICTURES), metric=harmonic_accuracy)


def on_new_classes(seeds: Sequence[int], features: ClassFeatureSet) -> Design:
    """An item is a new class, by its place among them before any seed reorders them."""
    added = range(len(features.classes) - features.base)
    return Design(seeds=seeds, items=added, metric=log_mean_of(0))


def _order(features: ClassFeatureSet, seed: int) -> NDArray[np.intp]:
    return pairing.stream(seed, "order").permutation(len(features.classes) - features.base)


class IncrementalComparison:
    """Runs any method on `features`, or if its name says so, on the `resnet` features."""

    def __init__(self, features: ClassFeatureSet, resnet: ClassFeatureSet | None = None) -> None:
        self._features, self._resnet = features, resnet
        self._base_stages: Memo[BaseStageModels] = Memo(4)

    def _models(self, seed: int, on_resnet: bool = False) -> BaseStageModels:
        features = self._resnet if on_resnet else self._features
        assert features
        return self._base_stages.get((seed, on_resnet)) or self._base_stages.put(
            (seed, on_resnet),
            BaseStageModels(features.reordered(_order(features, seed).tolist()), seed),
        )

    def accuracies(self, request: ScoreRequest) -> Steps[Scores]:
        """For each item, and each stage after the first, the base and the novel accuracy."""
        name, options = _WITHOUT_RESNET.get(request.method, request.method), request.options
        models = self._models(request.seed, on_resnet=name != request.method)
        # These are not validated, because a claim's seeds may lie beyond a visitor's range.
        settings = ConcmShotSettings.model_construct(
            seed=request.seed, base_weight=options.get(BASE_WEIGHT, 0)
        )
        if name == findings.ONE_SHOT:
            settings = settings.model_copy(update={"shots": 1})
        run, base = IncrementalRun(name, models, settings, options.get(RATE)), models.features.base
        stages = []
        for stage_is_over in run:
            if stage_is_over and run.known > base:
                is_new = torch.arange(run.known) >= base
                guesses = (run.scores() + options.get(BONUS, 0) * is_new).argmax(2)
                right = (guesses == torch.arange(run.known)[:, None]).double()
                stages.append(torch.stack([right[~is_new].mean(0), right[is_new].mean(0)], 1))
                yield Progress(message=request.method)
        return torch.stack(stages, 1).numpy()[list(request.items)]

    def mean_errors(self, request: ScoreRequest) -> Steps[Scores]:
        """For each new class, 1 − the cosine between an estimate of its mean and its true mean."""
        yield Progress(message=request.method)
        models = self._models(request.seed)
        features, added = models.features, slice(models.features.base, None)
        truth = torch.cat([features.train[added, MOST_SHOTS:], features.test[added]], 1).mean(1)
        errors = 1 - cosine_similarity(_estimated_means(request.method, models), truth)
        places = np.argsort(_order(features, request.seed))
        return errors.double().numpy()[places][list(request.items), None]


def _estimated_means(name: str, models: BaseStageModels) -> Tensor:
    features, settings = models.features, ConcmShotSettings.model_construct(seed=models.seed)
    if name == findings.CALIBRATED_MEAN:
        return IncrementalRun(findings.CONCM, models, settings).means[features.base :]
    count = MOST_SHOTS if name == findings.TEN_SHOTS_MEAN else settings.shots
    means = torch.stack(incremental.draw_shots(features, count, models.seed)).mean(1)
    if name == findings.SHRUNK_MEAN:
        known = features.train[: features.base].mean(1)
        alike = method.likeness(means, known) @ known
        return settings.alpha * means + (1 - settings.alpha) * alike
    return means
