"""`cxr-qba.claim`: the registered findings, on extraction and on the grades."""

import math
from dataclasses import replace

from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.runtime import cache
from backend.core.stats import intervals
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, with_findings
from backend.engines.cxr_qba import agreement, findings, reports
from backend.engines.cxr_qba.comparison import NO, YES, ExtractorComparison, mcc_on, share_right
from backend.engines.cxr_qba.findings import FROM_RULES, GRADES_TELL, MODEL_BEATS_RULES
from backend.engines.cxr_qba.outputs import ClaimOutcome, CxrGradeAccuracyRow
from backend.engines.cxr_qba.spec import EXTRACTOR_NAMES, GRADES, TUNING, CxrQbaClaimSettings
from backend.engines.cxr_qba.vocabulary import CODED_FINDINGS

READ_END, PARTIAL_RESULTS = 0.9, 10


def run(settings: CxrQbaClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Read the reports block by block with every extractor, and then test each finding."""
    available, source = reports.dataset(use_open_i=settings.size == "full")
    drawn = reports.draw(available, settings.items or len(available), settings.seed)
    scorer = ExtractorComparison(drawn, settings.reader.name)
    folder, design = cache.resuming_folder("cxr-qba.claim", settings), scorer.design
    book = Scorebook(scorer.agreements, folder, batch_size=1)
    # The tuning read other reports, in blocks of the same numbers.
    tuning = GridSearch.read(TUNING).for_other_data()
    extraction = Study(book, design(mcc_on(CODED_FINDINGS)), tuning)
    answers = Scorebook(scorer.answers, folder and folder / "answers", batch_size=1)
    grades = Study(answers, design(share_right(NO, YES)))

    blocks = len(extraction.design.items)
    stride = math.ceil(blocks / PARTIAL_RESULTS)
    for start in range(0, blocks, stride):
        end = min(start + stride, blocks)
        label, reached = f"Block {end} of {blocks}", READ_END * end / blocks
        comparing = _compare(extraction.first_items(end), grades.first_items(end), source)
        outcome = yield from stage(comparing, READ_END * start / blocks, reached, label)
        yield Progress(message=label, fraction=reached, partial=outcome)

    by_frequency = [row["finding"] for row in outcome.tables["findings"]]
    rarer = {"on the rarer half of the findings": mcc_on(by_frequency[len(by_frequency) // 2 :])}
    by_answer = {"among answers of yes": share_right(YES), "among answers of no": share_right(NO)}
    pairs = {
        "when the line is drawn below grade B": (findings.PRE_TRAINING, findings.LOWEST),
        "when the rules extract": (FROM_RULES[findings.FINE_TUNING], FROM_RULES[findings.LOWER]),
    }
    graded = GRADES_TELL
    if math.isnan((yield from grades.effect(graded)).value):
        graded = replace(graded, lacking="This run's answers are all on one side of grade A.")
    studies = {
        MODEL_BEATS_RULES: extraction.measuring(extraction.design.metric, rarer),
        graded: replace(grades.measuring(grades.design.metric, by_answer), other_pairs=pairs),
        findings.BOXES: extraction,  # it is lacking, so nothing is measured
    }
    outcome = yield from stage(with_findings(outcome, studies), READ_END, 1)
    book.discard()
    return outcome


def _compare(extraction: Study, grades: Study, source: Source) -> Steps[ClaimOutcome]:
    """Each extractor's agreement and each grade's answers, before any control."""
    counts = {}
    for extractor, name in EXTRACTOR_NAMES.items():
        counts[extractor] = (yield from extraction.scores(name)).sum((0, 1))
    by_grade = []
    for grade in GRADES:
        totals = (yield from grades.scores(grade)).sum((0, 1)).tolist()
        by_grade += [
            CxrGradeAccuracyRow(grade=grade, answer=answer, answers=int(total), right=right / total)
            for answer, (right, total) in zip(("No", "Yes"), totals, strict=True)
            if total
        ]
    effect = yield from extraction.effect(MODEL_BEATS_RULES)
    return Outcome(
        metrics={"effect": effect.value, **agreement.overall(counts)},
        tables={
            "methods": (yield from extraction.methods(MODEL_BEATS_RULES, [findings.KEYWORDS])),
            "findings": agreement.by_finding(counts),
            "grades": by_grade,
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(MODEL_BEATS_RULES.statement, effect),
        data=[source],
    )
