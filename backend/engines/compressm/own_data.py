"""`compressm.claim` on a user's labelled series."""

from backend.core.contract.results import Steps
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.core.stats.design import Scores
from backend.core.stats.own_data import OwnDataCheck, OwnDataOutcome, TunedOption
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.engines.compressm.findings import FULL, ON_OWN_DATA, SHRUNK, SMALL
from backend.engines.compressm.scoring import SizeScorer
from backend.engines.compressm.spec import RATE, CompressmClaimSettings
from backend.engines.compressm.trainer import LEARNING_RATES


def run(settings: CompressmClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Tune CompreSSM first, since the small model has the size at which it ends."""
    task = labelled.uploaded(upload, settings, series=True)
    check = OwnDataCheck(settings, task.source, task.sample, list(task.notes))
    scorer = SizeScorer(settings.length, {}, task)

    def measures(request: ScoreRequest) -> Steps[Scores]:
        if request.method == SMALL:
            scorer.rates[SHRUNK] = check.tuning.options(SHRUNK)[RATE]
        return scorer.measures(request)

    book = Scorebook(measures)
    options = {name: TunedOption(RATE, LEARNING_RATES[name]) for name in (SHRUNK, SMALL, FULL)}
    yield from check.tune(book, options, task.held_out(tuning=True))
    study = check.study(book, check.design(task.held_out(tuning=False)))
    return (yield from check.test(dict.fromkeys(ON_OWN_DATA, study)))
