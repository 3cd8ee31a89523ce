"""`mgt.claim`: compare GPT-2's likelihood, raw and calibrated, on texts that the fit never saw."""

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.models import hub
from backend.core.stats import intervals
from backend.engines.mgt import calibration, corpus, judging
from backend.engines.mgt.calibration import RAW
from backend.engines.mgt.corpus import ScoredCorpus
from backend.engines.mgt.outputs import ClaimOutcome
from backend.engines.mgt.passages import PassageScorer
from backend.engines.mgt.settings import DETECTRL, DIRECT, PASSAGE, QUICK_TEXTS, MgtClaimSettings
from backend.engines.mgt.spec import PAPER

TESTED = "likelihood"
CALIBRATED, POSITION_WEIGHT_ONLY = "10", "0"  # variants, by their mean-field iterations


def run(settings: MgtClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Test the claim, and report beside it the other detectors that the same pass serves."""
    full = settings.size == "full"
    if full:
        texts = corpus.public([DETECTRL], "test")
        data = [corpus.SOURCES["detectrl"]]
    else:
        texts = [text for text in corpus.builtin() if text.variant == corpus.ORIGINAL]
        data = corpus.BUILTIN
    wanted = max(settings.count(quick=QUICK_TEXTS, full=len(texts)), 2)
    notes = [f"There are only {len(texts)} texts to use."] if wanted > len(texts) else []
    texts = corpus.shuffled(texts, settings.seed)[:wanted]
    scorer = yield from PassageScorer.load(hub.GPT2.name, TESTED, settings.seed)
    report_interval = len(texts) // 4 + 8
    scored: ScoredCorpus = []
    for i, text in enumerate(texts):
        scoring = judging.score_text(scorer, text.text, PASSAGE, public=full)
        scored_text = yield from stage(scoring, i / len(texts), (i + 1) / len(texts))
        if scored_text.passages:
            scored.append((text, scored_text))
        if i % report_interval == 1 and corpus.has_both_authors(scored):
            partial = _compare(scored, [TESTED], settings.seed, data, notes)
            yield Progress(message="Comparing", fraction=(i + 1) / len(texts), partial=partial)
    return _compare(scored, list(DIRECT), settings.seed, data, notes)


def _compare(
    scored: ScoredCorpus, detectors: list[str], seed: int, data: list[Source], notes: list[str]
) -> ClaimOutcome:
    machine = np.array([text.machine for text, _ in scored])
    groups = np.array([text.group for text, _ in scored])
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    batches = judging.PassageBatches([scored_text for _, scored_text in scored])
    shipped = calibration.shipped(hub.GPT2.name)

    def auroc(detector: str, variant: str, minus_raw: bool = False) -> intervals.Estimate:
        """Estimate a variant's AUROC, or its gain over raw, by resampling groups of texts."""
        fitted = shipped.pick(detector)
        scores = batches.text_scores(fitted, variant)
        raw_scores = batches.text_scores(fitted, RAW)

        def statistic(drawn: NDArray[np.intp]) -> float:
            rows = np.concatenate([members[group] for group in drawn])
            value = intervals.auroc(scores[rows], machine[rows])
            return value - intervals.auroc(raw_scores[rows], machine[rows]) if minus_raw else value

        return intervals.bootstrap(statistic, len(members), seed)

    calibrated = auroc(TESTED, CALIBRATED)
    raw = auroc(TESTED, RAW)
    weighted = auroc(TESTED, POSITION_WEIGHT_ONLY)
    gains = {detector: auroc(detector, CALIBRATED, minus_raw=True) for detector in detectors}
    return Outcome(
        metrics={
            "auroc": calibrated.value,
            "raw_auroc": raw.value,
            "position_weight_auroc": weighted.value,
            "texts": len(scored),
        },
        tables={
            "methods": [
                intervals.method_row("Calibrated", "paper", calibrated),
                intervals.method_row("Raw mean", "baseline", raw),
                intervals.method_row("Position weight only", "reference", weighted),
            ],
            "gains": [
                intervals.method_row(DIRECT[name], "paper", gain) for name, gain in gains.items()
            ],
        },
        claim=intervals.judge(PAPER.claim.statement, gains[TESTED]),
        notes=notes,
        data=data,
    )
