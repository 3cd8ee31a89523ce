"""The quick view: one report, its graph, and one of its questions."""

import json
from collections.abc import Sequence

from backend.core.contract import config
from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Source, Steps
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.data.reading.documents import read_document
from backend.core.memo import Memo
from backend.engines.cxr_qba import exporting, extraction, method, reports, rules
from backend.engines.cxr_qba.method import Observation
from backend.engines.cxr_qba.spec import PAPER, Report
from backend.engines.cxr_qba.vocabulary import REGIONS, SIDES

_last: Memo[Outcome] = Memo(4)


def _plant(graph: Sequence[Observation], fault: str) -> list[str]:
    """Spoil one observation, and say which."""
    if fault == "none":
        return []
    if not (
        one := next((one for one in graph if one.said.side in SIDES and one.said.finding), None)
    ):
        return ["No finding has one side, so no error was planted."]
    note, said = f"The error was planted in {one.id}.", one.said
    if fault == "negation":
        said.positive = not said.positive
    else:
        said.side = SIDES[said.side == SIDES[0]]
        said.regions = [REGIONS[name].other_side or name for name in said.regions]
    return [note]


def _built(settings: Report, upload: Upload | None) -> Steps[Outcome]:
    text, notes = (
        read_document(upload, limit=config.CHARACTERS) if upload else (settings.report, [])
    )
    config.CHARACTERS.check(len(text), "The report")
    try:
        sentences = rules.sentences(text)
    except InputError as error:
        raise InputError(f"The report cannot be read: {error}.") from None
    (reading,) = yield from extraction.extract([sentences], settings.extractor, settings)
    notes += _plant(graph := method.assemble(reading), settings.fault)
    tables = exporting.study(sentences, graph, settings)
    every, stated = tables["questions"], [one for one in graph if one.sentences]
    tables["questions"] = exporting.good(every, settings.lowest)
    file = file_row("the graph and its questions", "study.json", json.dumps(tables).encode())
    own = upload or "report" in PAPER.typed(dict(settings))
    return Outcome(
        metrics={"observations": len(stated), "present": sum(one.said.positive for one in stated)}
        | {"unresolved": sum(not one.said.finding for one in stated), "questions": len(every)}
        | {
            name: len(exporting.good(every, grade))
            for name, grade in (("fine_tuning", "A"), ("pre_training", "B"))
        },
        tables=tables | {"files": [file]},
        notes=notes,
        data=[(upload.source if upload else Source.typed("Your report")) if own else reports.OURS],
    )


def run(settings: Report, upload: Upload | None) -> Steps[Outcome]:
    """Choosing another question reads nothing again."""
    key = (settings.without("question"), upload)
    return (yield from _last.through(key, _built(settings, upload)))
