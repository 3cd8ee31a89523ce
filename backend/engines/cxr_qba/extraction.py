"""From reports to mentions, by either extractor, with unknown wording mapped to the vocabulary."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Steps
from backend.core.memo import Memo
from backend.core.models import embedding
from backend.engines.cxr_qba import prompting, rules
from backend.engines.cxr_qba.rules import FindingMention, ReportMentions, ReportSentence
from backend.engines.cxr_qba.spec import CxrExtractionSettings
from backend.engines.cxr_qba.vocabulary import FINDINGS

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
    reports: Sequence[list[ReportSentence]], extractor: str, settings: CxrExtractionSettings
) -> Steps[list[ReportMentions]]:
    """Every report's sentences, each with what it mentions. The extractor is `rules` or `model`."""
    model_answers: dict[str, str] = {}
    if extractor == "model":
        texts = [s.text for report in reports for s in report if s.has_observations]
        model_answers = yield from prompting.prompt_model(texts, settings.model)

    def mentions_in(sentence: ReportSentence) -> list[FindingMention]:
        if not sentence.has_observations:
            return []
        if extractor == "model":
            return prompting.parse_answer(model_answers[sentence.text])
        return rules.mentions(sentence.text)

    extracted = [[(sentence, mentions_in(sentence)) for sentence in report] for report in reports]
    unknown = [
        mention
        for report in extracted
        for _, mentions in report
        for mention in mentions
        if not mention.finding and mention.issue != "not interpretable"
    ]
    yield from _map_to_vocabulary(unknown, settings.threshold)
    return extracted
