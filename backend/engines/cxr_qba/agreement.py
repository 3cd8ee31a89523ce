"""How well the findings that an extractor takes to be present agree with the reports' codes."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from backend.engines.cxr_qba.outputs import CxrAgreement, CxrFindingRow
from backend.engines.cxr_qba.reports import CodedReport
from backend.engines.cxr_qba.rules import ReportMentions
from backend.engines.cxr_qba.spec import Extractor
from backend.engines.cxr_qba.vocabulary import CODED_FINDINGS, findings_named_in

Flags = NDArray[np.bool_]  # (reports, coded findings): whether a report has a finding


def mcc(found: Flags, truth: Flags) -> float:
    """Matthews' correlation: 1 for full agreement, and 0 for none, or if either never varies."""
    found_rate, true_rate, both_rate = found.mean(), truth.mean(), (found & truth).mean()
    variances = found_rate * true_rate * (1 - found_rate) * (1 - true_rate)
    return float((both_rate - found_rate * true_rate) / variances**0.5) if variances else 0.0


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


def keyword_flags(reports: Sequence[CodedReport]) -> Flags:
    """The baseline: the findings whose words are in each report, whatever is said of them."""
    return _flags(
        [
            {
                name
                for sentence in report.sentences
                if sentence.has_observations
                for name in findings_named_in(sentence.text)
            }
            for report in reports
        ]
    )


def overall(flags: Mapping[Extractor, Flags], truth: Flags) -> CxrAgreement:
    """Each extractor's MCC over all reports and findings."""
    scores: CxrAgreement = {}
    for extractor, found in flags.items():
        scores[extractor] = mcc(found, truth)
    return scores


def by_finding(flags: Mapping[Extractor, Flags], truth: Flags) -> list[CxrFindingRow]:
    """Each extractor's MCC for each finding that some report has, the commonest first."""
    rows: list[CxrFindingRow] = []
    for i, name in enumerate(CODED_FINDINGS):
        if reports := int(truth[:, i].sum()):
            columns = {extractor: found[:, i] for extractor, found in flags.items()}
            rows.append({"finding": name, "reports": reports, **overall(columns, truth[:, i])})
    return sorted(rows, key=lambda row: -row["reports"])
