"""`team-trust.claim` on a user's game logs. An item is a team."""

import functools

from backend.core.contract.results import Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.stats.design import log_mean_of
from backend.core.stats.own_data import FileSplit, OwnDataCheck, OwnDataOutcome
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.engines.team_trust import fitting, game_logs
from backend.engines.team_trust.comparison import MODELS
from backend.engines.team_trust.findings import ON_OWN_DATA
from backend.engines.team_trust.spec import TeamTrustClaimSettings

QUICK_TEAMS = 100


def run(settings: TeamTrustClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Fit both models of trust to some teams, and judge their errors on others."""
    teams, notes = game_logs.uploaded(upload, settings)
    split = FileSplit.of(range(len(teams)), "team", settings, QUICK_TEAMS)
    fitted = functools.cache(functools.partial(fitting.fit, [teams[i] for i in split.train]))

    def errors(request: ScoreRequest) -> Steps[list[list[float]]]:
        yield Progress(message="Fitting both models")
        models, name = fitted(request.seed), MODELS[request.method]
        return [[fitting.errors(models, [teams[team]])[name]] for team in request.items]

    check = OwnDataCheck(settings, upload.source, split.sample, [*notes, split.note])
    (finding,), book, log_error = ON_OWN_DATA, Scorebook(errors), log_mean_of(0)
    rivals = dict.fromkeys(finding.baselines)
    yield from check.tune(book, rivals, split.tuning, log_error, lower_is_better=True)
    design = check.design(split.test, split.groups_of(split.test), log_error)
    return (yield from check.test({finding: check.study(book, design)}))
