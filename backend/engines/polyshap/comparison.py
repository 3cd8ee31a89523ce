"""Scores the estimators against exact Shapley values, for the claim check and for its tuning.

A seed splits both tables, fits both models to each, and draws the coalitions. An item is one
held-out prediction: items go round the four `CASES`, and then on to the next held-out row.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.stats import design
from backend.core.stats.design import Design, Scores, SeedValues, Weights
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.polyshap import baselines, findings, games, method
from backend.engines.polyshap.adaptive import AdaptiveEstimator
from backend.engines.polyshap.exact import ExactEnumeration
from backend.engines.polyshap.games import ExplainedModel
from backend.engines.polyshap.method import Array, Coalitions

CASES = (("diabetes", "forest"), ("wine", "mlp"), ("diabetes", "mlp"), ("wine", "forest"))
# The budget for each number of features. Diabetes has 10, and Wine 13.
JUDGED_AT = {8: 224, 9: 352, 10: 512, 11: 768, 12: 1024, 13: 2048}
FLOOR = 1e-20  # a relative error below this is rounding
GOOD_ENOUGH = 1e-10  # five right digits: more earn nothing, so that no exact fit swamps a mean
TUNED_TREES = 300
AUTOMATIC = "Automatic (ours)"
ORDERS = {
    f"Order {order}, {'paired' if paired else 'unpaired'}": (order, paired)
    for paired in (True, False)
    for order in (1, 2, 3)
}
_POLYNOMIALS = ORDERS | {
    findings.POLYSHAP: (3, True),
    findings.FULL_BUDGET: (3, True),
    findings.KERNELSHAP: (1, True),
    findings.SMALL_BUDGET: (1, True),
    findings.UNPAIRED: (1, False),
    findings.ORDER_2: (2, True),
    findings.ORDER_2_UNPAIRED: (2, False),
    AUTOMATIC: (1, True),
}


def table_of(item: int) -> str:
    """The table that an item's prediction is from."""
    return CASES[item % len(CASES)][0]


def on_predictions(seeds: Sequence[int], count: int, spare_seeds: Sequence[int] = ()) -> Design:
    """The design with `count` predictions for each seed."""
    return Design(
        seeds=seeds,
        items=range(count),
        spare_seeds=spare_seeds,
        fresh_items=True,
        metric=log_mean_error,
    )


def log_mean_error(errors: Scores, weights: Weights) -> SeedValues:
    """Each case's mean squared error, which is the paper's metric, averaged as a logarithm."""
    step = len(CASES)
    cases = range(min(step, errors.shape[1]))
    means = [design.mean(errors[:, case::step], weights[:, case::step]) for case in cases]
    return np.asarray(np.log10(np.maximum(means, GOOD_ENOUGH)).mean(0))


@dataclass(frozen=True)
class _EnumeratedGame:
    """One prediction's game, with its value on every coalition."""

    fitted: ExplainedModel
    row: Array
    values: Array
    truth: Array

    def __call__(self, coalitions: Coalitions) -> Array:
        return np.asarray(self.values[coalitions @ 2 ** np.arange(len(self.row))])


def _built_in_case(case: int, seed: int) -> ExplainedModel:
    return games.built_in(*CASES[case], seed)


class EstimatorScorer:
    """Runs estimators on predictions. It keeps each model and game for as long as it lives.

    `fit` gives the model of one of so many `cases`, for a seed.
    """

    def __init__(
        self, fit: Callable[[int, int], ExplainedModel] = _built_in_case, cases: int = len(CASES)
    ) -> None:
        self._fitted, self._cases = functools.cache(fit), cases
        self._game = functools.cache(self._enumerate)

    def errors(self, request: ScoreRequest) -> Steps[list[float]]:
        """Each prediction's squared error over that of all zeros, or NaN if undetermined."""
        estimates = yield from self._estimates(request)
        truths = [self._scaled(request.seed, item, None) for item in request.items]
        errors = [np.square(a - b).mean() for a, b in zip(estimates, truths, strict=True)]
        return list(np.maximum(errors, FLOOR))

    def values(self, request: ScoreRequest) -> Steps[Array]:
        """Every prediction's Shapley values in one row, each over the size of the exact ones."""
        return np.concatenate((yield from self._estimates(request)))

    def _enumerate(self, seed: int, item: int) -> _EnumeratedGame:
        row_number, case = divmod(item, self._cases)
        fitted = self._fitted(case, seed)
        row = fitted.data.x[fitted.held_out[row_number]]
        exact = ExactEnumeration(len(row))
        values = fitted.values(row, exact.coalitions)
        return _EnumeratedGame(fitted, row, values, exact(values))

    def _scaled(self, seed: int, item: int, estimate: Array | None) -> Array:
        truth = self._game(seed, item).truth
        size = np.sqrt(np.mean(truth**2)) or 1  # a model may ignore every feature of a row
        return np.asarray((truth if estimate is None else estimate) / size)

    def _estimates(self, request: ScoreRequest) -> Steps[list[Array]]:
        estimates = []
        for item in request.items:
            yield Progress(message=f"Explaining with {request.method}")
            estimates.append(self._scaled(request.seed, item, self._estimate(request, item)))
        return estimates

    def _estimate(self, request: ScoreRequest, item: int) -> Array:
        name, game, options = request.method, self._game(request.seed, item), dict(request.options)
        d = len(game.row)
        budget = int(options.pop("budget", JUDGED_AT[d]))
        budget = {findings.FULL_BUDGET: 2**d, findings.SMALL_BUDGET: budget // 8}.get(name, budget)
        # Every method starts from the same generator, so those that sample alike share coalitions.
        rng = np.random.default_rng([request.seed, item, budget])
        if name == findings.EXACT:
            return game.truth
        if name == findings.SHAP:
            np.random.seed(rng.integers(2**32))  # noqa: NPY002 - shap draws from the global one
            fitted = game.fitted
            return baselines.kernel_explainer(fitted.predict, fitted.background, game.row, budget)
        if name == findings.PERMUTATION:
            return baselines.permutation(game, d, budget, rng)
        if name in (findings.MSR_TUNED, findings.MSR_DEFAULT):
            sample = method.sample_coalitions(d, budget, True, rng)
            values = game(sample.coalitions)
            if name == findings.MSR_DEFAULT:
                return baselines.regression_msr(sample, values)
            depth, rate = int(options["depth"]), options["rate"]
            return baselines.regression_msr(sample, values, depth, rate, TUNED_TREES)
        order, paired = _POLYNOMIALS[name]
        estimator = method.prepare(d, budget, order, 1, paired, rng)
        if not estimator.determined:
            return np.full(d, np.nan)
        automatic = name == AUTOMATIC
        return method.estimate(AdaptiveEstimator(estimator, rng) if automatic else estimator, game)
