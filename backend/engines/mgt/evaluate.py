"""Tests a detector on labelled texts, with our calibration, the user's, or one fitted now."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from backend.core.contract.errors import InputError, quote
from backend.core.contract.results import Outcome, Progress, Record, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.stats import intervals
from backend.engines.mgt import calibration, corpus, fitting, judging, measures, method, tokens
from backend.engines.mgt.calibration import RAW, Calibration, Fitted
from backend.engines.mgt.corpus import ORIGINAL, Labelled, Scored
from backend.engines.mgt.passages import Reader
from backend.engines.mgt.settings import COPYING, DIRECT, SAMPLE, Evaluate


@dataclass
class _Run:
    """A run's texts, as they are read. A public set's are not listed one by one."""

    settings: Evaluate
    reader: Reader
    notes: list[str]
    data: list[Source]
    total: int
    public: bool
    done: int = 0
    cut: int = 0
    untold: Counter[str] = field(default_factory=Counter)

    def read(self, text: Labelled) -> Steps[Scored]:
        """The text, unless it would get no verdict."""
        steps = judging.examine(self.reader, text.text, self.settings.max_tokens, self.public)
        label, share = f"Reading text {self.done + 1:,} of {self.total:,}", 1 / self.total
        seen = yield from stage(steps, self.done * share, (self.done + 1) * share, label)
        self.done, self.cut = self.done + 1, self.cut + seen.cut
        self.untold.update(filter(None, [seen.objection]))
        return [] if seen.objection else [(text, seen)]

    @property
    def detectors(self) -> list[str]:
        """Those that the readings serve."""
        return [self.reader.detector] if self.reader.detector in COPYING else list(DIRECT)


def run(settings: Evaluate, upload: Upload | None) -> Steps[Outcome]:
    """Partial results come ever more seldom, so that measuring stays a small part of the work."""
    judging.check_cut(settings.max_tokens, settings.detector)
    if upload:
        texts, notes = corpus.labelled(settings, upload)
        data = [upload.source]
    else:
        (texts, data), notes = corpus.named(settings.dataset), []
    limit = settings.limit or (None if upload else SAMPLE * (1 + settings.fit))
    if limit and limit < len(texts):
        notes.append(f"A sample of {limit:,} of the {len(texts):,} texts.")
    texts = corpus.shuffled(texts, settings.seed)[:limit]
    if not texts:
        raise InputError("No row is labelled human or machine. " + notes[-1])
    fitted_to, tested = _split(texts, settings) if settings.fit else ([], texts)
    chosen = None if settings.fit else calibration.chosen(settings)
    if chosen:
        chosen.pick(settings.detector)
    reader = yield from Reader.open(settings.scorer, settings.reading, settings.seed)
    public = upload is None and settings.dataset != "builtin"
    state = _Run(settings, reader, notes, data, len(fitted_to) + len(tested), public)
    chosen = chosen or (yield from _fit(state, fitted_to))
    scored: Scored = []
    due = 0.0
    for text in tested:
        scored += yield from state.read(text)
        if len(scored) > 1 and (began := time.monotonic()) >= due:
            partial = _measure(state, scored, chosen)
            due = time.monotonic() + max(2, 20 * (time.monotonic() - began))
            yield Progress(message="Measuring", fraction=state.done / state.total, partial=partial)
    if not scored:
        raise InputError(f"No text can be judged: {_tally(state.untold)}.")
    return _measure(state, scored, chosen)


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.most_common())


def _split(texts: Sequence[Labelled], settings: Evaluate) -> tuple[list[Labelled], list[Labelled]]:
    fitted_to, tested = corpus.halves(texts, settings.seed)
    if wanted := settings.fit_generator.strip():
        known = sorted({text.generator for text in texts if text.machine and text.generator})
        if wanted not in known:
            there = ", ".join(map(quote, known[:12])) or "none named"
            raise InputError(f"There is no generator {quote(wanted)}. There are: {there}.")
        fitted_to = [text for text in fitted_to if not text.machine or text.generator == wanted]
    _enough(fitted_to)
    return fitted_to, tested


def _enough(texts: Sequence[Labelled]) -> None:
    machine = sum(text.machine for text in texts)
    if min(machine, len(texts) - machine) < fitting.FEWEST:
        raise InputError(
            f"A fit needs {fitting.FEWEST} human and {fitting.FEWEST} machine texts that can be "
            f"judged in its half of the groups, and has {len(texts) - machine} and {machine}. "
            "Give more texts, or raise Texts to use (limit)."
        )


def _fit(state: _Run, texts: Sequence[Labelled]) -> Steps[Calibration]:
    scored: Scored = []
    for text in texts:
        scored += yield from state.read(text)
    _enough([text for text, _ in scored])
    first = set(corpus.halves([text for text, _ in scored], state.settings.seed)[0])
    train, validation = ([p for p in scored if (p[0] in first) == side] for side in (True, False))
    fitted = []
    for detector in state.detectors:
        yield Progress(message=f"Fitting {detector}", fraction=state.done / state.total)
        fitted.append(fitting.fit(detector, train, validation, state.settings.seed))
    humans = fitted[0].humans
    about = f"fitted to {humans:,} human and {len(scored) - humans:,} machine texts."
    state.notes.append(f"The calibration was {about} The figures are from the other half.")
    if humans * state.settings.fpr < 1:
        state.notes.append("With so few human texts, the threshold assumes a bell curve.")
    return Calibration(
        calibration_format=1, scorer=state.settings.scorer, about=about, detectors=fitted
    )


def _measure(state: _Run, scored: Scored, chosen: Calibration) -> Outcome:
    settings, texts = state.settings, [text for text, _ in scored]
    fitted, rounds = chosen.pick(settings.detector), str(settings.iterations)
    machine = np.array([text.machine for text in texts])
    plain = ~machine | np.array([text.variant == ORIGINAL for text in texts])
    plain |= not plain[machine].any()  # with no unaltered machine text, the altered ones count
    together = judging.Together([seen for _, seen in scored])

    def both(one: Fitted) -> dict[str, measures.Scores]:
        return {"raw_score": together.scores(one, RAW), "score": together.scores(one, rounds)}

    scores = both(fitted)
    limits = [fitted.threshold(rounds, len(seen.windows[0]), settings.fpr) for _, seen in scored]
    flagged = scores["score"] > limits

    def row(rows: measures.Mask) -> Record:
        shares = {
            f"{name}_flagged": flagged[rows & who].mean() if (rows & who).any() else None
            for name, who in (("humans", ~machine), ("machines", machine))
        }
        return measures.separation(scores, machine, rows) | shares

    ablation = {
        "Raw": scores["raw_score"],
        "Without the position weight": together.scores(fitted, rounds, fades=False),
        "Without the field": together.scores(fitted, "0"),
        "Calibrated": scores["score"],
    }
    first = tokens.stack([seen.readings[0] for _, seen in scored])
    token_scores = method.DETECTORS[settings.detector].tokens(first).numpy()
    tables = {
        "slices": [{"kind": "all", "name": "all"} | row(plain)]
        + [
            {"kind": k, "name": name} | row(rows) for k, name, rows in measures.slices(texts, plain)
        ],
        "roc": measures.roc(scores, machine, plain),
        "detectors": [
            {"detector": one.detector} | measures.separation(both(one), machine, plain)
            for one in chosen.detectors
            if one.detector in state.detectors
        ],
        "ablation": [
            {"method": name, "auroc": intervals.auroc(values[plain], machine[plain])}
            for name, values in ablation.items()
        ],
        **measures.observations(token_scores[plain], machine[plain]),
    }
    if not state.public:
        rows = zip(texts, scores["score"], scores["raw_score"], flagged, strict=True)
        tables["texts"] = [
            {"item": t.item, "machine": t.machine, "score": s, "raw_score": raw, "flagged": flag}
            for t, s, raw, flag in sorted(rows, key=lambda each: each[0].item)
        ]
    if settings.fit:
        tables["calibration"] = [{"file": chosen.to_json()}]
    return Outcome(metrics=row(plain), tables=tables, notes=_notes(state), data=state.data)


def _notes(state: _Run) -> list[str]:
    notes = list(state.notes)
    if state.untold:
        notes.append(f"Left out, as they get no verdict: {_tally(state.untold)}.")
    if state.cut:
        notes.append(f"Texts cut to {state.settings.max_tokens:,} tokens, as asked: {state.cut:,}.")
    if state.settings.calibration and not state.settings.fit:
        notes.append("Tested with your calibration. Texts that it was fitted to would flatter it.")
    return notes
