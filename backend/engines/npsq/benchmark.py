"""A question set under every score, and the items that need no question."""

from string import ascii_uppercase

import numpy as np
from scipy.special import softmax

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Record, Steps, records
from backend.core.contract.settings import Upload
from backend.core.models import language
from backend.engines.npsq import method, sets
from backend.engines.npsq.audit import Audit
from backend.engines.npsq.sets import QuestionSet
from backend.engines.npsq.settings import Benchmark

NAMED, STREAMED = 8, 60  # problems in the notes; rows of a table in a partial result


def run(settings: Benchmark, upload: Upload | None) -> Steps[Outcome]:
    """Audit the set's first `limit` rows."""
    questions = yield from sets.load(settings, upload)
    entries = questions.entries[: settings.limit or None]
    if all(entry.fault for entry in entries):
        raise InputError(f"No row can be scored. Row {entries[0].row}: {entries[0].fault}")
    scorers = {}
    for model in settings.models:
        scorers[model.name] = yield from language.load(model.name)
    audit = Audit(scorers, settings.formats, settings.planted, settings.shots, settings.seed)
    for done in audit.run(entries):
        yield Progress(
            message=f"Scored {done:,} of {len(entries):,} questions",
            fraction=done / len(entries),
            partial=_outcome(audit, questions, len(entries), whole=False) if audit.kept else None,
        )
    if not audit.kept:
        first = audit.problems[0]
        raise InputError(f"No row can be scored. Row {first['row']}: {first['problem']}")
    return _outcome(audit, questions, len(entries), whole=True)


def _options(audit: Audit) -> list[Record]:
    return [
        row
        for entry, scored in audit.kept
        for row in records(
            item=[entry.index] * len(scored.lq),
            option=range(len(scored.lq)),
            lq=scored.lq,
            l0=scored.l0,
            **{name: scored.scores[name] for name in ("npsq", "normalised", "pmi")},
            correct=np.arange(len(scored.lq)) == entry.item.answer,
        )
    ]


def _blind(audit: Audit) -> list[Record]:
    """Items whose right choice alone is the likeliest with no question, the surest first."""
    rows = [
        {
            "item": entry.index,
            "row": entry.row,
            "question": entry.item.question,
            "choices": list(entry.item.choices),
            "answer": ascii_uppercase[entry.item.answer],
            "share": softmax(scored.l0)[entry.item.answer],
            "story": entry.item.story,
            "opening": entry.item.opening,
        }
        for entry, scored in audit.kept
        if method.best(scored.l0) == [entry.item.answer]
    ]
    return sorted(rows, key=lambda row: -row["share"])


def _outcome(audit: Audit, questions: QuestionSet, taken: int, whole: bool) -> Outcome:
    summary, problems = audit.summary(), sorted(audit.problems, key=lambda row: row["row"])
    main = [
        r for r in summary if (r["model"], r["format"]) == (summary[0]["model"], audit.formats[0])
    ]
    notes = list(questions.notes)
    if taken < (total := len(questions.entries)):
        notes.append(f"These are the first {taken:,} of {total:,} questions (limit).")
    for row in problems[:NAMED]:
        notes.append(f"Row {row['row']}{' was skipped' * row['skipped']}: {row['problem']}")
    if len(problems) > NAMED:
        notes.append(f"Table problems, in the JSON, has {len(problems) - NAMED:,} more.")
    return Outcome(
        metrics={
            "items": len(audit.kept),
            "skipped": sum(row["skipped"] for row in problems),
            "chance": np.mean([1 / len(entry.item.choices) for entry, _ in audit.kept]),
        }
        | {f"{row['measure']}_{row['score']}": row["value"] for row in main},
        tables={
            "options": _options(audit) if whole else [],
            "summary": summary,
            "blind": _blind(audit)[: None if whole else STREAMED],
            "problems": problems[: None if whole else STREAMED],
        },
        notes=notes,
        data=[questions.source],
    )
