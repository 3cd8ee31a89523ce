"""How well the findings that an extractor takes to be present agree with the reports' codes."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from backend.engines.cxr_qba.outputs import CxrAgreement, CxrFindingRow
from backend.engines.cxr_qba.reports import CodedReport
from backend.engines.cxr_qba.rules import ReportMentions
from backend.engines.cxr_qba.spec import Extractor
from backend.engines.cxr_qba.vocabulary import CODED_FINDINGS, findings_named_in

Flags = NDArray[np.bool_]  # (reports, coded findings): whether a report has a finding
# (…, 4): the reports, and those of them that are coded with a finding, are found with it, or both
Counts = NDArray[np.float64]
_NEGATION = re.compile(r"\b(?:no|not|without|negative|free of|clear of)\b", re.IGNORECASE)


def counts(found: Flags, truth: Flags) -> Counts:
    """Count over the reports. Counts add up, over findings and over sets of reports."""
    return np.asarray(np.sum([np.ones_like(truth), truth, found, found & truth], 1).T, float)


def mcc_of(counted: Counts) -> NDArray[np.float64]:
    """Matthews' correlation: 1 for full agreement, and 0 for none, or if either never varies."""
    total, true, found, both = np.moveaxis(counted, -1, 0)
    variances = true * found * (total - true) * (total - found)
    return np.asarray((total * both - true * found) / np.sqrt(variances.clip(1)))


def mcc(found: Flags, truth: Flags) -> float:
    """Matthews' correlation over all reports and findings."""
    return float(mcc_of(counts(found.ravel(), truth.ravel())))


def _flags(findings_by_report: Sequence[Collection[str | None]]) -> Flags:
    rows = [[name in findings for name in CODED_FINDINGS] for findings in findings_by_report]
    return np.array(rows, bool).reshape(-1, len(CODED_FINDINGS))


def coded_flags(reports: Sequence[CodedReport]) -> Flags:
    """The findings that each report is coded with."""
    return _flags([report.findings for report in reports])


def extracted_flags(reports: Sequence[ReportMentions]) -> Flags:
    """The findings that each report mentions as present, even if in doubt.

    The codes name no parents of findings, so none is added here.
    """
    return _flags(
        [
            {mention.finding for _, mentions in report for mention in mentions if mention.positive}
            for report in reports
        ]
    )


def keyword_flags(reports: Sequence[CodedReport], negation: bool = False) -> Flags:
    """The baselines: the findings whose words are in each report, whatever is said of them.

    With `negation`, what follows one of six cues in a sentence does not count.
    """
    return _flags(
        [
            {
                name
                for s in report.sentences
                if s.has_observations
                for name in findings_named_in(_NEGATION.split(s.text)[0] if negation else s.text)
            }
            for report in reports
        ]
    )


def overall(counted: Mapping[Extractor, Counts]) -> CxrAgreement:
    """Each extractor's MCC, from its counts for one finding or for each."""
    scores: CxrAgreement = {}
    for extractor, rows in counted.items():
        scores[extractor] = float(mcc_of(rows.reshape(-1, 4).sum(0)))
    return scores


def by_finding(counted: Mapping[Extractor, Counts]) -> list[CxrFindingRow]:
    """Each extractor's MCC for each finding that some report has, the commonest first."""
    rows: list[CxrFindingRow] = []
    for i, name in enumerate(CODED_FINDINGS):
        if reports := int(counted["rules"][i, 1]):
            scores = overall({extractor: found[i] for extractor, found in counted.items()})
            rows.append({"finding": name, "reports": reports, **scores})
    return sorted(rows, key=lambda row: -row["reports"])
