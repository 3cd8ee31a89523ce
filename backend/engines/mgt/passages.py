"""Cuts a text into passages as long as the reference texts, and has the models read each one.

No passage sees another, so each is comparable with the references, time is linear and memory flat.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from backend.core import memory
from backend.core.contract.errors import InputError, quote
from backend.core.contract.needs import Checkpoint
from backend.core.contract.results import Progress, Steps
from backend.core.models import language
from backend.core.models.language import Scorer
from backend.engines.mgt import copies, store, tokens
from backend.engines.mgt.settings import COPYING, COPYING_TOKENS, PASSAGE, models_for

OVERLAP = 32  # the position weight discounts this much of a passage, so the one before covers it


def windows(count: int, detector: str) -> list[range]:
    """Overlapping stretches of one length that cover all `count` tokens."""
    if detector in COPYING:  # fitted at one length; DNA-GPT tests only the second half
        length = COPYING_TOKENS
        number = 1 + math.ceil((count - length) / (length // 2))
    else:
        number = max(math.ceil((count - OVERLAP) / (PASSAGE - OVERLAP)), 1)
        length = math.ceil((count - OVERLAP) / number) + OVERLAP
    starts = (i * (count - length) // max(number - 1, 1) for i in range(number))
    return [range(start, start + length) for start in starts]


@dataclass(frozen=True)
class Reader:
    """The models that a detector needs: the scorer, and perhaps an observer or T5."""

    detector: str
    models: tuple[Checkpoint, ...]
    scorer: Scorer
    helper: Scorer | None
    seed: int

    @classmethod
    def open(cls, scorer: str, detector: str, seed: int) -> Steps[Self]:
        """Load them."""
        models, loaded = models_for(scorer, detector), []
        for model in models:
            loaded.append((yield from language.load(model.name)))
        if loaded[0].model.config.is_encoder_decoder:
            raise InputError(f"Scorer (scorer) must read left to right; {quote(scorer)} does not.")
        if getattr(loaded[0].model.config, "max_position_embeddings", PASSAGE) < PASSAGE:
            raise InputError(f"Scorer (scorer) must be able to read {PASSAGE} tokens at a time.")
        return cls(detector, models, loaded[0], loaded[1] if loaded[1:] else None, seed)

    def read(self, ids: Sequence[int], public: bool = False) -> Steps[store.Scores]:
        """One passage's reading."""
        what = [self.detector, self.seed, ids] if self.detector in COPYING else ids
        return (yield from store.kept(self.models, what, public, lambda: self._read(ids)))

    def _read(self, ids: Sequence[int]) -> Steps[store.Scores]:
        yield Progress(message="Scoring tokens")
        observer = self.helper.model if self.helper and self.detector == "binoculars" else None
        found = tokens.read(self.scorer.model, ids, observer)
        seed = int.from_bytes(hashlib.sha256(repr([self.seed, *ids]).encode()).digest()[:7])
        if self.detector == "detectgpt" and self.helper:
            found["copies"] = yield from copies.perturbed(self.scorer, self.helper, ids, seed)
        elif self.detector == "dna-gpt":
            found["copies"] = yield from copies.continued(self.scorer, ids, found["log_p"], seed)
        memory.trim()  # or each small reading that is kept would pin a pass's freed buffers
        return found
