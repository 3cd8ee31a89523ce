"""`dft.claim`: the registered findings, on word problems and on digit tasks."""

from dataclasses import replace
from functools import partial

from backend.core.contract.findings import FindingSpec
from backend.core.contract.numerals import percent
from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.models import digit_tasks, hub, language
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import mean, mean_of
from backend.core.stats.false_alarms import MOST_RUNS
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, method_by_method, roles_in, seed_by_seed, with_findings
from backend.engines.dft import comparison, evaluation, findings, word_problems
from backend.engines.dft.comparison import EquationWriting
from backend.engines.dft.evaluation import ANSWER_TOP
from backend.engines.dft.findings import (
    COOLED,
    DFT,
    HALF_KNOWN,
    LATER_RL,
    OFFLINE,
    SAMPLED,
    SFT,
    UNTRAINED,
)
from backend.engines.dft.outputs import ClaimOutcome, DftScoreRow
from backend.engines.dft.spec import TUNINGS, DftClaimSettings

QUICK_PROBLEMS = 8  # one from each template
# Where each part of the run ends on the progress bar.
SAMPLED_END, COOLED_END, DIGITS_END = 0.55, 0.8, 0.9
ON_DIGITS = (HALF_KNOWN, OFFLINE, LATER_RL)
_BY_TOP_GUESSES = {"by greedy answers": mean_of(ANSWER_TOP)}


def run(settings: DftClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train SmolLM2 seed by seed, then the small transformer, and then test each finding."""
    full, seeds = settings.size == "full", pairing.seeds(settings.seed, settings.runs)
    problems = word_problems.svamp() if full else word_problems.templated()
    items = problems.test if full else problems.test[:QUICK_PROBLEMS]
    scorer = yield from language.load(hub.SMOLLM2.name)
    writing = EquationWriting(scorer, problems, settings.length)
    folder = cache.resuming_folder("dft.claim", settings)
    book, design = Scorebook(writing.measures, folder), writing.design(seeds, items)
    subtracted = writing.solved_by_subtracting(items)
    harder = {
        "on the problems that subtracting does not solve": comparison.only_where(1 - subtracted)
    }
    studies: dict[FindingSpec, Study] = {}
    for finding, alternatives in ((SAMPLED, _BY_TOP_GUESSES | harder), (COOLED, harder)):
        tuning = GridSearch.read(TUNINGS[finding])
        study = Study(book, design, tuning if full else tuning.for_other_data())
        studies[finding] = study.measuring(design.metric, alternatives)

    yield from method_by_method(studies[SAMPLED], roles_in(SAMPLED, [UNTRAINED]), problems.source)
    compare = partial(_compare, source=problems.source)
    outcome = yield from seed_by_seed(studies[SAMPLED], compare, 0, SAMPLED_END)
    methods, scores = outcome.tables["methods"], outcome.tables["scores"]
    label = "Each method at its best temperature"
    methods += yield from stage(studies[COOLED].methods(COOLED), SAMPLED_END, COOLED_END, label)
    methods.append(
        intervals.method_row(
            findings.SUBTRACTING,
            "reference",
            replace(design, metric=mean).estimate(subtracted[None]),
        )
    )

    on_digits = partial(comparison.digit_measures, settings.digit_steps)
    studies |= _digit_studies(settings, Scorebook(on_digits, folder and folder / "digits"))
    outcome.data.append(digit_tasks.SOURCE)
    scores.append((yield from _score_row(studies[HALF_KNOWN], UNTRAINED, "digits")))
    for finding in ON_DIGITS:
        for name in (finding.method, *finding.variants, *finding.baselines):
            scoring = _score_row(studies[finding], name, "digits")
            scores.append((yield from stage(scoring, COOLED_END, DIGITS_END, f"Training {name}")))
    yield Progress(message="Testing the findings", fraction=DIGITS_END, partial=outcome)
    outcome = yield from stage(with_findings(outcome, studies), DIGITS_END, 1)
    book.discard()
    return outcome


def _digit_studies(settings: DftClaimSettings, book: Scorebook) -> dict[FindingSpec, Study]:
    """The studies of the small transformer. A full run adds seeds, and a task that is new."""
    full = settings.size == "full"
    seeds = pairing.seeds(
        settings.seed, max(settings.runs, MOST_RUNS if full and not settings.items else 0)
    )
    design = comparison.digit_design(seeds)
    alternatives = {
        name: replace(design, metric=metric) for name, metric in _BY_TOP_GUESSES.items()
    }
    if full:
        unseen = (
            f"with {percent(comparison.UNSEEN_SHARES[1])} of the questions of a task never seen"
        )
        alternatives[unseen] = replace(design, items=[1], seeds=seeds[: settings.runs])
    return {
        finding: Study(book, design, GridSearch.read(TUNINGS[finding]), alternatives)
        for finding in ON_DIGITS
    }


def _score_row(study: Study, name: str, test_set: str) -> Steps[DftScoreRow]:
    return {
        "method": name,
        "set": test_set,
        **evaluation.accuracies((yield from study.scores(name))),
    }


def _compare(study: Study, source: Source) -> Steps[ClaimOutcome]:
    """DFT and SFT at temperature 1, before any control."""
    rows = {}
    for name in (UNTRAINED, SFT, DFT):
        rows[name] = yield from _score_row(study, name, "equations")
    effect = yield from study.effect(SAMPLED)
    return Outcome(
        metrics={
            "effect": effect.value,
            "dft": rows[DFT]["answer_sampled"],
            "sft": rows[SFT]["answer_sampled"],
            "untrained": rows[UNTRAINED]["answer_sampled"],
        },
        tables={
            "methods": (yield from study.methods(SAMPLED, [UNTRAINED])),
            "scores": list(rows.values()),
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(SAMPLED.statement, effect),
        data=[source],
    )
