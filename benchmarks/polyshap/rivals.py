"""The automatic mode against the best of RegressionMSR and shapiq's estimators, cell by cell."""

import functools
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import shapiq
from scipy.stats import gmean

from backend.core.stats.grid_search import GridSearch
from backend.engines.polyshap import baselines, findings, method, shapley_values
from backend.engines.polyshap.comparison import TUNED_TREES
from backend.engines.polyshap.method import Array, Game
from backend.engines.polyshap.spec import TUNING
from benchmarks.polyshap.games import BenchmarkGame, cases, smooth_game
from benchmarks.report import at_least

ROWS, BUDGETS = 8, (256, 1024)
AUTOMATIC, SHAP = "automatic", "shap"
# shapiq's estimators that need no further library. Each samples in pairs if it can.
SHAPIQ: dict[str, Callable[..., Any]] = {
    "KernelSHAP": functools.partial(shapiq.KernelSHAP, pairing_trick=True),
    "UnbiasedKernelSHAP": functools.partial(shapiq.UnbiasedKernelSHAP, pairing_trick=True),
    "kADDSHAP": functools.partial(shapiq.kADDSHAP, max_order=2, pairing_trick=True),
    "SVARM": functools.partial(shapiq.SVARM, pairing_trick=True),
    "PermutationSamplingSV": shapiq.PermutationSamplingSV,
    "StratifiedSamplingSV": shapiq.StratifiedSamplingSV,
    "OwenSamplingSV": shapiq.OwenSamplingSV,
}


def _remembering(game: Game) -> Game:
    """The same game, which asks its model about no coalition twice."""
    known: dict[bytes, float] = {}

    def values(coalitions: method.Coalitions) -> Array:
        rows = np.atleast_2d(coalitions).astype(bool)
        if new := [row for row in rows if row.tobytes() not in known]:
            found = np.asarray(game(np.array(new))).tolist()
            known.update(zip((row.tobytes() for row in new), found, strict=True))
        return np.array([known[row.tobytes()] for row in rows])

    return values


def _by_shapiq(name: str, game: Game, d: int, budget: int, seed: int) -> Array:
    """Run an estimator twice: first to learn its coalitions, so that the model gets one batch.

    None of them chooses its coalitions by their values, and some ask for one at a time.
    """
    asked: list[method.Coalitions] = []

    def listening(coalitions: method.Coalitions) -> Array:
        asked.append(np.array(coalitions, dtype=bool, ndmin=2))
        return np.zeros(len(asked[-1]))

    with warnings.catch_warnings(action="ignore"):
        SHAPIQ[name](d, random_state=seed).approximate(budget, listening)
        game(np.concatenate(asked))
        estimate = SHAPIQ[name](d, random_state=seed).approximate(budget, game)
    return np.array([estimate[(player,)] for player in range(d)])


def _estimates(case: BenchmarkGame, budget: int, i: int) -> dict[str, Array]:
    row, seed = case.rows[i], 100 * budget + i
    game, d = _remembering(case.game(row)), len(row)
    sample = method.sample_coalitions(d, budget, True, np.random.default_rng(seed))
    values = np.asarray(game(sample.coalitions))
    tuned = GridSearch.read(TUNING).options(findings.MSR_TUNED)
    np.random.seed(seed)  # noqa: NPY002 - shap draws from NumPy's global generator
    return {
        AUTOMATIC: shapley_values(game, d, budget=budget, seed=seed),
        SHAP: baselines.kernel_explainer(case.predict, case.background, row, budget),
        findings.MSR_DEFAULT: baselines.regression_msr(sample, values),
        findings.MSR_TUNED: baselines.regression_msr(
            sample, values, int(tuned["depth"]), tuned["rate"], trees=TUNED_TREES
        ),
        **{name: _by_shapiq(name, game, d, budget, seed) for name in SHAPIQ},
    }


def main(seed: int = 0) -> None:
    """Print how many times more squared error the best rival has in each cell, and shap."""
    print(f"{'game':<22}{'budget':>7}{'shap':>8}{'rival':>8}  the best rival")
    leads = []
    for name, case in (cases(seed) | {"17 of cancer, svm": smooth_game(seed)}).items():
        truth = [case.truth(row) for row in case.rows[:ROWS]]
        for budget in (budget for budget in BUDGETS if budget in case.budgets):
            runs = [_estimates(case, budget, i) for i in range(ROWS)]
            errors = {
                estimator: np.square(np.array([run[estimator] for run in runs]) - truth).mean()
                for estimator in runs[0]
            }
            ours, by_shap = errors.pop(AUTOMATIC), errors.pop(SHAP)
            best = min(errors, key=lambda rival: errors[rival])
            leads.append((by_shap / ours, errors[best] / ours))
            print(
                f"{name:<22}{budget:>7}{leads[-1][0]:8.2f}{leads[-1][1]:8.2f}  {best}", flush=True
            )
    over_shap, over_best = np.array(leads).T
    at_least("the best rival over automatic, geometric mean MSE", gmean(over_best), 2, "x")
    at_least("KernelExplainer over automatic, worst cell", over_shap.min(), 1, "x")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
