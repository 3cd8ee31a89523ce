"""Judges a text, or each text of a table, and gives one of them token by token."""

from collections import defaultdict

import numpy as np

from backend.core.contract.errors import InputError, listing
from backend.core.contract.results import Outcome, Record, Source, Steps, records, stage
from backend.core.contract.settings import Upload
from backend.core.stats import intervals
from backend.engines.mgt import calibration, corpus, judging, manual, method, tokens
from backend.engines.mgt.calibration import RAW, Fitted
from backend.engines.mgt.judging import Examined
from backend.engines.mgt.passages import Reader
from backend.engines.mgt.settings import RATES, Detect
from backend.engines.mgt.spec import PAPER

AUTHORS = ("human", "machine")


def source(text: str) -> Source:
    """Where the text in the box came from."""
    if text in manual.passages():
        return manual.SOURCE
    if PAPER.typed({"text": text}):
        return Source.typed()
    return Source(name="Paperplay's example text", kind="model-written")


def run(settings: Detect, upload: Upload | None) -> Steps[Outcome]:
    """Only the shown text's readings are held on to."""
    texts, notes = corpus.unlabelled(settings, upload) if upload else ([settings.text], [])
    if settings.item >= len(texts):
        raise InputError(f"Text to show (item) must be below {len(texts)}, the number of texts.")
    if not any(map(str.strip, texts)):
        raise InputError("There is no text to score.")
    judging.check_cut(settings.max_tokens, settings.detector)
    chosen = calibration.chosen(settings)
    fitted = chosen.pick(settings.detector)
    reader = yield from Reader.open(settings.scorer, settings.detector, settings.seed)
    rows, cut = [], 0
    for item, text in enumerate(texts):
        label = f"Reading text {item + 1:,} of {len(texts):,}" if texts[1:] else ""
        examining = judging.examine(reader, text, settings.max_tokens)
        found = yield from stage(examining, item / len(texts), (item + 1) / len(texts), label)
        rows.append({"item": item} | found.verdict(fitted, settings) | {"start": found.text[:60]})
        cut += found.cut
        if item == settings.item:
            shown = found
    if cut:
        notes.append(f"Texts cut to {settings.max_tokens:,} tokens, as asked: {cut:,}.")
    notes += _untold(rows) + _passage_notes(shown)
    if settings.calibration:
        notes.append(f"Judged with your calibration: {chosen.about[:200]}")
    if settings.detector == "binoculars" and reader.helper is None:
        notes.append("This scorer has no untuned sibling, so it is its own observer.")
    metrics = {name: rows[settings.item][name] for name in ("score", "raw_score", "tokens")}
    metrics["fewest_tokens"] = judging.fewest_tokens(settings.detector)
    places, norms = _norms(shown, rows[settings.item], fitted, settings)
    return Outcome(
        metrics=metrics | places,
        tables={
            "texts": rows,
            "tokens": _tokens(shown, reader.scorer.pieces(shown.text), fitted, settings),
            "passages": _passages(shown, fitted, settings),
            **norms,
            "error_rates": _error_rates(fitted, settings),
        },
        notes=notes,
        data=[upload.source if upload else source(settings.text)],
    )


def _untold(rows: list[Record]) -> list[str]:
    items = defaultdict(list)
    for row in rows if len(rows) > 1 else ():
        if row["reason"]:
            items[row["reason"]].append(row["item"])
    return [f"Cannot tell, {why} ({len(i):,}): item {listing(i)}." for why, i in items.items()]


def _passage_notes(shown: Examined) -> list[str]:
    if len(shown.windows) < 2:
        return []
    notes = [
        f"Read whole, in {len(shown.windows):,} overlapping passages of {len(shown.windows[0])} "
        "tokens. The text's score is their mean."
    ]
    left = [i for i, objection in enumerate(shown.objections, 1) if objection]
    if left and not shown.objection:
        notes.append(f"Left out of it, being no English prose: passage {listing(left)}.")
    return notes


def _passages(shown: Examined, fitted: Fitted, settings: Detect) -> list[Record]:
    if not shown.windows:
        return []
    rounds, together = str(settings.iterations), judging.Together([shown])
    scores = together.passages(fitted, rounds)
    limit = fitted.threshold(rounds, len(shown.windows[0]), settings.fpr)
    return records(
        passage=range(1, len(scores) + 1),
        start=[window.start for window in shown.windows],
        stop=[window.stop for window in shown.windows],
        score=scores,
        raw_score=together.passages(fitted, RAW),
        flagged=[None if o else s > limit for s, o in zip(scores, shown.objections, strict=True)],
        reason=shown.objections,
    )


def _tokens(shown: Examined, pieces: list[str], fitted: Fitted, settings: Detect) -> list[Record]:
    """Where passages overlap, the earlier speaks. The first token has no context, and no score."""
    layer, names = fitted.layer(str(settings.iterations)), ("detector_score", "raw", "calibrated")
    values = np.full((4, shown.count), np.nan)
    for window, reading in reversed(list(zip(shown.windows, shown.readings, strict=True))):
        s = method.DETECTORS[settings.detector].tokens(tokens.stack([reading]))[0]
        found = (s, layer.scale(s), layer.beliefs(s), layer.weights(s))
        values[:, window.start + 1 : window.stop] = np.stack(found)
    columns = dict(zip((*names, "weight"), values, strict=True))
    return records(position=range(shown.count), token=pieces[: shown.count], **columns)


def _norms(
    shown: Examined, row: Record, fitted: Fitted, settings: Detect
) -> tuple[Record, dict[str, list[Record]]]:
    """The text's place among reference texts of its length, and their distributions."""
    length = len(shown.windows[0]) if shown.windows else max(shown.count, 1)
    metrics: Record = {}
    histograms, percentiles = [], []
    for prefix, variant in (("raw_", RAW), ("", str(settings.iterations))):
        norm, name = fitted.nearest(variant, length), f"{prefix}score"
        metrics[f"{prefix}threshold"] = fitted.threshold(variant, length, settings.fpr)
        for author in AUTHORS:
            about, shares, edges = (
                {"score": name, "author": author},
                norm.shares(author),
                norm.edges,
            )
            place = None if row[name] is None else np.interp(row[name], edges, shares)
            metrics[f"{prefix}{author}_below"] = place
            bins = records(low=edges[:-1], high=edges[1:], share=np.diff(shares))
            histograms += [about | each for each in bins]
            percentiles += [
                about | {"percentile": level, "value": np.interp(level / 100, shares, edges)}
                for level in range(5, 100, 5)
            ]
    metrics["reference_tokens"] = norm.tokens
    metrics["neutral_raw"] = fitted.neutral[0]
    metrics["neutral_calibrated"] = fitted.neutral[settings.iterations]
    metrics["direction"] = fitted.full.sign
    return metrics, {"histograms": histograms, "reference": percentiles}


def _error_rates(fitted: Fitted, settings: Detect) -> list[Record]:
    """What these very settings did to texts that the fit never saw."""
    rows = []
    for audit in fitted.audits:
        count = audit.flagged[str(settings.iterations)][list(RATES).index(settings.fpr)]
        share = intervals.wilson(count, audit.n)
        rows.append(
            {"texts": audit.name, "machine": audit.machine, "flagged": count, "n": audit.n}
            | {"share": share.value, "low": share.low, "high": share.high}
        )
    return rows
