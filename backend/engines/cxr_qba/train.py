"""Rebuilds the claim check's tuning: `python -m backend.engines.cxr_qba.train`.

No extractor has an option, so it only chooses the rival, on the Open-i reports that are never
reported.
"""

from backend.core.models import hub
from backend.core.stats import grid_search
from backend.engines.cxr_qba import comparison, findings, reports
from backend.engines.cxr_qba.spec import TUNING
from backend.engines.cxr_qba.vocabulary import CODED_FINDINGS

if __name__ == "__main__":
    scorer = comparison.ExtractorComparison(reports.open_i(held_out=False), hub.SMOLLM2_360M.name)
    design = scorer.design(comparison.mcc_on(CODED_FINDINGS), seed=0)
    grid_search.tune(scorer.agreements, {findings.RULES: {}, findings.CUES: {}}, design, TUNING)
