"""`perfit.claim`: both stages against the collective stage alone, user by user."""

from contextlib import closing

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.models import hub, language
from backend.core.stats import pairing
from backend.engines.perfit import data
from backend.engines.perfit.comparison import EditHyperparameters, PersonalisationComparison
from backend.engines.perfit.outputs import ClaimOutcome
from backend.engines.perfit.spec import (
    ACCURACY_METRICS,
    COLLECTIVE,
    COMMONEST,
    NEWS,
    PAPER,
    PERFIT,
    UNTRAINED,
    MethodName,
    PerfitClaimSettings,
    PerfitTrainSettings,
)

NEWS_HISTORY, NEWS_TESTS = 48, 24  # the most items of each writer to train and to test on
OTHER_RANKS: dict[MethodName, int] = {"PerFit, rank 1": 1, "PerFit, rank 16": 16}
REFERENCES = (COMMONEST, UNTRAINED)


def _outcome(comparison: PersonalisationComparison) -> ClaimOutcome:
    so_far = comparison.outcome()
    scores: dict[str, list[float]] = {
        name: comparison.scores[name] for name in ACCURACY_METRICS if name in comparison.scores
    }
    if PERFIT not in scores or COLLECTIVE not in scores:
        methods = pairing.methods(scores, PERFIT, REFERENCES)
        return Outcome(metrics={}, tables={"methods": methods, **so_far.tables}, data=so_far.data)
    claim, methods = pairing.compare(PAPER.claim.statement, scores, REFERENCES)
    return Outcome(
        metrics={"effect": claim.effect, **so_far.metrics},
        tables={"methods": methods, **so_far.tables},
        claim=claim,
        notes=so_far.notes,
        data=so_far.data,
    )


def run(settings: PerfitClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Compare the methods at the tab's default layer and ranks. The full size adds baselines."""
    full = settings.size == "full"
    if full:
        datasets.path(NEWS)  # report missing data before the model is downloaded
    scorer = yield from language.load(hub.DISTILGPT2.name)
    (seed,) = pairing.seeds(settings.seed, 1)
    defaults = PerfitTrainSettings()
    if full:
        task = data.news(scorer, settings.people, NEWS_HISTORY, NEWS_TESTS)
    else:
        task = data.simulated(scorer, settings.people, defaults.history, seed)
    hyperparameters = EditHyperparameters(
        defaults.layer, defaults.collective, defaults.personal, settings.length, seed
    )
    comparison = PersonalisationComparison(scorer, task, hyperparameters)
    work = comparison.run(with_baselines=full, other_ranks=OTHER_RANKS if full else {})
    with closing(work):
        for report in work:
            yield Progress(
                message=report.message,
                fraction=report.fraction,
                partial=_outcome(comparison) if report.partial else None,
            )
    return _outcome(comparison)
