"""From a text to a verdict: its passages are scored, screened and held against a threshold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import number
from backend.core.contract.results import Steps, stage
from backend.engines.mgt import prose, tokens
from backend.engines.mgt.calibration import RAW, DetectorParameters, FittedDetector
from backend.engines.mgt.method import TokenStats
from backend.engines.mgt.outputs import MgtVerdict, VerdictWord
from backend.engines.mgt.passages import PassageScorer, passage_ranges
from backend.engines.mgt.settings import COPYING, COPYING_TOKENS, MIN_TOKENS, MgtVerdictSettings

PASSAGES_PER_BATCH = 128
_VERDICTS: dict[bool | None, VerdictWord] = {
    None: "cannot tell",
    True: "flagged",
    False: "not flagged",
}


def fewest_tokens(detector: str) -> int:
    """Give the length of the shortest text that a detector scores."""
    return COPYING_TOKENS if detector in COPYING else MIN_TOKENS


def check_max_tokens(max_tokens: int, detector: str) -> None:
    """Refuse a truncation that would leave every text too short."""
    if 0 < max_tokens < (fewest := fewest_tokens(detector)):
        raise InputError(f"Cut after (max_tokens) must be 0, or {fewest} or more.")


@dataclass
class ScoredText:
    """A normalised text and its passages, of which a text that is too short has none.

    Each passage has its range of tokens, its token statistics, and any reason not to judge it.
    """

    text: str
    token_count: int
    truncated: bool
    passages: list[range] = field(default_factory=list)
    stats: list[TokenStats] = field(default_factory=list)
    passage_reasons: list[str] = field(default_factory=list)

    @cached_property
    def reason_to_abstain(self) -> str:
        """Why the text gets no verdict, or "". Half of its passages must be usable."""
        if not self.passages:
            return prose.SHORT
        reasons = Counter(reason for reason in self.passage_reasons if reason)
        return reasons.most_common(1)[0][0] if reasons.total() > len(self.passages) / 2 else ""

    @cached_property
    def counted_passages(self) -> list[int]:
        """The passages behind the text's score: the usable ones, or all if it gets no verdict."""
        reasons = enumerate(self.passage_reasons)
        return [i for i, reason in reasons if self.reason_to_abstain or not reason]

    def mean_score(self, passage_scores: NDArray[np.float64]) -> float:
        """Average the counted passages' scores.

        The mean varies less than one passage does, so a passage's threshold flags it more rarely.
        """
        return float(passage_scores[self.counted_passages].mean())

    def verdict(self, fitted: FittedDetector, settings: MgtVerdictSettings) -> MgtVerdict:
        """Hold the text's calibrated score against the threshold for its passages' length."""
        score = raw_score = threshold = flagged = None
        if self.passages:
            variant, batches = str(settings.iterations), PassageBatches([self])
            score = batches.text_scores(fitted, variant).item()
            raw_score = batches.text_scores(fitted, RAW).item()
            threshold = fitted.threshold(variant, len(self.passages[0]), settings.fpr)
            flagged = None if self.reason_to_abstain else score > threshold
        return {
            "score": score,
            "raw_score": raw_score,
            "flagged": flagged,
            "threshold": threshold,
            "verdict": _VERDICTS[flagged],
            "reason": self.reason_to_abstain,
            "tokens": self.token_count,
        }


class PassageBatches:
    """The passages of many texts, stacked once so that many variants can score them."""

    def __init__(self, texts: Sequence[ScoredText]) -> None:
        self._texts = texts
        stats = [passage for text in texts for passage in text.stats]
        starts = range(0, len(stats), PASSAGES_PER_BATCH)
        self._batches = [tokens.stack(stats[i : i + PASSAGES_PER_BATCH]) for i in starts]

    def passage_scores(
        self, detector: DetectorParameters, variant: str, position_weighted: bool = True
    ) -> NDArray[np.float64]:
        """Score each passage."""
        scores = [detector.score(batch, variant, position_weighted) for batch in self._batches]
        return np.concatenate(scores)

    def text_scores(
        self, detector: DetectorParameters, variant: str, position_weighted: bool = True
    ) -> NDArray[np.float64]:
        """Score each text, by the mean of its passages."""
        ends = np.cumsum([len(text.stats) for text in self._texts])
        by_text = np.split(self.passage_scores(detector, variant, position_weighted), ends[:-1])
        return np.array(
            [text.mean_score(scores) for text, scores in zip(self._texts, by_text, strict=True)]
        )


def score_text(
    scorer: PassageScorer, text: str, max_tokens: int = 0, public: bool = False
) -> Steps[ScoredText]:
    """Run the models over a whole text, or over its first `max_tokens`.

    The statistics of a `public` text may be cached on disk.
    """
    text = prose.normalise(text)
    all_ids = scorer.language_model.encode(text)
    ids = all_ids[: max_tokens or None]
    scored = ScoredText(text, token_count=len(ids), truncated=len(ids) < len(all_ids))
    if len(ids) >= fewest_tokens(scorer.detector):
        scored.passages = passage_ranges(len(ids), scorer.detector)
    total = len(scored.passages)
    for i, passage in enumerate(scored.passages):
        passage_ids = ids[passage.start : passage.stop]
        label = f"Reading passage {number(i + 1)} of {number(total)}" if total > 1 else ""
        scoring = scorer.token_stats(passage_ids, public)
        stats = yield from stage(scoring, i / total, (i + 1) / total, label)
        scored.stats.append(stats)
        passage_text = scorer.language_model.tokenizer.decode(passage_ids)
        scored.passage_reasons.append(prose.reason_to_abstain(passage_text))
    return scored
