"""The metrics and tables of CXR-QBA's experiments. The tab reads results through these types.

A box is x1, y1, x2, y2 on a drawn chest of 400 × 400. MCC is Matthews' correlation between the
findings that an extractor takes to be present and those that the reports are coded with.
"""

from typing import Literal

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import FileRow, FindingTables

AnswerPartType = Literal["main_answer", "details", "related_information"]


class CxrAnswerPart(TypedDict):
    """One part of an answer, with the ids of the observations that it rests on."""

    type: AnswerPartType
    text: str
    observations: list[str]
    tags: list[str]  # findings
    regions: list[str]
    boxes: list[list[int]]  # one for each region


class CxrQuestionRow(TypedDict):
    """A question-answer pair. Its id is the template's name, and after a colon any subject."""

    id: str
    question: str
    grade: str
    limited_by: list[str]  # the criteria that hold it at that grade; empty for A++
    answer: list[CxrAnswerPart]


class CxrSentenceRow(TypedDict):
    """One sentence of the report. Its section is indication, findings, impression or other."""

    id: str
    section: str
    text: str


class CxrObservationRow(TypedDict):
    """One observation of the scene graph, under the names that the paper's data set uses."""

    id: str
    parent: str | None  # the id of the observation that it explains
    sentences: list[str]  # ids
    from_report: bool  # False for a usual finding that is taken to be absent
    name: str
    summary_sentence: str
    obs_entities: list[str]  # the finding, and its parents if it is present
    category: str | None
    unresolved: list[str]  # wording that matches no finding of the vocabulary
    regions: list[str]
    default_regions: list[str]  # where the finding usually is, if no region is stated
    laterality: str | None  # left, right or bilateral
    positiveness: Literal["pos", "neg"]
    certainty: str  # certain, likely or uncertain; what is unlikely is `neg` and likely
    modifiers: dict[str, str]  # a word for any of severity, temporal, texture and spread
    changes: list[str]  # words of change since an earlier study
    change_sentence: str | None
    localization: list[list[int]]  # the boxes of its regions


class CxrRegionRow(TypedDict):
    """A region that an observation lies in, or an ancestor of such a region."""

    name: str
    parent: str | None
    box: list[int]
    other_side: str | None


class CxrStudyTables(TypedDict):
    """One report's questions and scene graph, as in the file that can be downloaded."""

    questions: list[CxrQuestionRow]
    sentences: list[CxrSentenceRow]
    observations: list[CxrObservationRow]
    regions: list[CxrRegionRow]


class CxrReportMetrics(TypedDict):
    """Counts of the observations that the report states, and of questions at any grade."""

    observations: int
    present: int
    unresolved: int
    questions: int
    fine_tuning: int  # questions of grade A or better
    pre_training: int  # questions of grade B or better


class CxrReportTables(CxrStudyTables):
    """The tables of `cxr-qba.report`. Questions below the lowest grade kept are left out."""

    files: list[FileRow]


class CxrAgreement(TypedDict, total=False):
    """Each extractor's MCC, if any report has coded findings. The model's comes last, if at all."""

    rules: float
    keywords: float
    cues: float  # keywords, without those that follow one of six negation cues
    model: float


class CxrFindingRow(CxrAgreement):
    """The MCCs for one finding, and how many reports are coded with that finding."""

    finding: str
    reports: int


class CxrAgreementTables(TypedDict):
    """The table that `cxr-qba.collection` and `cxr-qba.claim` share, commonest finding first."""

    findings: list[CxrFindingRow]


class CxrCollectionMetrics(CxrAgreement):
    """The numbers of reports and of question-answer pairs, and the MCCs over all findings."""

    reports: int
    pairs: int


class CxrGradeCountRow(TypedDict):
    """How many pairs have a grade because of one criterion, or of "nothing" for A++."""

    grade: str
    limited_by: str
    pairs: int


class CxrCollectionTables(CxrAgreementTables):
    """The tables of `cxr-qba.collection`. `files` is empty for Open-i, whose licence forbids it."""

    grades: list[CxrGradeCountRow]
    files: list[FileRow]


class CxrClaimMetrics(CxrAgreement):
    """The MCCs over all findings."""

    effect: float  # the model's minus that of the rival which was best in tuning


class CxrGradeAccuracyRow(TypedDict):
    """The model's answers of Yes or of No in one grade, and the share that the codes bear out."""

    grade: str
    answer: str
    answers: int
    right: float


class CxrClaimTables(FindingTables, CxrAgreementTables):
    """The tables of `cxr-qba.claim`."""

    grades: list[CxrGradeAccuracyRow]


ReportOutcome = Outcome[CxrReportMetrics, CxrReportTables]
ReportResult = TypedResult[CxrReportMetrics, CxrReportTables]
AgreementResult = TypedResult[CxrAgreement, CxrAgreementTables]
CollectionOutcome = Outcome[CxrCollectionMetrics, CxrCollectionTables]
CollectionResult = TypedResult[CxrCollectionMetrics, CxrCollectionTables]
ClaimOutcome = Outcome[CxrClaimMetrics, CxrClaimTables]
ClaimResult = TypedResult[CxrClaimMetrics, CxrClaimTables]
