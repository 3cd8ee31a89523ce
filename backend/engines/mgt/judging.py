"""From a text to a verdict: its passages read, screened, scored and held against a threshold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.errors import InputError
from backend.core.contract.results import Record, Steps, stage
from backend.engines.mgt import passages, prose, tokens
from backend.engines.mgt.calibration import RAW, Fitted, Scoring
from backend.engines.mgt.method import Reading
from backend.engines.mgt.passages import Reader
from backend.engines.mgt.settings import COPYING, COPYING_TOKENS, MIN_TOKENS, Judged

AT_ONCE = 128  # passages


def fewest_tokens(detector: str) -> int:
    """The shortest text that a detector scores."""
    return COPYING_TOKENS if detector in COPYING else MIN_TOKENS


def check_cut(max_tokens: int, detector: str) -> None:
    """Refuse a cut that would leave every text too short."""
    if 0 < max_tokens < (fewest := fewest_tokens(detector)):
        raise InputError(f"Cut after (max_tokens) must be 0, or {fewest} or more.")


@dataclass
class Examined:
    """A tidy text, with a reading of each passage and any objection to judging it."""

    text: str
    count: int
    cut: bool
    windows: list[range] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)

    @cached_property
    def objection(self) -> str:
        """Why there is no verdict, or nothing. Half of the passages must be sound."""
        if not self.windows:
            return prose.SHORT
        raised = Counter(filter(None, self.objections))
        return raised.most_common(1)[0][0] if raised.total() > len(self.windows) / 2 else ""

    @cached_property
    def counted(self) -> list[int]:
        """The passages behind its score: the sound ones, or all if it gets no verdict."""
        return [i for i, raised in enumerate(self.objections) if self.objection or not raised]

    def overall(self, scores: NDArray[np.float64]) -> float:
        """Their mean varies less than one does, so one's threshold errs towards not flagging."""
        return float(scores[self.counted].mean())

    def verdict(self, fitted: Fitted, settings: Judged) -> Record:
        """The text's row of a result."""
        row: Record = {"score": None, "raw_score": None, "flagged": None, "threshold": None}
        if self.windows:
            rounds, together = str(settings.iterations), Together([self])
            row["score"] = together.scores(fitted, rounds).item()
            row["raw_score"] = together.scores(fitted, RAW).item()
            row["threshold"] = fitted.threshold(rounds, len(self.windows[0]), settings.fpr)
            row["flagged"] = None if self.objection else row["score"] > row["threshold"]
        word = {None: "cannot tell", True: "flagged", False: "not flagged"}[row["flagged"]]
        return row | {"verdict": word, "reason": self.objection, "tokens": self.count}


class Together:
    """Many texts' passages in batches, for scoring them all again and again."""

    def __init__(self, texts: Sequence[Examined]) -> None:
        self._texts = texts
        readings = [reading for text in texts for reading in text.readings]
        starts = range(0, len(readings), AT_ONCE)
        self._batches = [tokens.stack(readings[i : i + AT_ONCE]) for i in starts]

    def passages(self, scoring: Scoring, variant: str, fades: bool = True) -> NDArray[np.float64]:
        """Each passage's score."""
        return np.concatenate([scoring.score(batch, variant, fades) for batch in self._batches])

    def scores(self, scoring: Scoring, variant: str, fades: bool = True) -> NDArray[np.float64]:
        """Each text's score."""
        ends = np.cumsum([len(text.readings) for text in self._texts])
        parts = np.split(self.passages(scoring, variant, fades), ends[:-1])
        return np.array([t.overall(part) for t, part in zip(self._texts, parts, strict=True)])


def examine(
    reader: Reader, text: str, max_tokens: int = 0, public: bool = False
) -> Steps[Examined]:
    """Read a text whole, or its first `max_tokens`."""
    text = prose.tidy(text)
    whole = reader.scorer.encode(text)
    ids = whole[: max_tokens or None]
    found = Examined(text, len(ids), len(ids) < len(whole))
    if len(ids) >= fewest_tokens(reader.detector):
        found.windows = passages.windows(len(ids), reader.detector)
    for i, window in enumerate(found.windows):
        part, total = ids[window.start : window.stop], len(found.windows)
        label = f"Reading passage {i + 1:,} of {total:,}" if total > 1 else ""
        reading = yield from stage(reader.read(part, public), i / total, (i + 1) / total, label)
        found.readings.append(reading)
        found.objections.append(prose.objection(reader.scorer.tokenizer.decode(part)))
    return found
