"""`cxr-qba.claim`: the rules' agreement with the reports' codes, against keyword matching's."""

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Outcome, Steps
from backend.core.contract.rows import MethodRow, Role
from backend.core.contract.settings import Upload
from backend.core.stats import intervals
from backend.engines.cxr_qba import agreement, extraction, reports
from backend.engines.cxr_qba.outputs import ClaimOutcome
from backend.engines.cxr_qba.spec import (
    EXTRACTOR_NAMES,
    PAPER,
    CxrExtractionSettings,
    CxrQbaClaimSettings,
    Extractor,
)


def run(settings: CxrQbaClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Score both extractors. The intervals come from resampling the reports."""
    available, source = reports.dataset(use_open_i=settings.size == "full")
    drawn = reports.draw(available, settings.items or len(available), settings.seed)
    texts = [report.sentences for report in drawn]
    extracted = yield from extraction.extract(texts, "rules", CxrExtractionSettings())
    truth = agreement.coded_flags(drawn)
    flags: dict[Extractor, agreement.Flags] = {
        "rules": agreement.extracted_flags(extracted),
        "keywords": agreement.keyword_flags(drawn),
    }

    def mcc(extractor: Extractor, sample: NDArray[np.intp]) -> float:
        return agreement.mcc(flags[extractor][sample], truth[sample])

    def method_row(extractor: Extractor, role: Role) -> MethodRow:
        score = intervals.bootstrap(lambda rows: mcc(extractor, rows), len(drawn), settings.seed)
        return intervals.method_row(EXTRACTOR_NAMES[extractor], role, score)

    effect = intervals.bootstrap(
        lambda rows: mcc("rules", rows) - mcc("keywords", rows), len(drawn), settings.seed
    )
    return Outcome(
        metrics={"effect": effect.value, **agreement.overall(flags, truth)},
        tables={
            "methods": [method_row("rules", "paper"), method_row("keywords", "baseline")],
            "findings": agreement.by_finding(flags, truth),
        },
        claim=intervals.judge(PAPER.claim.statement, effect),
        data=[source],
    )
