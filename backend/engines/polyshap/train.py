"""Rebuilds `assets/polyshap/tuning.json`: `python -m backend.engines.polyshap.train`.

It ranks the untuned baselines, and tunes RegressionMSR for the second finding, on seeds that are
never reported. The same runs are the pilot, whose spread is printed.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from backend.core.contract.results import finish
from backend.core.stats import grid_search
from backend.core.stats.grid_search import SearchGrid
from backend.engines.polyshap import comparison, findings
from backend.engines.polyshap.findings import ACCURACY
from backend.engines.polyshap.spec import TUNING

PILOT = comparison.on_predictions(seeds=range(1, 6), count=4)
TREES = {"depth": (3, 4, 5), "rate": (0.3, 0.6, 1.0, 1.3, 1.6)}


def main() -> None:
    """Tune, and print every trial and the pilot's figures."""
    grids: dict[str, SearchGrid] = {name: {} for name in (ACCURACY.method, *ACCURACY.baselines)}
    grids[findings.MSR_TUNED] = TREES
    scorer = comparison.EstimatorScorer().errors
    with threadpool_limits(1):
        tuning, book = grid_search.tune(scorer, grids, PILOT, TUNING, lower_is_better=True)
    every_item, values = np.ones((1, len(PILOT.items))), []
    for methods in ([ACCURACY.method], ACCURACY.baselines, [findings.MSR_TUNED]):
        trial = tuning.best(*methods)
        scores = finish(book.scores(trial.method, PILOT.seeds, PILOT.items, trial.options))
        values.append(PILOT.metric(scores, every_item))
        if len(values) > 1:
            spread = np.std(values[-1] - values[0], ddof=1)
            print(f"Against {trial.method}, the effect's deviation over seeds is {spread:.3f}")


if __name__ == "__main__":
    main()
