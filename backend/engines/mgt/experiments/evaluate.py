"""`mgt.evaluate`: test a detector on labelled texts, and perhaps fit a calibration to half."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import number
from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.stats import intervals
from backend.engines.mgt import calibration, corpus, fitting, judging, measures, tokens
from backend.engines.mgt.calibration import RAW, CalibrationFile
from backend.engines.mgt.corpus import ORIGINAL, LabelledText, ScoredCorpus
from backend.engines.mgt.detectors import DETECTORS
from backend.engines.mgt.outputs import (
    EvaluateOutcome,
    MgtAblationRow,
    MgtDetectorRow,
    MgtEvaluateMetrics,
    MgtEvaluateTables,
    MgtLabelledRow,
    MgtSliceRow,
)
from backend.engines.mgt.passages import PassageScorer
from backend.engines.mgt.settings import COPYING, DIRECT, MgtEvaluateSettings
from backend.engines.mgt.settings import DETECTORS as DETECTOR_NAMES


@dataclass
class _EvaluationRun:
    """The state of a run while its texts are scored. A `public` set's texts are not listed."""

    settings: MgtEvaluateSettings
    scorer: PassageScorer
    notes: list[str]
    data: list[Source]
    total: int
    public: bool
    done: int = 0
    truncated: int = 0
    abstentions: Counter[str] = field(default_factory=Counter)

    def score(self, text: LabelledText) -> Steps[ScoredCorpus]:
        """Score one text, and return it in a list, which is empty if it gets no verdict."""
        scoring = judging.score_text(self.scorer, text.text, self.settings.max_tokens, self.public)
        label = f"Reading text {number(self.done + 1)} of {number(self.total)}"
        share = 1 / self.total
        scored = yield from stage(scoring, self.done * share, (self.done + 1) * share, label)
        self.done += 1
        self.truncated += scored.truncated
        if scored.reason_to_abstain:
            self.abstentions[scored.reason_to_abstain] += 1
            return []
        return [(text, scored)]

    @property
    def detectors(self) -> list[str]:
        """The detectors that can be computed from this run's token statistics."""
        return [self.scorer.detector] if self.scorer.detector in COPYING else list(DIRECT)


def run(settings: MgtEvaluateSettings, upload: Upload | None) -> Steps[EvaluateOutcome]:
    """Score the texts, with the shipped calibration, the user's, or one that is fitted first."""
    judging.check_max_tokens(settings.max_tokens, settings.detector)
    if upload:
        texts, notes = corpus.read_labelled(settings, upload)
        data = [upload.source]
    else:
        texts, data = corpus.held_out_set(settings.dataset)
        notes = []
    limit = settings.limit or (None if upload else settings.default_sample)
    if limit and limit < len(texts):
        notes.append(f"A sample of {number(limit)} of the {number(len(texts))} texts.")
    texts = corpus.shuffled(texts, settings.seed)[:limit]
    if not texts:
        raise InputError("No row is labelled human or machine. " + notes[-1])
    if settings.fit:
        fit_texts, test_texts = _split_for_fit(texts, settings)
        calibration_file = None
    else:
        fit_texts, test_texts = [], texts
        calibration_file = calibration.for_settings(settings)
        calibration_file.pick(settings.detector)  # refuses a missing detector before any work

    scorer = yield from PassageScorer.load(settings.scorer, settings.pass_detector, settings.seed)
    public = upload is None and settings.dataset != "builtin"
    state = _EvaluationRun(settings, scorer, notes, data, len(fit_texts) + len(test_texts), public)
    if calibration_file is None:
        calibration_file = yield from _fit(state, fit_texts)
    scored: ScoredCorpus = []
    next_report = 0.0
    for text in test_texts:
        scored += yield from state.score(text)
        if len(scored) > 1 and (began := time.monotonic()) >= next_report:
            partial = _measure(state, scored, calibration_file)
            # Reports grow rarer as they grow slower, so that they stay a small part of the work.
            next_report = time.monotonic() + max(2, 20 * (time.monotonic() - began))
            yield Progress(message="Measuring", fraction=state.done / state.total, partial=partial)
    if not scored:
        raise InputError(f"No text can be judged: {_list_counts(state.abstentions)}.")
    return _measure(state, scored, calibration_file)


def _list_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{number(count)} {reason}" for reason, count in counts.most_common())


def _split_for_fit(
    texts: Sequence[LabelledText], settings: MgtEvaluateSettings
) -> tuple[list[LabelledText], list[LabelledText]]:
    """Give the texts to fit to, perhaps of one generator only, and the texts to test on."""
    fit_texts, test_texts = corpus.split_in_half(texts, settings.seed)
    if wanted := settings.fit_generator.strip():
        generators = sorted({text.generator for text in texts if text.machine and text.generator})
        if wanted not in generators:
            listed = ", ".join(map(quote, generators[:12])) or "none named"
            raise InputError(f"There is no generator {quote(wanted)}. There are: {listed}.")
        fit_texts = [text for text in fit_texts if not text.machine or text.generator == wanted]
    _check_enough_to_fit(fit_texts)
    return fit_texts, test_texts


def _check_enough_to_fit(texts: Sequence[LabelledText]) -> None:
    machine = sum(text.machine for text in texts)
    if min(machine, len(texts) - machine) < fitting.FEWEST:
        raise InputError(
            f"A fit needs {fitting.FEWEST} human and {fitting.FEWEST} machine texts that can be "
            f"judged in its half of the groups, and has {len(texts) - machine} and {machine}. "
            "Give more texts, or raise Texts to use (limit)."
        )


def _fit(state: _EvaluationRun, texts: Sequence[LabelledText]) -> Steps[CalibrationFile]:
    """Score the texts, and fit every detector, with half of them to train and half to validate."""
    scored: ScoredCorpus = []
    for text in texts:
        scored += yield from state.score(text)
    usable = [text for text, _ in scored]
    _check_enough_to_fit(usable)
    train_texts = set(corpus.split_in_half(usable, state.settings.seed)[0])
    train = [(text, scores) for text, scores in scored if text in train_texts]
    validation = [(text, scores) for text, scores in scored if text not in train_texts]
    fitted = []
    for detector in state.detectors:
        yield Progress(
            message=f"Fitting {DETECTOR_NAMES[detector]}", fraction=state.done / state.total
        )
        fitted.append(fitting.fit(detector, train, validation, state.settings.seed))
    humans = fitted[0].humans
    about = f"fitted to {number(humans)} human and {number(len(scored) - humans)} machine texts."
    state.notes.append(f"The calibration was {about} The figures are from the other half.")
    if humans * state.settings.fpr < 1:
        state.notes.append("With so few human texts, the threshold assumes a bell curve.")
    return CalibrationFile(
        calibration_format=1, scorer=state.settings.scorer, about=about, detectors=fitted
    )


def _measure(
    state: _EvaluationRun, scored: ScoredCorpus, calibration_file: CalibrationFile
) -> EvaluateOutcome:
    """Compute every metric and table from the texts that have been scored so far."""
    settings = state.settings
    texts = [text for text, _ in scored]
    scored_texts = [scored_text for _, scored_text in scored]
    machine = np.array([text.machine for text in texts])
    # The headline figures leave out altered machine texts, unless there are no others.
    headline = ~machine | np.array([text.variant == ORIGINAL for text in texts])
    if not headline[machine].any():
        headline[:] = True

    fitted, variant = calibration_file.pick(settings.detector), str(settings.iterations)
    batches = judging.PassageBatches(scored_texts)
    raw_scores = batches.text_scores(fitted, RAW)
    scores = batches.text_scores(fitted, variant)
    lengths = [len(text.passages[0]) for text in scored_texts]
    flagged = scores > [fitted.threshold(variant, length, settings.fpr) for length in lengths]

    def share_flagged(rows: measures.Mask) -> float | None:
        return float(flagged[rows].mean()) if rows.any() else None

    def metrics_on(rows: measures.Mask) -> MgtEvaluateMetrics:
        return {
            **measures.separation(raw_scores[rows], scores[rows], machine[rows]),
            "humans_flagged": share_flagged(rows & ~machine),
            "machines_flagged": share_flagged(rows & machine),
        }

    metrics = metrics_on(headline)
    slices: list[MgtSliceRow] = [{"kind": "all", "name": "all", **metrics}]
    for kind, name, rows in measures.slices(texts, headline):
        slices.append({"kind": kind, "name": name, **metrics_on(rows)})

    detectors: list[MgtDetectorRow] = []
    for other in calibration_file.detectors:
        if other.detector in state.detectors:
            separation = measures.separation(
                batches.text_scores(other, RAW)[headline],
                batches.text_scores(other, variant)[headline],
                machine[headline],
            )
            detectors.append({"detector": other.detector, **separation})

    ablations = {
        "Raw": raw_scores,
        "Without the position weight": batches.text_scores(
            fitted, variant, position_weighted=False
        ),
        "Without the field": batches.text_scores(fitted, "0"),
        "Calibrated": scores,
    }
    first_passages = tokens.stack([text.stats[0] for text in scored_texts])
    token_scores = DETECTORS[settings.detector].token_scores(first_passages).numpy()
    tables: MgtEvaluateTables = {
        "slices": slices,
        "roc": measures.roc(raw_scores[headline], scores[headline], machine[headline]),
        "detectors": detectors,
        "ablation": [
            MgtAblationRow(method=name, auroc=intervals.auroc(values[headline], machine[headline]))
            for name, values in ablations.items()
        ],
        "neighbours": measures.neighbour_similarity(token_scores[headline], machine[headline]),
        "instability": measures.initial_instability(token_scores[headline], machine[headline]),
    }
    if not state.public:
        text_rows = [
            MgtLabelledRow(
                item=text.item,
                machine=text.machine,
                score=float(scores[i]),
                raw_score=float(raw_scores[i]),
                flagged=bool(flagged[i]),
            )
            for i, text in enumerate(texts)
        ]
        tables["texts"] = sorted(text_rows, key=lambda row: row["item"])
    if settings.fit:
        tables["calibration"] = [{"file": calibration_file.to_json()}]
    return Outcome(metrics=metrics, tables=tables, notes=_notes(state), data=state.data)


def _notes(state: _EvaluationRun) -> list[str]:
    notes, settings = list(state.notes), state.settings
    if state.abstentions:
        notes.append(f"Left out, as they get no verdict: {_list_counts(state.abstentions)}.")
    if state.truncated:
        notes.append(
            f"Texts cut to {number(settings.max_tokens)} tokens, as asked: "
            f"{number(state.truncated)}."
        )
    if settings.calibration and not settings.fit:
        notes.append("Tested with your calibration. Texts that it was fitted to would flatter it.")
    return notes
