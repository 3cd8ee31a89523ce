"""The automatic mode's error against shap's, shapiq's and paired KernelSHAP's, at equal budgets."""

from typing import Any

import numpy as np
import shapiq
from scipy.stats import gmean

from backend.engines.polyshap import baselines, shapley_values
from backend.engines.polyshap.method import Array
from benchmarks.polyshap.games import BenchmarkGame, cases
from benchmarks.report import at_least, report

ROWS, MAX_GAIN = 8, 100


def _estimates(case: BenchmarkGame, budget: int, i: int) -> list[Array]:
    """Run KernelExplainer, shapiq, paired KernelSHAP and the automatic mode, on fresh samples."""
    row, seed = case.rows[i], 100 * budget + i
    game, d = case.game(row), len(row)
    np.random.seed(seed)  # noqa: NPY002 - shap draws from NumPy's global generator
    by_shapiq: Any = shapiq.KernelSHAP(d, pairing_trick=True, random_state=seed)
    return [
        baselines.kernel_explainer(case.predict, case.background, row, budget),
        by_shapiq.approximate(budget, game).get_n_order_values(1),
        shapley_values(game, d, budget=budget, order=1, paired=True, seed=seed),
        shapley_values(game, d, budget=budget, seed=seed),
    ]


def main() -> None:
    """Print each cell's mean squared errors, and the two targets."""
    print(f"{'game':<20}{'budget':>7}{'shap':>10}{'shapiq':>10}{'paired':>10}{'automatic':>10}")
    cells: list[Array] = []
    for name, case in cases(seed=0).items():
        truth = [case.truth(row) for row in case.rows[:ROWS]]
        first = len(cells)
        for budget in case.budgets:
            errors = [np.square(_estimates(case, budget, i) - truth[i]) for i in range(ROWS)]
            cells.append(np.mean(errors, (0, 2)))
            print(f"{name:<20}{budget:>7}", *(f"{e:9.1e}" for e in cells[-1]), flush=True)
        print(f"{name:<20}{'gain':>7}", *(f"{gain:9.1f}" for gain in _gains(cells[first:])))
    gains = _gains(cells)
    print(f"{'all':<20}{'gain':>7}", *(f"{gain:9.1f}" for gain in gains))
    at_least("KernelExplainer over automatic, geometric mean MSE", gains[-1], 10, "x")
    report(
        "automatic over paired KernelSHAP, worst cell", max(c[3] / c[2] for c in cells), 1.5, "x"
    )


def _gains(cells: list[Array]) -> Array:
    """How many times less error each method has than KernelExplainer, in geometric mean."""
    return np.asarray(gmean([np.minimum(cell[0] / cell, MAX_GAIN) for cell in cells]))
