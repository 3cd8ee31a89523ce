"""A report's graph and questions as plain data."""

from collections.abc import Iterable, Sequence

from backend.engines.cxr_qba.observations import GraphObservation
from backend.engines.cxr_qba.outputs import (
    CxrObservationRow,
    CxrQuestionRow,
    CxrRegionRow,
    CxrSentenceRow,
    CxrStudyTables,
)
from backend.engines.cxr_qba.rules import ReportSentence
from backend.engines.cxr_qba.spec import GRADES
from backend.engines.cxr_qba.vocabulary import REGIONS, ancestors


def _observation_row(observation: GraphObservation) -> CxrObservationRow:
    mention = observation.mention
    return {
        "id": observation.id,
        "parent": observation.id.rpartition(".")[0] or None,
        "sentences": [sentence.id for sentence in observation.sentences],
        "from_report": bool(observation.sentences),
        "name": observation.name,
        "summary_sentence": observation.summary,
        "obs_entities": observation.entities,
        "category": observation.category,
        "unresolved": [] if mention.finding else [mention.wording],
        "regions": mention.regions,
        "default_regions": observation.default_regions,
        "laterality": mention.side,
        "positiveness": "pos" if mention.positive else "neg",
        "certainty": mention.certainty,
        "modifiers": mention.modifiers,
        "changes": mention.changes,
        "change_sentence": observation.sentences[0].text if mention.changes else None,
        "localization": [list(REGIONS[region].box) for region in observation.regions],
    }


def study_tables(
    sentences: Sequence[ReportSentence],
    graph: Sequence[GraphObservation],
    pairs: list[CxrQuestionRow],
) -> CxrStudyTables:
    """The tables of one study, with only the regions that its graph needs."""
    used = {region for observation in graph for region in observation.regions}
    used |= {ancestor for region in used for ancestor in ancestors(region, REGIONS)}
    return {
        "questions": pairs,
        "sentences": [CxrSentenceRow(id=s.id, section=s.section, text=s.text) for s in sentences],
        "observations": [_observation_row(observation) for observation in graph],
        "regions": [
            CxrRegionRow(
                name=name, parent=region.parent, box=list(region.box), other_side=region.other_side
            )
            for name, region in REGIONS.items()
            if name in used
        ],
    }


def at_least(pairs: Iterable[CxrQuestionRow], lowest: str) -> list[CxrQuestionRow]:
    """The pairs whose grade is `lowest` or better."""
    return [pair for pair in pairs if GRADES.index(pair["grade"]) <= GRADES.index(lowest)]
