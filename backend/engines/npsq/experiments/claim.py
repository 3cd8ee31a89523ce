"""`npsq.claim`: the registered findings, on questions in three formats and with four plants."""

from dataclasses import replace

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.models import hub, language
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import Design, mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, with_findings
from backend.engines.npsq import comparison, findings, question_sets
from backend.engines.npsq.comparison import PLANTED_IN, RIGHT, TAKEN, PlantedQuestions
from backend.engines.npsq.findings import STEADIER, STEADIEST
from backend.engines.npsq.outputs import ClaimOutcome
from backend.engines.npsq.settings import FORMATS, NpsqBenchmarkSettings, NpsqClaimSettings
from backend.engines.npsq.spec import TUNING

ASKED = 0.9  # of the progress bar; the rest is for the controls


def run(settings: NpsqClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Ask questions that are drawn at random, one by one, and then test each finding."""
    full, count, tuning = settings.size == "full", settings.questions, GridSearch.read(TUNING)
    dataset = NpsqBenchmarkSettings(dataset="arc-easy" if full else "ours")
    questions = yield from question_sets.load(dataset, None)
    order = np.random.default_rng(settings.seed).permutation(len(questions.entries)).tolist()
    tuning = tuning if full else tuning.for_other_data()
    usable = [i for i in order if i not in tuning.items and not questions.entries[i].fault]
    if count > len(usable):
        raise InputError(f"This size has only {len(usable)} questions; lower Items (items).")
    design = Design(seeds=pairing.seeds(settings.seed, 1), items=usable[:count])
    folder = cache.resuming_folder("npsq.claim", settings)
    model = yield from language.load(settings.asked_model)
    scorer = PlantedQuestions(model, questions.entries, folder)
    control = replace(design, metric=comparison.lowest_accuracy)
    study = Study(Scorebook(scorer.measures), design, tuning, control_design=control)
    taken_by_format = {
        f"in {form} format alone": mean_of(*(TAKEN[p] for p in TAKEN if PLANTED_IN[p] == form))
        for form in FORMATS
    }
    changed = {"when any change of pick counts": mean_of(*comparison.CHANGED)}
    steadiness = study.measuring(comparison.MEAN_TAKEN, taken_by_format | changed)
    accuracy = study.measuring(
        mean_of(*RIGHT.values()),
        {f"in {form} format alone": mean_of(i) for form, i in RIGHT.items()},
    )
    for done in range(1, count + 1):
        label, end = f"Question {done} of {count}", ASKED * done / count
        comparing = _compare(steadiness.first_items(done), scorer, settings, questions.source)
        outcome = yield from stage(comparing, end - ASKED / count, end, label)
        yield Progress(message=label, fraction=end, partial=outcome)
    studies = dict.fromkeys((STEADIEST, STEADIER), steadiness)
    studies |= dict.fromkeys((findings.CHOICES_SPEAK, findings.ACCURACY), accuracy)
    outcome = yield from stage(with_findings(outcome, studies), ASKED, 1)
    scorer.asked.discard()
    return outcome


def _compare(
    study: Study, scorer: PlantedQuestions, settings: NpsqClaimSettings, source: Source
) -> Steps[ClaimOutcome]:
    """Every score's shares, and NPSQ's lead over the usual scores, before any control."""
    effect, model = (yield from study.effect(STEADIER)), settings.asked_model
    tally = yield from scorer.tally(model, study.design.seeds[0], study.design.items)
    notes = []
    if model != settings.model:
        notes = ["Flan-T5 base answers in place of SmolLM2 135M, which guesses in two formats."]
    elif model != hub.FLAN_T5_BASE.name:
        notes = ["The findings were registered, and their rivals chosen, with Flan-T5 base."]
    return Outcome(
        metrics={"effect": effect.value, **tally.metrics()},
        tables={
            "methods": (yield from study.methods(STEADIEST)),
            "summary": tally.summary(),
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(STEADIER.statement, effect),
        notes=notes,
        data=[source],
    )
