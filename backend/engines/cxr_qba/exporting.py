"""A report's graph and questions as plain data."""

from collections.abc import Sequence

from backend.core.contract.results import Record
from backend.core.stats import pairing
from backend.engines.cxr_qba import questions, rules
from backend.engines.cxr_qba.method import Observation
from backend.engines.cxr_qba.spec import GRADES, Extraction
from backend.engines.cxr_qba.vocabulary import FINDINGS, REGIONS, above


def _observation(one: Observation) -> Record:
    said = one.said
    return {
        "id": one.id,
        "parent": one.id.rpartition(".")[0] or None,
        "sentences": [sentence.id for sentence in one.sentences],
        "from_report": bool(one.sentences),
        "name": one.name,
        "summary_sentence": one.summary,
        "obs_entities": one.entities,
        "category": FINDINGS[said.finding].category if said.finding else None,
        "unresolved": [] if said.finding else [said.wording],
        "regions": said.regions,
        "default_regions": one.default_regions,
        "laterality": said.side,
        "positiveness": "pos" if said.positive else "neg",
        "certainty": said.certainty,
        "modifiers": said.modifiers,
        "changes": said.changes,
        "change_sentence": one.sentences[0].text if said.changes else None,
        "localization": [REGIONS[region].box for region in one.regions],
    }


def study(
    sentences: Sequence[rules.Sentence], graph: Sequence[Observation], settings: Extraction
) -> dict[str, list[Record]]:
    """The tables `questions`, `sentences`, `observations` and `regions`.

    Low grades are not yet dropped.
    """
    asked = questions.ask(sentences, graph, pairing.stream(settings.seed, "extras"))
    used = {name for one in graph for own in one.regions for name in (own, *above(own, REGIONS))}
    return {
        "questions": questions.graded(asked, graph),
        "sentences": [vars(sentence) for sentence in sentences],
        "observations": list(map(_observation, graph)),
        "regions": [
            {"name": name} | vars(region) for name, region in REGIONS.items() if name in used
        ],
    }


def good(pairs: Sequence[Record], lowest: str) -> list[Record]:
    """The pairs of that grade or better."""
    return [pair for pair in pairs if GRADES.index(pair["grade"]) <= GRADES.index(lowest)]
