"""`cxr-qba.collection`: many reports' grades, and each extractor's agreement with their codes."""

import io
import json
import zipfile
from collections import Counter
from collections.abc import Sequence

from backend.core.contract.numerals import counted, number
from backend.core.contract.results import Outcome, Progress, Steps, stage
from backend.core.contract.rows import FileRow, file_row
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.cxr_qba import agreement, exporting, extraction, method, reports
from backend.engines.cxr_qba.outputs import (
    CollectionOutcome,
    CxrCollectionMetrics,
    CxrGradeCountRow,
)
from backend.engines.cxr_qba.spec import CxrQbaCollectionSettings, Extractor


def _download(studies: Sequence[str]) -> FileRow:
    """A zip that holds one line of JSON for each study."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        lines = "\n".join(studies) + "\n"
        archive.writestr(zipfile.ZipInfo("studies.jsonl"), lines, zipfile.ZIP_DEFLATED)
    return file_row("every graph and question", "studies.zip", file.getvalue())


def run(settings: CxrQbaCollectionSettings, upload: Upload | None) -> Steps[CollectionOutcome]:
    """Build every study from what the rules extract, and score the extractors.

    Open-i's licence does not let studies that are made from it be passed on, so it gives no file.
    """
    if upload:
        available, notes = reports.uploaded(upload, settings)
        source = upload.source
    else:
        available, source = reports.dataset(use_open_i=settings.dataset == "open-i")
        notes = []
    drawn = reports.draw(available, settings.limit, settings.seed)
    if len(drawn) < len(available):
        notes.append(
            f"Reports to read (limit) takes {number(len(drawn))} of {number(len(available))} "
            "reports."
        )
    texts = [report.sentences for report in drawn]
    extracted = yield from stage(extraction.extract(texts, "rules", settings), 0, 0.1)
    if unsure := sum(any(m.is_unsure for m in found) for each in extracted for _, found in each):
        notes.append(
            f"The reader is unsure of {counted(unsure, 'sentence')}. Answers that rest on an "
            "unsure reading get grade C."
        )
    truth = agreement.coded_flags(drawn)
    flags: dict[Extractor, agreement.Flags] = {
        "rules": agreement.extracted_flags(extracted),
        "keywords": agreement.keyword_flags(drawn),
        "cues": agreement.keyword_flags(drawn, negation=True),
    }

    studies = []
    grades: Counter[tuple[str, str]] = Counter()  # by grade, and the first criterion to limit it
    for sentences, mentions in zip(texts, extracted, strict=True):
        yield Progress(message="Writing questions", fraction=0.1)
        graph, pairs = method.build_study(mentions, pairing.stream(settings.seed, "extras"))
        grades.update((pair["grade"], next(iter(pair["limited_by"]), "nothing")) for pair in pairs)
        if source is not reports.OPEN_I_SOURCE:
            kept_pairs = exporting.at_least(pairs, settings.lowest)
            studies.append(json.dumps(exporting.study_tables(sentences, graph, kept_pairs)))
    files = [_download(studies)] if studies else []
    grade_rows = [
        CxrGradeCountRow(grade=grade, limited_by=criterion, pairs=count)
        for (grade, criterion), count in sorted(grades.items())
    ]

    def outcome() -> CollectionOutcome:
        metrics: CxrCollectionMetrics = {"reports": len(drawn), "pairs": grades.total()}
        if truth.any():
            for extractor, found in flags.items():
                metrics[extractor] = agreement.mcc(found, truth)
        findings = agreement.by_finding({e: agreement.counts(f, truth) for e, f in flags.items()})
        return Outcome(
            metrics=metrics,
            tables={"findings": findings, "grades": grade_rows, "files": files},
            notes=notes,
            data=[source],
        )

    if settings.readers == "both" and truth.any():
        yield Progress(message="Prompting the model", fraction=0.1, partial=outcome())
        by_model = yield from stage(extraction.extract(texts, "model", settings), 0.1, 1)
        flags["model"] = agreement.extracted_flags(by_model)
    return outcome()
