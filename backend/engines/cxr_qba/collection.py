"""Many reports: their grades, each reader's agreement with the codes, and the claim check."""

import io
import json
import zipfile
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Outcome, Progress, Record, Steps, stage
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.stats import intervals, pairing
from backend.engines.cxr_qba import exporting, extraction, method, reports
from backend.engines.cxr_qba.extraction import Reading
from backend.engines.cxr_qba.reports import Coded
from backend.engines.cxr_qba.spec import NAMES, PAPER, Check, Collection, Extraction
from backend.engines.cxr_qba.vocabulary import CODED, named

Flags = NDArray[np.bool_]  # reports x coded findings


def mcc(found: Flags, truth: Flags) -> float:
    """Matthews' correlation: 1 for full agreement, and 0 for none, or if either never varies."""
    a, b, both = found.mean(), truth.mean(), (found & truth).mean()
    spread = a * b * (1 - a) * (1 - b)
    return float((both - a * b) / spread**0.5) if spread else 0.0


def _flags(sets: Sequence[set[str] | frozenset[str]]) -> Flags:
    return np.array([[name in own for name in CODED] for own in sets], bool).reshape(-1, len(CODED))


def found(readings: Sequence[Reading]) -> Flags:
    """Those that are named as present, even with doubt.

    The codes name no parents, so none is added.
    """
    return _flags(
        [
            {m.finding for _, own in reading for m in own if m.positive and m.finding}
            for reading in readings
        ]
    )


def keywords(coded: Sequence[Coded]) -> Flags:
    """The baseline: the same words, whatever is said of them."""
    return _flags(
        [
            {name for one in report.sentences if one.observes for name in named(one.text)}
            for report in coded
        ]
    )


def _scores(flags: dict[str, Flags], truth: Flags) -> tuple[dict[str, float], list[Record]]:
    """Each reader's MCC over all findings, and for each finding that some report has."""
    rows = [
        {"finding": name, "reports": truth[:, i].sum()}
        | {key: mcc(own[:, i], truth[:, i]) for key, own in flags.items()}
        for i, name in enumerate(CODED)
        if truth[:, i].any()
    ]
    return {key: mcc(own, truth) for key, own in flags.items()}, sorted(
        rows, key=lambda row: -row["reports"]
    )


def _drawn(coded: list[Coded], count: int, seed: int) -> list[Coded]:
    return [coded[i] for i in pairing.stream(seed, "reports").permutation(len(coded))[:count]]


def run(settings: Collection, upload: Upload | None) -> Steps[Outcome]:
    """The graphs are the rules'.

    Open-i's licence does not let them be passed on, so there they stay here.
    """
    if upload:
        (every, notes), source = (
            reports.uploaded(upload, settings),
            upload.source,
        )
    else:
        real, notes = settings.dataset == "open-i", []
        every, source = (reports.open_i(), reports.REAL) if real else (reports.ours(), reports.OURS)
    coded = _drawn(every, settings.limit, settings.seed)
    notes += [
        f"{len(coded):,} of {len(every):,} reports were read: At most (limit) says how many."
    ] * (len(coded) < len(every))
    texts, truth = [one.sentences for one in coded], _flags([one.findings for one in coded])
    readings = yield from stage(extraction.extract(texts, "rules", settings), 0, 0.1)
    flags, studies, grades = (
        {"rules": found(readings), "keywords": keywords(coded)},
        [],
        Counter[tuple[str, str]](),
    )
    for sentences, reading in zip(texts, readings, strict=True):
        yield Progress(message="Writing questions", fraction=0.1)
        study = exporting.study(sentences, method.assemble(reading), settings)
        grades.update(
            (pair["grade"], next(iter(pair["limited_by"]), "nothing"))
            for pair in study["questions"]
        )
        if source is not reports.REAL:
            studies.append(
                json.dumps(
                    study | {"questions": exporting.good(study["questions"], settings.lowest)}
                )
            )
    files = (
        [file_row("every graph and question", "studies.zip", _zipped(studies))] if studies else []
    )

    def outcome() -> Outcome:
        overall, rows = _scores(flags, truth) if truth.any() else ({}, [])
        counted = [
            {"grade": grade, "limited_by": why, "pairs": n}
            for (grade, why), n in sorted(grades.items())
        ]
        return Outcome(
            metrics={"reports": len(coded), "pairs": grades.total()} | overall,
            tables={"findings": rows, "grades": counted, "files": files},
            notes=notes,
            data=[source],
        )

    if settings.readers == "both" and truth.any():
        yield Progress(message="Prompting the model", fraction=0.1, partial=outcome())
        flags["model"] = found(
            (yield from stage(extraction.extract(texts, "model", settings), 0.1, 1))
        )
    return outcome()


def _zipped(studies: Sequence[str]) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(
            zipfile.ZipInfo("studies.jsonl"), "\n".join(studies) + "\n", zipfile.ZIP_DEFLATED
        )
    return file.getvalue()


def claim(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """The intervals come from resampling the reports."""
    every, source = (
        (reports.open_i(), reports.REAL)
        if settings.size == "full"
        else (reports.ours(), reports.OURS)
    )
    coded = _drawn(every, settings.items or len(every), settings.seed)
    readings = yield from extraction.extract(
        [one.sentences for one in coded], "rules", Extraction()
    )
    flags, truth = (
        {"rules": found(readings), "keywords": keywords(coded)},
        _flags([one.findings for one in coded]),
    )

    def estimate(weights: dict[str, int]) -> intervals.Estimate:
        def of(rows: NDArray[np.intp]) -> float:
            return sum(
                weight * mcc(flags[key][rows], truth[rows]) for key, weight in weights.items()
            )

        return intervals.bootstrap(of, len(coded), settings.seed)

    effect, (overall, rows) = estimate({"rules": 1, "keywords": -1}), _scores(flags, truth)
    roles = {"rules": "paper", "keywords": "baseline"}
    return Outcome(
        metrics={"effect": effect.value} | overall,
        tables={
            "methods": [
                intervals.method_row(NAMES[k], role, estimate({k: 1})) for k, role in roles.items()
            ],
            "findings": rows,
        },
        claim=intervals.judge(PAPER.claim.statement, effect),
        data=[source],
    )
