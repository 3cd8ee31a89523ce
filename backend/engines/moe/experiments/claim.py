"""`moe.claim`: the registered findings, on Granite's answers to multiple-choice questions."""

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.data import datasets, example_questions
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import log_mean_of, mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, with_findings
from backend.engines.moe import comparison, findings, granite, questions
from backend.engines.moe.comparison import DEVICES, POLICIES, QuestionMeasure
from backend.engines.moe.findings import ACCURACY, EXPANSION, NO_CAP, TOKEN_DROP
from backend.engines.moe.outputs import ClaimOutcome, MoePolicyRow
from backend.engines.moe.spec import TUNING, MoeClaimSettings

ANSWERED = 0.9  # of the progress bar; the rest is for the controls


def run(settings: MoeClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Answer batch after batch under every policy, and then test each finding."""
    full, size, tuning = settings.size == "full", settings.batch_size, GridSearch.read(TUNING)
    asked = (yield from questions.arc_easy()) if full else questions.examples()
    order = np.random.default_rng(settings.seed).permutation(len(asked)).tolist()
    tuning = tuning if full else tuning.for_other_data()
    untouched = [item for item in order if item not in tuning.items]
    if settings.batches * size > len(untouched):
        most = len(untouched) // size
        raise InputError(f"This size has only {most} batches of questions; lower Items (items).")
    (seed,) = pairing.seeds(settings.seed, 1)
    items = untouched[: settings.batches * size]
    design = comparison.in_batches(items, size, seed, mean_of(QuestionMeasure.RIGHT))
    folder = cache.resuming_folder("moe.claim", settings)
    tried = {name: [tuning.options(name)] for name in (NO_CAP, *POLICIES)}
    scorer = comparison.PolicyScorer((yield from granite.load()), asked, tried, size, folder)
    study = Study(Scorebook(scorer.measures), design, tuning)
    accuracy = study.measuring(
        design.metric,
        {"when scores are divided by length": mean_of(QuestionMeasure.RIGHT_BY_LENGTH)},
    )
    time = study.measuring(
        log_mean_of(QuestionMeasure.TIME),
        {
            "with a device for each expert": log_mean_of(QuestionMeasure.TIME_ON_32),
            "when only the load counts": log_mean_of(QuestionMeasure.LOAD),
        },
    )
    source = datasets.SOURCES[datasets.ARC_EASY] if full else example_questions.SOURCE
    for done in range(1, settings.batches + 1):
        label, end = f"Batch {done} of {settings.batches}", ANSWERED * done / settings.batches
        comparing = _compare(accuracy.first_items(done * size), source)
        outcome = yield from stage(comparing, end - ANSWERED / settings.batches, end, label)
        yield Progress(message=label, fraction=end, partial=outcome)
    studies = {
        ACCURACY: accuracy,
        findings.SAVING: time,
        EXPANSION: accuracy,
        findings.END_TO_END: time,
    }
    outcome = yield from stage(with_findings(outcome, studies), ANSWERED, 1)
    scorer.passes.discard()
    return outcome


def _compare(study: Study, source: Source) -> Steps[ClaimOutcome]:
    """Every policy's accuracy, perplexity and speed-up, before any control."""
    means = {}
    for name in (NO_CAP, *POLICIES):
        means[name] = (yield from study.scores(name)).mean((0, 1))
    policies = {
        name: MoePolicyRow(
            method=name,
            accuracy=mean[QuestionMeasure.RIGHT],
            perplexity=np.exp(mean[QuestionMeasure.LOSS] / mean[QuestionMeasure.TOKENS]),
            speed_up=means[NO_CAP][QuestionMeasure.LOAD] / mean[QuestionMeasure.LOAD],
            timed_speed_up=means[NO_CAP][QuestionMeasure.TIME] / mean[QuestionMeasure.TIME],
        )
        for name, mean in means.items()
    }
    effect = yield from study.effect(EXPANSION)
    return Outcome(
        metrics={
            "effect": effect.value,
            "speed_up": policies[TOKEN_DROP]["speed_up"],
            "dropless_perplexity": policies[NO_CAP]["perplexity"],
            "score_perplexity": policies[TOKEN_DROP]["perplexity"],
            "order_perplexity": policies[findings.BY_ORDER]["perplexity"],
            "random_perplexity": policies[findings.AT_RANDOM]["perplexity"],
            "expanded_perplexity": policies[findings.EXPANDED_DROP]["perplexity"],
        },
        tables={
            "methods": (
                yield from study.methods(ACCURACY, [findings.AT_RANDOM, findings.BY_ORDER])
            ),
            "policies": list(policies.values()),
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(EXPANSION.statement, effect),
        notes=[f"Speed-ups are those of the experts on the slowest of {DEVICES} devices."],
        data=[source],
    )
