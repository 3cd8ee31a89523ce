"""`perfit.claim` on a user's table of histories. An item is one of its users."""

from dataclasses import replace
from itertools import islice

from backend.core.contract.numerals import counted, number
from backend.core.contract.results import Steps
from backend.core.contract.settings import Upload
from backend.core.models import tuning
from backend.core.stats.own_data import OwnDataCheck, OwnDataOutcome, TunedOption
from backend.core.stats.power import HeldOutSample
from backend.core.stats.scorebook import Scorebook
from backend.engines.perfit import baselines, data, personal_accuracy
from backend.engines.perfit.architectures import FAMILIES
from backend.engines.perfit.comparison import EDIT_LEARNING_RATE, LORA_LEARNING_RATE, USERS_PER_PASS
from backend.engines.perfit.data import PersonalisationTask, UserHistory
from backend.engines.perfit.findings import COLLECTIVE, LORA, ON_OWN_DATA, PERFIT, SHARED_LORA
from backend.engines.perfit.personal_accuracy import RATE, PersonalAccuracy
from backend.engines.perfit.spec import NEWS_HISTORY, PerfitClaimSettings


def _for_tuning(user: UserHistory) -> UserHistory:
    """A user whose tests are a fifth of their history, so that tuning sees no reported row."""
    held_out = max(len(user.history) // 5, 1)
    return UserHistory(user.name, user.history[held_out:], user.history[:held_out])


def run(settings: PerfitClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Tune the shared stages, then the personal ones on top of them, and judge user by user."""
    scorer = yield from tuning.load(settings.model, FAMILIES)
    splits, notes, total = data.read(upload, settings, NEWS_HISTORY)
    task = data.task_from(
        scorer, dict(islice(splits.items(), settings.people)), upload.source, notes
    )
    sample = HeldOutSample("user", len(task.users), 1, len(splits))
    note = f"The test has the {number(sample.tested)} with most rows, of {counted(total, 'user')}."
    check = OwnDataCheck(settings, upload.source, sample, [*task.notes, note])

    def scorebook(of: PersonalisationTask) -> Scorebook:
        contexts = baselines.RetrievedContexts(scorer, of.labels)
        methods = PersonalAccuracy(
            scorer, of, settings.length, contexts, check.tuning, settings.rank
        )
        return Scorebook(methods.measures)

    pilot = replace(task, users=list(map(_for_tuning, task.users[:USERS_PER_PASS])))
    edit, lora = TunedOption(RATE, EDIT_LEARNING_RATE), TunedOption(RATE, LORA_LEARNING_RATE)
    options = {COLLECTIVE: edit, PERFIT: edit, SHARED_LORA: lora, LORA: lora}
    yield from check.tune(scorebook(pilot), options, list(pilot.numbered), seeds=[0])
    study = check.study(scorebook(task), personal_accuracy.on_users(check.seeds[0], task.numbered))
    return (yield from check.test(dict.fromkeys(ON_OWN_DATA, study)))
