"""`hadola.claim`: the registered findings, on accuracy and on the KL from people's answers."""

from collections.abc import Sequence
from dataclasses import replace

from backend.core.contract.results import Outcome, Progress, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import log_mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.core.stats.study import Study, seed_by_seed, with_findings
from backend.engines.hadola import comparison, digits, findings, reports, texts
from backend.engines.hadola.comparison import ACCURACY, KL, HadolaComparison
from backend.engines.hadola.findings import (
    ALL,
    COMMONEST,
    EQUAL_LABELS,
    HADOLA,
    PLAIN,
    SEED,
    SFT,
    SFT_ON_ALL,
    TEMPERED_SFT,
    THIRDS,
    THIRDS_BY_ANSWER,
)
from backend.engines.hadola.linear_model import Array
from backend.engines.hadola.outputs import ClaimOutcome, HadolaEstimateRow, HadolaTestScores
from backend.engines.hadola.spec import (
    ACCURACY_TUNING,
    KL_TUNING,
    METHODS,
    HadolaClaimSettings,
    HadolaLoopSettings,
)
from backend.engines.hadola.votes import AnnotatedTask

COMPARED, DRAWN = 0.55, 0.8  # where these parts of the progress bar end
BY_KL = (SEED, SFT, TEMPERED_SFT, ALL, SFT_ON_ALL)


def run(settings: HadolaClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train every method seed by seed, then the thirds and the models tuned for KL, and test."""
    yield Progress(message="Reading the votes")
    defaults = HadolaLoopSettings()
    if settings.size == "full":
        methods = HadolaComparison(texts.vqa(defaults.maybe), comparison.PAPERS_DRAW)
    else:
        methods = HadolaComparison(digits.task(defaults.doubt, defaults.maybe), defaults.draw)
    # Both were tuned on another split, whose blocks have the same numbers.
    by_accuracy, by_kl = (GridSearch.read(p).for_other_data() for p in (ACCURACY_TUNING, KL_TUNING))

    def measures(request: ScoreRequest) -> Steps[Array]:
        if request.method in EQUAL_LABELS.variants:  # an ablation has the whole method's rates
            request = replace(request, options=by_accuracy.options(HADOLA))
        return methods.measures(request)

    seeds = pairing.seeds(settings.seed, settings.runs)
    book = Scorebook(measures, cache.resuming_folder("hadola.claim", settings))
    accuracy = Study(book, comparison.on_blocks(seeds), by_accuracy)
    outcome = yield from seed_by_seed(accuracy, lambda s: _compare(s, methods.task), 0, COMPARED)

    kl, tables = replace(accuracy, tuning=by_kl), outcome.tables
    thirds = _estimates(accuracy, (*THIRDS, *THIRDS_BY_ANSWER), ACCURACY)
    tables["thirds"] = yield from stage(thirds, COMPARED, COMPARED)
    tables["kl"] = yield from _estimates(accuracy, (HADOLA, PLAIN), KL)
    tables["kl"] += yield from stage(_estimates(kl, BY_KL, KL), COMPARED, DRAWN)
    shown = {n: methods.weights(n, seeds[0], by_accuracy.options(n)) for n in (HADOLA, PLAIN, SFT)}
    tables["calibration"] = reports.calibration_rows(methods.task, shown)

    kl = kl.measuring(log_mean_of(KL))
    studies = {
        findings.FEW_LABELS: accuracy,
        EQUAL_LABELS: accuracy,
        findings.DOUBT_TEACHES_LESS: replace(
            accuracy,
            other_pairs={
                "against the middle third": (THIRDS[0], THIRDS[1]),
                "when all thirds have the same answers": (THIRDS_BY_ANSWER[0], THIRDS_BY_ANSWER[2]),
            },
        ),
        findings.SFT_MISSES_DOUBT: replace(kl, other_pairs={"with all labels": (ALL, SFT_ON_ALL)}),
        findings.CALIBRATED: replace(
            accuracy.measuring(log_mean_of(KL)),
            other_pairs={
                "against the seed alone": (HADOLA, SEED),
                "against plain self-training": (HADOLA, PLAIN),
            },
        ),
    }
    outcome = yield from stage(with_findings(outcome, studies), DRAWN, 1)
    book.discard()
    return outcome


def _estimates(study: Study, names: Sequence[str], measure: int) -> Steps[list[HadolaEstimateRow]]:
    """Each method's mean of one measure, with its interval."""
    rows: list[HadolaEstimateRow] = []
    for name in names:
        mean = study.design.estimate((yield from study.scores(name))[..., [measure]])
        rows.append({"method": name, "value": mean.value, "low": mean.low, "high": mean.high})
    return rows


def _compare(study: Study, task: AnnotatedTask) -> Steps[ClaimOutcome]:
    """Every method's scores, and HaDola's lead at equal labels, before any control."""
    by_seed = {}
    for name in METHODS:
        by_seed[name] = (yield from study.scores(name)).mean(1)

    def scores(row: Array) -> HadolaTestScores:
        return {"accuracy": float(row[ACCURACY]), "kl": float(row[KL])}

    means = {name: scores(rows.mean(0)) for name, rows in by_seed.items()}
    runs = [
        reports.method_metrics({name: scores(rows[i]) for name, rows in by_seed.items()})
        for i in range(len(study.design.seeds))
    ]
    effect = yield from study.effect(EQUAL_LABELS)
    return Outcome(
        metrics={"effect": effect.value, **reports.method_metrics(means)},
        tables={
            "methods": (yield from study.methods(EQUAL_LABELS, (SFT_ON_ALL, ALL, COMMONEST))),
            "runs": runs,
            "thirds": [],
            "kl": [],
            "calibration": [],
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(EQUAL_LABELS.statement, effect),
        notes=task.notes,
        data=[task.source],
    )
