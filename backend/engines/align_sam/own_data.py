"""`align-sam.claim` on a user's labelled table."""

from backend.core.contract.results import Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.core.stats.design import Scores
from backend.core.stats.own_data import OwnDataCheck, OwnDataOutcome, TunedOption
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.engines.align_sam import classifier
from backend.engines.align_sam.comparison import PAPERS_RADIUS, RADIUS
from backend.engines.align_sam.findings import ALIGN, ON_OWN_DATA, SGD, TUNED_SAM, UNTRAINED
from backend.engines.align_sam.spec import SAM, AlignSamClaimSettings, AlignSamTrainSettings

REPORT_EVERY = 100


def run(settings: AlignSamClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Tune each optimiser's radius on the validation rows, and judge accuracy on the test rows."""
    task = labelled.uploaded(upload, settings)

    def measures(request: ScoreRequest) -> Steps[Scores]:
        # These are not validated, because the seeds and radii may lie beyond a visitor's.
        training = AlignSamTrainSettings.model_construct(
            seed=request.seed,
            updates=0 if request.method == UNTRAINED else settings.length,
            rho=request.options.get(RADIUS, 0),
        )
        model = classifier.network(task, request.seed)
        optimiser = SAM if request.method == TUNED_SAM else request.method
        for step, _ in enumerate(classifier.train(optimiser, model, task.train, training)):
            if step % REPORT_EVERY == 0:
                yield Progress(message=f"Training with {optimiser}")
        return task.right(model).double().numpy()[list(request.items), None]

    check = OwnDataCheck(settings, task.source, task.sample, list(task.notes))
    book, radius = Scorebook(measures), TunedOption(RADIUS, PAPERS_RADIUS)
    options = {ALIGN: radius, TUNED_SAM: radius, SGD: None}
    yield from check.tune(book, options, task.held_out(tuning=True))
    study = check.study(book, check.design(task.held_out(tuning=False)))
    return (yield from check.test(dict.fromkeys(ON_OWN_DATA, study)))
