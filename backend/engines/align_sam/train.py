"""Rebuilds the claim check's tuning: `python -m backend.engines.align_sam.train`."""

from backend.core.stats import grid_search
from backend.core.stats.grid_search import SearchGrid
from backend.engines.align_sam import comparison, findings
from backend.engines.align_sam.comparison import MAIN_RADIUS, RADIUS, WEIGHT
from backend.engines.align_sam.spec import TUNING, AlignSamClaimSettings

# On few digits most trials tie, and the first is taken. So the paper's λ and a middle radius lead.
WEIGHTS = (2, 1, 4, 8, 16)
GRIDS: dict[str, SearchGrid] = {
    findings.ALIGN: {MAIN_RADIUS: (0.6, 0.9, 1.05, 1.2, 1.5), WEIGHT: WEIGHTS},
    findings.TUNED_SAM: {RADIUS: [round(0.5 + 0.03 * i, 2) for i in range(25)]},
    findings.SGD: {},
    findings.SCARCE_ALIGN: {MAIN_RADIUS: (0.3, 0.1, 0.6, 0.03, 1.2), WEIGHT: WEIGHTS},
    findings.SCARCE_SAM: {RADIUS: [round(0.01 + 0.04 * i, 2) for i in range(25)]},
    findings.SCARCE_SGD: {},
}

if __name__ == "__main__":
    methods = comparison.OptimiserComparison(AlignSamClaimSettings(size="full").length)
    grid_search.tune(methods.measures, GRIDS, comparison.on_digits([1, 2], tuning=True), TUNING)
