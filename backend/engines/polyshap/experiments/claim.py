"""`polyshap.claim`: the registered findings, and each estimator's error budget by budget."""

from dataclasses import replace

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import number
from backend.core.contract.results import Outcome, Progress, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, with_findings
from backend.engines.polyshap import comparison, data, findings
from backend.engines.polyshap.findings import ACCURACY
from backend.engines.polyshap.outputs import ClaimOutcome, PolyShapCurveRow
from backend.engines.polyshap.settings import PolyShapClaimSettings
from backend.engines.polyshap.spec import PAPER, TUNING

BUDGETS = {
    "diabetes": (32, 64, 128, 192, 288, 384, 512, 768),
    "wine": (64, 128, 256, 512, 768, 1024, 2048),
}
ON_THE_CURVE = (
    *comparison.ORDERS,
    *(comparison.AUTOMATIC, findings.SHAP, findings.PERMUTATION, findings.MSR_DEFAULT),
)
MOST_PREDICTIONS = 140  # for each seed: Wine holds out 35 rows, and there are four cases
SCORING_SHARE = 0.75  # of the progress bar; the rest is for the controls and the identities


def run(settings: PolyShapClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Score the estimators seed by seed, and then test each finding."""
    if settings.predictions > MOST_PREDICTIONS:
        raise InputError(
            f"At this size only {MOST_PREDICTIONS * settings.seeds} held-out predictions exist; "
            "lower Items (items)."
        )
    count, full = settings.seeds, settings.size == "full"
    # scikit-learn takes no seed from 2³² on.
    seeds = pairing.seeds(settings.seed % 4_000_000, 2 * count)
    design = comparison.on_predictions(seeds[:count], settings.predictions, seeds[count:])
    folder = cache.resuming_folder("polyshap.claim", settings)
    scorer, tuning = comparison.EstimatorScorer(), GridSearch.read(TUNING)
    errors = Study(Scorebook(scorer.errors, folder), design, tuning)
    for_identities = design if full else replace(design, items=design.items[:1])
    values = Study(Scorebook(scorer.values, folder and folder / "values"), for_identities)
    curve_items = list(design.items[: len(comparison.CASES) if full else 1])
    curve_seeds = count if full else max(count // 2, 1)

    for done in range(count):
        start, end = (SCORING_SHARE * n / count for n in (done, done + 1))
        label, so_far = f"Seed {done + 1} of {count}", errors.first_seeds(done + 1)
        if not done:  # a first picture, from one prediction
            glimpse = so_far.first_items(1)
            yield Progress(message=label, partial=(yield from _compare(glimpse, [])))
        curve = yield from stage(
            _curve(so_far.first_seeds(curve_seeds), curve_items), start, end, label
        )
        outcome = yield from stage(_compare(so_far, curve), end, end, label)
        yield Progress(message=label, fraction=end, partial=outcome)

    studies = {spec: values if spec.kind == "identity" else errors for spec in PAPER.findings}
    outcome = yield from stage(with_findings(outcome, studies), SCORING_SHARE, 1)
    errors.book.discard()
    return outcome


def _compare(study: Study, curve: list[PolyShapCurveRow]) -> Steps[ClaimOutcome]:
    """The headline's effect and every method's error, before any control."""
    effect, rival = (yield from study.effect(ACCURACY)), study.rival(ACCURACY)
    gains = (yield from study.scores(rival)) / (yield from study.scores(ACCURACY.method))
    typical = float(10 ** np.median(np.log10(gains)))
    tables = dict.fromkeys(map(comparison.table_of, study.design.items))
    return Outcome(
        metrics={"effect": effect.value, "median_times_less_error": typical},
        tables={
            "methods": (
                yield from study.methods(ACCURACY, [findings.MSR_TUNED, findings.UNPAIRED])
            ),
            "curve": curve,
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(ACCURACY.statement, effect),
        notes=[
            f"For the median prediction, the error of “{rival}” is {number(typical)} times "
            "PolySHAP's."
        ],
        data=[data.built_in(table).source for table in tables],
    )


def _curve(study: Study, items: list[int]) -> Steps[list[PolyShapCurveRow]]:
    """Each method's mean log10 error by table and budget, if most samples determined the fit."""
    curve = []
    for table, budgets in BUDGETS.items():
        if not (own := [item for item in items if comparison.table_of(item) == table]):
            continue
        title = data.built_in(table).source.name
        for name in ON_THE_CURVE:
            for budget in budgets:
                options = {"budget": budget}
                errors = yield from study.book.scores(name, study.design.seeds, own, options)
                logs = np.ma.masked_invalid(np.log10(errors))
                if 2 * logs.count() > logs.size:
                    mean = intervals.student_t(logs.mean(1).compressed())
                    point = PolyShapCurveRow(
                        table=title,
                        method=name,
                        budget=budget,
                        n=int(logs.count()),
                        value=mean.value,
                        low=mean.low,
                        high=mean.high,
                    )
                    curve.append(point)
    return curve
