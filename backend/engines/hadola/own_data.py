"""`hadola.claim` on a user's votes."""

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import number, percent
from backend.core.contract.results import Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.stats.design import Scores
from backend.core.stats.own_data import FileSplit, OwnDataCheck, OwnDataOutcome, TunedOption
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.engines.hadola import reports, texts, votes
from backend.engines.hadola.comparison import HadolaComparison
from backend.engines.hadola.findings import HADOLA, ON_OWN_DATA, PLAIN, SEED, SFT, SFT_ON_ALL
from backend.engines.hadola.learners import FIT_RATE, RATES, annotated_count
from backend.engines.hadola.spec import HadolaClaimSettings, HadolaLoopSettings

QUICK_TEXTS, MOST_TEXTS = 500, 2000  # to test on


def run(settings: HadolaClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Tune every method's first fit, and judge HU-accuracy on other texts."""
    usual = HadolaLoopSettings()
    items, notes = texts.read_votes(upload, settings, usual.maybe)
    share = min(0.3, MOST_TEXTS / len(items))
    split = FileSplit.of([text for text, _ in items], "text", settings, QUICK_TEXTS, share)
    train = [items[row] for row in split.train]
    answers = votes.answer_vocabulary([tally for _, tally in train])
    tuned, tested = (
        [row for row in part if votes.majority(items[row][1]) in answers]
        for part in (split.tuning, split.test)
    )
    if not (tuned and tested):
        raise InputError("It takes two answers or more that recur from item to item.")
    held_out = [items[row] for row in (*split.tuning, *split.test)]
    task = texts.task_of(train, held_out, upload.source, notes)
    methods = HadolaComparison(task, usual.draw)

    def measures(request: ScoreRequest) -> Steps[Scores]:
        yield Progress(message=f"Training “{request.method}”")
        weights = methods.weights(request.method, request.seed, request.options)
        return np.asarray(reports.item_scores(task, weights)[list(request.items)])

    given = annotated_count(task, usual.share)
    labels = (
        f"HaDola gets the labels of {number(given)} of the {number(len(task.train))} training "
        f"texts, which is {percent(given / len(task.train))}."
    )
    check = OwnDataCheck(settings, upload.source, split.sample, [*task.notes, split.note, labels])
    book, rate = Scorebook(measures), TunedOption(FIT_RATE, RATES[FIT_RATE])
    options = dict.fromkeys((HADOLA, PLAIN, SEED, SFT, SFT_ON_ALL), rate)
    yield from check.tune(book, options, range(len(tuned)))
    design = check.design(range(len(tuned), len(tuned) + len(tested)), split.groups_of(tested))
    return (yield from check.test(dict.fromkeys(ON_OWN_DATA, check.study(book, design))))
