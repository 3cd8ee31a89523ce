"""The claim check: both stages against the collective one alone, user by user."""

from contextlib import closing

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.models import hub, language
from backend.core.stats import pairing
from backend.engines.perfit import data
from backend.engines.perfit.spec import (
    COLLECTIVE,
    COMMONEST,
    KEYS,
    NEWS,
    PAPER,
    PERFIT,
    UNTRAINED,
    Check,
    Train,
)
from backend.engines.perfit.study import Recipe, Study

HISTORY, TESTED, RANKS = 48, 24, (1, 16)


def _outcome(study: Study) -> Outcome:
    scores = {name: study.scores[name] for name in KEYS if name in study.scores}
    found, references = study.outcome(), [COMMONEST, UNTRAINED]
    if not {PERFIT, COLLECTIVE} <= scores.keys():
        so_far = {"methods": pairing.methods(scores, PERFIT, references)}
        return Outcome(tables=so_far | found.tables, data=found.data)
    claim, methods = pairing.compare(PAPER.claim.statement, scores, references)
    metrics, tables = {"effect": claim.effect} | found.metrics, {"methods": methods} | found.tables
    return Outcome(metrics=metrics, tables=tables, claim=claim, notes=found.notes, data=found.data)


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """At the tab's default layer and ranks."""
    if full := settings.size == "full":
        datasets.path(NEWS)
    scorer = yield from language.load(hub.DISTILGPT2.name)
    (seed,), usual = pairing.seeds(settings.seed, 1), Train()
    task = (
        data.news(scorer, settings.people, HISTORY, TESTED)
        if full
        else data.simulated(scorer, settings.people, usual.history, seed)
    )
    recipe = Recipe(usual.layer, usual.collective, usual.personal, settings.length, seed)
    study = Study(scorer, task, recipe)
    with closing(study.run(full, RANKS * full)) as steps:
        for report in steps:
            yield Progress(
                message=report.message,
                fraction=report.fraction,
                partial=_outcome(study) if report.partial else None,
            )
    return _outcome(study)
