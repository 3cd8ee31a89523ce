"""Rebuilds the digits and the claim check's tunings: `python -m backend.engines.hadola.train`.

It needs VQA v2, whose small split `test` is tuned on and never reported.
"""

from dataclasses import replace

from safetensors.numpy import save_file
from sklearn.datasets import load_digits

from backend.core.stats import grid_search
from backend.core.stats.design import mean_of
from backend.core.stats.grid_search import SearchGrid
from backend.engines.hadola import comparison, digits, findings, texts
from backend.engines.hadola.learners import FIT_RATE, ROUND_RATE
from backend.engines.hadola.spec import ACCURACY_TUNING, KL_TUNING, HadolaLoopSettings

FIRST_RATES = (0.03, 0.1, 0.3, 1)
ONE_FIT: SearchGrid = {
    FIT_RATE: (0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.14, 0.2, 0.3, 0.45, 0.7, 1, 2, 3, 5, 8)
}
WITH_ROUNDS: SearchGrid = {FIT_RATE: FIRST_RATES, ROUND_RATE: (0, 0.001, 0.01, 0.1)}
TEMPERED: SearchGrid = {FIT_RATE: FIRST_RATES, comparison.TEMPERATURE: (0.8, 1.1, 1.4, 2)}
GRIDS = dict.fromkeys((findings.SEED, findings.SFT, findings.ALL, findings.SFT_ON_ALL), ONE_FIT)


def store_digits() -> None:
    """Copy scikit-learn's digits."""
    pixels, labels = load_digits(return_X_y=True)
    save_file(
        {"pixels": pixels.astype("uint8", "C"), "labels": labels.astype("uint8")}, digits.FILE
    )


def tune() -> None:
    """Tune once for accuracy, and once for the KL from people."""
    task = texts.vqa(HadolaLoopSettings().maybe, tested="test")
    scorer = comparison.HadolaComparison(task, comparison.PAPERS_DRAW).measures
    design = comparison.on_blocks(range(3))
    thirds = dict.fromkeys((*findings.THIRDS, *findings.THIRDS_BY_ANSWER), ONE_FIT)
    self_training = dict.fromkeys((findings.HADOLA, findings.PLAIN), WITH_ROUNDS)
    grid_search.tune(scorer, self_training | GRIDS | thirds, design, ACCURACY_TUNING)
    by_kl = replace(design, metric=mean_of(comparison.KL))
    grids = GRIDS | {findings.TEMPERED_SFT: TEMPERED}
    grid_search.tune(scorer, grids, by_kl, KL_TUNING, lower_is_better=True)


if __name__ == "__main__":
    store_digits()
    tune()
