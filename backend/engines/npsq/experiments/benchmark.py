"""`npsq.benchmark`: a question set under every score, and the items that need no question."""

from string import ascii_uppercase

import numpy as np
from scipy.special import softmax

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import counted, number
from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.models import language
from backend.engines.npsq import method, question_sets
from backend.engines.npsq.audit import QuestionSetAudit
from backend.engines.npsq.outputs import BenchmarkOutcome, NpsqBenchmarkOptionRow, NpsqBlindRow
from backend.engines.npsq.question_sets import QuestionSet
from backend.engines.npsq.settings import NpsqBenchmarkSettings

PROBLEMS_IN_NOTES = 8
PARTIAL_ROWS = 60  # of a table in a partial result


def run(settings: NpsqBenchmarkSettings, upload: Upload | None) -> Steps[BenchmarkOutcome]:
    """Audit the set's first `limit` rows."""
    questions = yield from question_sets.load(settings, upload)
    entries = questions.entries[: settings.limit or None]
    if all(entry.fault for entry in entries):
        raise InputError(f"No row can be scored. Row {entries[0].row}: {entries[0].fault}")
    scorers = {}
    for model in settings.models:
        scorers[model.name] = yield from language.load(model.name)
    audit = QuestionSetAudit(
        scorers, settings.formats, settings.planted, settings.shots, settings.seed
    )
    for done in audit.run(entries):
        partial = _outcome(audit, questions, len(entries), final=False) if audit.scored else None
        yield Progress(
            message=f"Scored {number(done)} of {counted(len(entries), 'question')}",
            fraction=done / len(entries),
            partial=partial,
        )
    if not audit.scored:
        first = audit.problems[0]
        raise InputError(f"No row can be scored. Row {first['row']}: {first['problem']}")
    return _outcome(audit, questions, len(entries), final=True)


def _option_rows(audit: QuestionSetAudit) -> list[NpsqBenchmarkOptionRow]:
    return [
        NpsqBenchmarkOptionRow(
            item=entry.index,
            option=option,
            lq=scored.lq[option],
            l0=scored.l0[option],
            npsq=scored.scores["npsq"][option],
            normalised=scored.scores["normalised"][option],
            pmi=scored.scores["pmi"][option],
            correct=option == entry.item.answer,
        )
        for entry, scored in audit.scored
        for option in range(len(scored.lq))
    ]


def _blind_rows(audit: QuestionSetAudit) -> list[NpsqBlindRow]:
    """List the items whose right choice alone is likeliest with no question, the surest first."""
    rows = [
        NpsqBlindRow(
            item=entry.index,
            row=entry.row,
            question=entry.item.question,
            choices=list(entry.item.choices),
            answer=ascii_uppercase[entry.item.answer],
            share=softmax(scored.l0)[entry.item.answer],
            story=entry.item.story,
            opening=entry.item.opening,
        )
        for entry, scored in audit.scored
        if method.top_choices(scored.l0) == [entry.item.answer]
    ]
    return sorted(rows, key=lambda row: -row["share"])


def _outcome(
    audit: QuestionSetAudit, questions: QuestionSet, taken: int, final: bool
) -> BenchmarkOutcome:
    problems = sorted(audit.problems, key=lambda row: row["row"])
    notes = list(questions.notes)
    if taken < (total := len(questions.entries)):
        notes.append(
            f"Questions (limit) takes the first {number(taken)} of {number(total)} questions."
        )
    for row in problems[:PROBLEMS_IN_NOTES]:
        skipped = " was skipped" if row["skipped"] else ""
        notes.append(f"Row {row['row']}{skipped}: {row['problem']}")
    if len(problems) > PROBLEMS_IN_NOTES:
        notes.append(
            f"Table problems, in the JSON, has {number(len(problems) - PROBLEMS_IN_NOTES)} more."
        )
    row_limit = None if final else PARTIAL_ROWS
    return Outcome(
        metrics={
            "items": len(audit.scored),
            "skipped": sum(row["skipped"] for row in problems),
            "chance": float(np.mean([1 / len(entry.item.choices) for entry, _ in audit.scored])),
            **audit.tally.metrics(),
        },
        tables={
            "options": _option_rows(audit) if final else [],
            "summary": audit.tally.summary(),
            "blind": _blind_rows(audit)[:row_limit],
            "problems": problems[:row_limit],
        },
        notes=notes,
        data=[questions.source],
    )
