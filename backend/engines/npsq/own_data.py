"""`npsq.claim` on a user's questions."""

from dataclasses import replace

from backend.core.contract.errors import InputError, listing
from backend.core.contract.results import Steps
from backend.core.contract.settings import Upload
from backend.core.models import language
from backend.core.stats import pairing
from backend.core.stats.design import Design, mean_of
from backend.core.stats.own_data import FileSplit, OwnDataCheck, OwnDataOutcome
from backend.core.stats.scorebook import Scorebook
from backend.engines.npsq import comparison, layouts
from backend.engines.npsq.findings import ON_OWN_DATA
from backend.engines.npsq.settings import NpsqClaimSettings

TESTED_SHARE = 0.8


def run(settings: NpsqClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Choose the rival on a fifth of the questions, and test on the others."""
    entries, notes = layouts.read(upload, settings)
    model = yield from language.load(settings.asked_model)
    (seed,), usable = pairing.seeds(settings.seed, 1), []
    left_out: dict[str, list[int]] = {}
    for entry in entries:
        try:
            if entry.fault:
                raise InputError(entry.fault)
            comparison.versions(model, entry, seed)
        except InputError as error:
            left_out.setdefault(str(error).rstrip("."), []).append(entry.row)
        else:
            usable.append(entry)
    notes = [
        *notes,
        *(f"Rows left out ({why}): {listing(rows)}." for why, rows in left_out.items()),
    ]
    keys = [entry.item.question for entry in usable]
    split = FileSplit.of(keys, "question", settings, settings.questions, TESTED_SHARE)
    check = OwnDataCheck(settings, upload.source, split.sample, [*notes, split.note])
    book = Scorebook(comparison.PlantedQuestions(model, usable).measures)
    steadier, accurate = ON_OWN_DATA
    rivals, taken = dict.fromkeys(steadier.baselines), comparison.MEAN_TAKEN
    yield from check.tune(book, rivals, split.tuning, taken, lower_is_better=True, seeds=[0])
    design = Design(
        seeds=[seed], items=split.test, groups=split.groups_of(split.test), metric=taken
    )
    control = replace(design, metric=comparison.lowest_accuracy)
    study = replace(check.study(book, design), control_design=control)
    accuracy = study.measuring(mean_of(*comparison.RIGHT.values()))
    return (yield from check.test({steadier: study, accurate: accuracy}))
