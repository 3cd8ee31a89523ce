"""Cuts a text into passages as long as the reference texts, and runs the models over each one.

No passage sees another, so each is comparable with the references, time is linear and memory flat.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from torch import Tensor

from backend.core import memory
from backend.core.contract.errors import InputError, quote
from backend.core.contract.needs import Checkpoint
from backend.core.contract.results import Progress, Steps
from backend.core.models import language
from backend.core.models.language import Scorer
from backend.engines.mgt import copies, score_cache, tokens
from backend.engines.mgt.settings import COPYING, COPYING_TOKENS, PASSAGE, models_for

OVERLAP = 32  # the position weight discounts this much of a passage, so the one before covers it


def passage_ranges(count: int, detector: str) -> list[range]:
    """Cover all `count` tokens with overlapping passages of one length."""
    if detector in COPYING:  # fitted at one length; DNA-GPT tests only the second half
        length = COPYING_TOKENS
        number = 1 + math.ceil((count - length) / (length // 2))
    else:
        number = max(math.ceil((count - OVERLAP) / (PASSAGE - OVERLAP)), 1)
        length = math.ceil((count - OVERLAP) / number) + OVERLAP
    starts = (i * (count - length) // max(number - 1, 1) for i in range(number))
    return [range(start, start + length) for start in starts]


@dataclass(frozen=True)
class PassageScorer:
    """The models that a detector needs. The second is Binoculars' observer, or DetectGPT's T5."""

    detector: str
    checkpoints: tuple[Checkpoint, ...]
    language_model: Scorer
    second_model: Scorer | None
    seed: int

    @classmethod
    def load(cls, scorer: str, detector: str, seed: int) -> Steps[Self]:
        """Load the language model that `scorer` names, and any second model of the detector."""
        checkpoints = models_for(scorer, detector)
        models = []
        for checkpoint in checkpoints:
            models.append((yield from language.load(checkpoint.name)))
        config = models[0].model.config
        if config.is_encoder_decoder:
            raise InputError(f"Scorer (scorer) must read left to right; {quote(scorer)} does not.")
        if getattr(config, "max_position_embeddings", PASSAGE) < PASSAGE:
            raise InputError(f"Scorer (scorer) must be able to read {PASSAGE} tokens at a time.")
        return cls(detector, checkpoints, models[0], models[1] if len(models) > 1 else None, seed)

    def token_stats(self, ids: Sequence[int], public: bool = False) -> Steps[dict[str, Tensor]]:
        """Give one passage's token statistics, from the cache if it has them."""
        inputs = [self.detector, self.seed, ids] if self.detector in COPYING else ids
        return score_cache.cached(self.checkpoints, inputs, public, lambda: self._compute(ids))

    def _compute(self, ids: Sequence[int]) -> Steps[dict[str, Tensor]]:
        yield Progress(message="Scoring tokens")
        scorer, second = self.language_model, self.second_model
        observer = second.model if second and self.detector == "binoculars" else None
        stats = tokens.read(scorer.model, ids, observer)
        seed = int.from_bytes(hashlib.sha256(repr([self.seed, *ids]).encode()).digest()[:7])
        if self.detector == "detectgpt" and second:
            stats["copies"] = yield from copies.perturbed(scorer, second, ids, seed)
        elif self.detector == "dna-gpt":
            stats["copies"] = yield from copies.continued(scorer, ids, stats["log_p"], seed)
        memory.trim()  # or each small tensor that is cached would pin a pass's freed buffers
        return stats
