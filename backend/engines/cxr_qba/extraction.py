"""From reports to mentions, by either extractor, with unknown wording mapped to the vocabulary."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Steps
from backend.core.memo import Memo
from backend.core.models import embedding
from backend.engines.cxr_qba import prompting, rules
from backend.engines.cxr_qba.rules import Mention, Sentence
from backend.engines.cxr_qba.spec import Extraction
from backend.engines.cxr_qba.vocabulary import FINDINGS

Reading = list[tuple[Sentence, list[Mention]]]
_concepts: Memo[list[NDArray[np.float32]]] = Memo(1)


def _embedded() -> Steps[list[NDArray[np.float32]]]:
    return [(yield from embedding.embed(list(FINDINGS)))]


def _map(mentions: Sequence[Mention], threshold: float) -> Steps[None]:
    """Each unknown wording becomes the nearest finding, if that is near enough."""
    if wordings := sorted(
        {mention.wording for mention in mentions}, key=lambda text: (len(text), text)
    ):
        (concepts,) = yield from _concepts.through(None, _embedded())
        likeness = dict(
            zip(wordings, (yield from embedding.embed(wordings)) @ concepts.T, strict=True)
        )
        for mention in mentions:
            if (own := likeness[mention.wording]).max() >= threshold:
                mention.finding = list(FINDINGS)[own.argmax()]


def extract(
    reports: Sequence[list[Sentence]], extractor: str, settings: Extraction
) -> Steps[list[Reading]]:
    """Every report's sentences, each with what it mentions."""
    texts = [one.text for report in reports for one in report if one.observes]
    lines = (yield from prompting.read(texts, settings.model)) if extractor == "model" else {}

    def of(sentence: Sentence) -> list[Mention]:
        return prompting.parsed(lines[sentence.text]) if lines else rules.mentions(sentence.text)

    readings = [[(one, of(one) if one.observes else []) for one in report] for report in reports]
    every = (mention for reading in readings for _, own in reading for mention in own)
    yield from _map(
        [m for m in every if not m.finding and m.issue != "not interpretable"], settings.threshold
    )
    return readings
