"""The claim check's two scorers: of extracted findings, and of graded answers.

An item is a block of reports, which keeps thousands of reports quick to resample.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from backend.core.contract.results import Steps
from backend.core.memo import Memo
from backend.core.stats import pairing
from backend.core.stats.design import Design, Metric, Scores, SeedValues, Weights
from backend.core.stats.grid_search import FIRST_REPORTED_SEED
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.cxr_qba import agreement, extraction, findings, method
from backend.engines.cxr_qba.prompting import FindingQuery
from backend.engines.cxr_qba.reports import CodedReport
from backend.engines.cxr_qba.rules import ReportMentions
from backend.engines.cxr_qba.spec import GRADES, CxrExtractionSettings
from backend.engines.cxr_qba.vocabulary import CODED_FINDINGS, FINDINGS, ancestors

MOST_BLOCKS = 100
NO, YES = range(2)
_BANDS = {
    findings.FINE_TUNING: GRADES[:3],
    findings.LOWER: GRADES[3:],
    findings.PRE_TRAINING: GRADES[:4],
    findings.LOWEST: GRADES[4:],
    findings.ANY_GRADE: GRADES,
    findings.MISMATCHED: GRADES,
} | {grade: (grade,) for grade in GRADES}
_BANDS_FROM_RULES = {label: name for name, label in findings.FROM_RULES.items()}
_GradedAnswer = tuple[str, str, bool]  # the finding, the grade, and whether the answer is yes


def mcc_on(names: Sequence[str]) -> Metric:
    """The MCC over these findings, from counts of shape (seeds, blocks, findings, 4)."""
    places = [CODED_FINDINGS.index(name) for name in names]
    return lambda counts, weights: agreement.mcc_of(
        np.tensordot(weights, counts[:, :, places].sum(2), (1, 1))
    )


def share_right(*answers: int) -> Metric:
    """The share of such answers that are right, or NaN if there is none."""

    def metric(counts: Scores, weights: Weights) -> SeedValues:
        right, total = np.tensordot(weights, counts[:, :, answers].sum(2), (1, 1)).T
        return np.asarray(right / np.where(total > 0, total, np.nan)).T

    return metric


def _coded(report: CodedReport) -> set[str]:
    """A report's codes with their parents, since a graph's answers count those as present."""
    return {each for name in report.findings for each in (name, *ancestors(name, FINDINGS))}


def _graded_answers(report: ReportMentions) -> Iterator[_GradedAnswer]:
    """A study's answers to whether there is a coded finding. “Possibly” counts as yes."""
    graph, pairs = method.build_study(report, pairing.stream(0, "extras"))
    present = {name for each in graph if each.mention.positive for name in each.entities}
    for pair in pairs:
        template, _, name = pair["id"].partition(":")
        if template == "has_finding" and name in CODED_FINDINGS:
            yield name, pair["grade"], name in present


class ExtractorComparison:
    """Reads the reports with any extractor. The language model is the one of that name."""

    def __init__(self, reports: Sequence[CodedReport], model: str) -> None:
        self._reports, self._settings = reports, CxrExtractionSettings(model=model)
        self._blocks = np.array_split(np.arange(len(reports)), min(len(reports), MOST_BLOCKS))
        self._answers: dict[FindingQuery, str] = {}
        self._mentions: Memo[list[ReportMentions]] = Memo(2 * MOST_BLOCKS)
        self._graded: Memo[list[list[_GradedAnswer]]] = Memo(2 * MOST_BLOCKS)

    def design(self, metric: Metric, seed: int = FIRST_REPORTED_SEED) -> Design:
        """Every block. No extractor has chance in it, so the seed only marks a tuning apart."""
        return Design(seeds=[seed], items=range(len(self._blocks)), metric=metric)

    def agreements(self, request: ScoreRequest) -> Steps[list[agreement.Counts]]:
        """Each block's counts for every coded finding."""
        rows = []
        for block in request.items:
            reports = [self._reports[i] for i in self._blocks[block]]
            if request.method in (findings.KEYWORDS, findings.CUES):
                found = agreement.keyword_flags(reports, request.method == findings.CUES)
            else:
                extractor = "model" if request.method == findings.MODEL else "rules"
                found = agreement.extracted_flags((yield from self._extract(extractor, block)))
            rows.append(agreement.counts(found, agreement.coded_flags(reports)))
        return rows

    def answers(self, request: ScoreRequest) -> Steps[Scores]:
        """For each block's answers of no and of yes, in the method's grades: (right, all)."""
        band = _BANDS_FROM_RULES.get(request.method, request.method)
        extractor = "model" if band == request.method else "rules"
        counts = np.zeros((len(request.items), 2, 2))
        for row, block in zip(counts, request.items, strict=True):
            mentions = yield from self._extract(extractor, block)
            graded = self._graded.get((extractor, block)) or self._graded.put(
                (extractor, block), [list(_graded_answers(report)) for report in mentions]
            )
            for place, answers in zip(self._blocks[block], graded, strict=True):
                coded = _coded(self._reports[place - 1 if band == findings.MISMATCHED else place])
                for name, grade, is_yes in answers:
                    if grade in _BANDS[band]:
                        row[int(is_yes)] += [is_yes == (name in coded), 1]
        return counts

    def _extract(self, extractor: str, block: int) -> Steps[list[ReportMentions]]:
        texts = [self._reports[i].sentences for i in self._blocks[block]]
        work = extraction.extract(texts, extractor, self._settings, self._answers)
        return self._mentions.through((extractor, block), work)
