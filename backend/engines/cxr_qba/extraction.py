"""From reports to mentions, by either extractor, with unknown wording mapped to the vocabulary."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Steps
from backend.core.memo import Memo
from backend.core.models import embedding
from backend.engines.cxr_qba import prompting, rules
from backend.engines.cxr_qba.prompting import FindingQuery
from backend.engines.cxr_qba.rules import FindingMention, ReportMentions, ReportSentence
from backend.engines.cxr_qba.spec import CxrExtractionSettings
from backend.engines.cxr_qba.vocabulary import FINDINGS, findings_named_in

# The array is kept in a list, because a memo tests what it holds for truth.
_finding_embeddings: Memo[list[NDArray[np.float32]]] = Memo(1)


def _embed_findings() -> Steps[list[NDArray[np.float32]]]:
    return [(yield from embedding.embed(list(FINDINGS)))]


def _map_to_vocabulary(mentions: Sequence[FindingMention], threshold: float) -> Steps[None]:
    """Give each mention the finding whose embedding is nearest its wording's, if near enough."""
    if not mentions:
        return
    wordings = sorted({mention.wording for mention in mentions}, key=lambda text: (len(text), text))
    (findings,) = yield from _finding_embeddings.through(None, _embed_findings())
    embedded = yield from embedding.embed(wordings)
    cosines_of = dict(zip(wordings, embedded @ findings.T, strict=True))
    for mention in mentions:
        cosines = cosines_of[mention.wording]
        if cosines.max() >= threshold:
            mention.finding = list(FINDINGS)[cosines.argmax()]


def extract(
    reports: Sequence[list[ReportSentence]],
    extractor: str,
    settings: CxrExtractionSettings,
    answers: dict[FindingQuery, str] | None = None,
) -> Steps[list[ReportMentions]]:
    """Every report's sentences, each with what it mentions. The extractor is `rules` or `model`.

    The model's `answers` may be kept from one call to the next, since reports repeat sentences.
    """
    answers = {} if answers is None else answers
    asked: dict[str, list[str]] = {}
    if extractor == "model":
        texts = (s.text for report in reports for s in report if s.has_observations)
        asked = {text: findings_named_in(text) for text in texts}
        queries = [(text, name) for text, names in asked.items() for name in names]
        answers |= yield from prompting.ask(
            [q for q in queries if q not in answers], settings.model
        )

    def mentions_in(sentence: ReportSentence) -> list[FindingMention]:
        if not sentence.has_observations:
            return []
        text = sentence.text
        if extractor == "model":
            return [prompting.mention(text, name, answers[text, name]) for name in asked[text]]
        return rules.mentions(text)

    extracted = [[(sentence, mentions_in(sentence)) for sentence in report] for report in reports]
    mentions = (mention for report in extracted for _, found in report for mention in found)
    yield from _map_to_vocabulary([m for m in mentions if not m.finding], settings.threshold)
    return extracted
