"""Detection with a real scorer."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from backend.core import config, language, reading, stats
from backend.core.errors import InputError, quote
from backend.core.memo import Memo
from backend.core.results import Outcome, Progress, Record, Source, Steps, records, stage
from backend.core.settings import Upload
from backend.engines.mgt import corpus, detectors
from backend.engines.mgt.detectors import MIN_TOKENS
from backend.engines.mgt.spec import PAPER, SCORER, Check, Detect

_COLUMNS = ("text", "texts", "essay", "content", "body", "answer")
_scored: Memo[language.TokenScores] = Memo(32)  # so that the sliders need no new forward pass


def _texts(settings: Detect, upload: Upload | None) -> tuple[list[str], list[str], Source]:
    if upload is None:
        ours = Source(name="Paperplay's example text", kind="model-written")
        typed = "text" in PAPER.typed(dict(settings))
        return [settings.text], [], Source(name="Your text", kind="user") if typed else ours
    if reading.is_table(upload):
        table = reading.read_table(upload, settings, alone=(settings.column, *_COLUMNS))
        column = table.find(settings.column, _COLUMNS)
        if column is None and len(table.columns) > 1:
            raise InputError(f"Set Text column (column) to one of {table.listing()}.")
        column = column or next(iter(table.columns))
        texts = ["" if cell is None else str(cell) for cell in table.columns[column]]
        notes = [*table.notes, f"The texts are in column {quote(column)}."]
    else:
        text, notes = reading.decode(upload, settings.encoding)
        texts = [text]
    config.UPLOADED_TEXT.check(sum(map(len, texts)), f"The file {quote(upload.name)}")
    return texts, notes, Source(name=upload.name, kind="user")


def detect(settings: Detect, upload: Upload | None) -> Steps[Outcome]:
    """Score each text, and give one of them token by token."""
    texts, notes, source = _texts(settings, upload)
    if settings.item >= len(texts):
        raise InputError(f"Text to show (item) must be below {len(texts)}, the number of texts.")
    if 0 < settings.max_tokens < MIN_TOKENS:
        raise InputError(f"Cut after (max_tokens) must be 0, or {MIN_TOKENS} or more.")
    scorer = yield from language.load(SCORER.name)
    calibration = detectors.calibration(settings.detector)
    rows: list[Record] = []
    tokens: list[Record] = []
    cut = 0
    for item, text in enumerate(map(detectors.tidy, texts)):
        whole = scorer.encode(text)
        ids = whole[: settings.max_tokens or None]
        cut += len(ids) < len(whole)
        rows.append({"item": item, "score": None, "raw_score": None, "tokens": len(ids)})
        if len(ids) < MIN_TOKENS:
            continue
        scoring = language.token_scores(scorer, ids)
        found = _scored.get(tuple(ids)) or _scored.put(
            tuple(ids), (yield from stage(scoring, item / len(texts), (item + 1) / len(texts)))
        )
        scores = detectors.detector_scores(found, settings.detector)
        rows[-1]["score"] = calibration.score(scores, settings.iterations)
        rows[-1]["raw_score"] = calibration.raw_score(scores)
        if item == settings.item:
            tokens = _tokens(scorer.pieces(text)[: len(ids)], scores, settings)
    short = [row["item"] for row in rows if row["score"] is None]
    if len(short) == len(rows):
        most = max(row["tokens"] for row in rows)
        raise InputError(
            f"Too short to judge: {most} tokens (word pieces), and calibration needs {MIN_TOKENS}. "
            "Give about 40 words or more."
        )
    if short:
        listed = ", ".join(map(str, short[:10])) + (", …" if len(short) > 10 else "")
        notes.append(
            f"Texts under {MIN_TOKENS} tokens got no score ({len(short):,}): item {listed}."
        )
    if cut:
        notes.append(f"Texts cut to {settings.max_tokens:,} tokens, as asked: {cut:,}.")
    shown = rows[settings.item]
    return Outcome(
        metrics={name: shown[name] for name in ("score", "raw_score", "tokens")}
        | {
            "neutral_raw": _neutral(settings.detector, 0),
            "neutral_calibrated": _neutral(settings.detector, settings.iterations),
        },
        tables={"texts": rows, "tokens": tokens, "reference": _reference(settings)},
        notes=notes,
        data=[source],
    )


def _tokens(pieces: list[str], scores: Tensor, settings: Detect) -> list[Record]:
    """The first token has no context, and so no score."""
    p, q, beta = detectors.calibration(settings.detector).tokens(scores, settings.iterations)
    columns = {"detector_score": scores, "raw": p, "calibrated": q, "weight": beta}
    padded = {name: [None, *values.tolist()] for name, values in columns.items()}
    return records(position=list(range(len(pieces))), token=pieces, **padded)


def _neutral(detector: str, rounds: int) -> float:
    """The token value halfway between the median human text's and the median machine text's."""
    return float(np.mean([np.median(v) for v in detectors.reference(detector, rounds).values()]))


def _reference(settings: Detect) -> list[Record]:
    return [
        {"score": kind, "author": author, "percentile": 5 * i, "value": value}
        for kind, rounds in (("raw_score", None), ("score", settings.iterations))
        for author, values in detectors.reference(settings.detector, rounds).items()
        for i, value in enumerate(values, 1)
    ]


def claim(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """Score labelled texts that the fit never saw, raw and calibrated."""
    scorer = yield from language.load(SCORER.name)
    if settings.size == "full":
        texts, sources = corpus.detectrl(scorer, "test", settings.groups), [corpus.DETECTRL_SOURCE]
        start = 0.0
    else:
        start, sources = 0.5, corpus.MANUAL_SOURCES
        texts = yield from stage(corpus.manual(scorer, settings.groups, settings.seed), 0, start)
    calibration = detectors.calibration("likelihood")
    rows = []
    marks = np.linspace(start, 1, len(texts) + 1).tolist()
    for i, text in enumerate(texts):
        found = yield from stage(language.token_scores(scorer, text.ids), marks[i], marks[i + 1])
        s = detectors.detector_scores(found, "likelihood")
        rows.append([calibration.score(s), calibration.raw_score(s), calibration.score(s, 0)])
        if (i + 1) % (len(texts) // 4 + 8) == 0 and len({t.machine for t in texts[: i + 1]}) == 2:
            partial = _compare(np.array(rows), texts[: i + 1], sources, settings.seed)
            yield Progress(message="Scoring tokens", fraction=marks[i + 1], partial=partial)
    if len({text.machine for text in texts}) < 2:
        raise InputError("So few prompts do not give both kinds of text; raise Items (items).")
    return _compare(np.array(rows), texts, sources, settings.seed)


def _compare(
    scores: NDArray[np.float64], texts: list[corpus.Labelled], sources: list[Source], seed: int
) -> Outcome:
    machine, owner = np.array([t.machine for t in texts]), np.array([t.group for t in texts])
    members = [np.flatnonzero(owner == group) for group in np.unique(owner)]

    def interval(weights: list[int]) -> stats.Estimate:
        """A signed sum of the three columns' AUROCs, over resampled prompts."""

        def statistic(groups: NDArray[np.intp]) -> float:
            rows = np.concatenate([members[group] for group in groups])
            used = [(i, weight) for i, weight in enumerate(weights) if weight]
            return sum(weight * stats.auroc(scores[rows, i], machine[rows]) for i, weight in used)

        return stats.bootstrap(statistic, len(members), seed)

    calibrated, raw, weighted = interval([1, 0, 0]), interval([0, 1, 0]), interval([0, 0, 1])
    return Outcome(
        metrics={
            "auroc": calibrated.value,
            "raw_auroc": raw.value,
            "position_weight_auroc": weighted.value,
            "texts": len(texts),
        },
        tables={
            "methods": [
                stats.method_row("Calibrated", "paper", calibrated),
                stats.method_row("Raw mean", "baseline", raw),
                stats.method_row("Position weight only", "reference", weighted),
            ]
        },
        claim=stats.judge(PAPER.claim.statement, interval([1, -1, 0])),
        data=sources,
    )
