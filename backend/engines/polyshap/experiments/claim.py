"""`polyshap.claim`: each estimator's error against exact values, budget by budget."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import number
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.rows import Role
from backend.core.contract.settings import Upload
from backend.core.stats import intervals
from backend.engines.polyshap import baselines, games, method
from backend.engines.polyshap.adaptive import AdaptiveEstimator
from backend.engines.polyshap.exact import ExactEnumeration
from backend.engines.polyshap.games import ExplainedModel
from backend.engines.polyshap.method import Array, Game
from backend.engines.polyshap.outputs import ClaimOutcome, PolyShapCurveRow
from backend.engines.polyshap.settings import PolyShapClaimSettings
from backend.engines.polyshap.spec import PAPER

BUDGETS = {
    "diabetes": (32, 64, 128, 192, 288, 384, 512, 768),
    "wine": (64, 128, 256, 512, 768, 1024, 2048),
}
JUDGED_AT = {"diabetes": 512, "wine": 2048}
AUTO, SHAP, PERMUTATION = "Automatic (ours)", "shap's KernelExplainer", "Permutation sampling"
# The claim's methods, with their roles and their names on the curve.
JUDGED: dict[str, tuple[Role, str]] = {
    "PolySHAP, order 3": ("paper", "Order 3, paired"),
    "KernelSHAP, paired": ("baseline", "Order 1, paired"),
    SHAP: ("baseline", SHAP),
    "KernelSHAP, unpaired": ("reference", "Order 1, unpaired"),
}
FLOOR = 1e-20  # a relative error below this is rounding
Errors = dict[tuple[str, str, int], list[float]]  # by table, method and budget


def _estimates(
    fitted: ExplainedModel, row: Array, game: Game, budget: int, rng: np.random.Generator
) -> Iterator[tuple[str, Array]]:
    """Yield the estimate of every method that this budget determines. The orders share samples."""
    d = len(row)
    for paired in (True, False):
        sample = method.sample_coalitions(d, budget, paired, rng)
        values = np.asarray(game(sample.coalitions))
        for order in (1, 2, 3):
            estimator = method.PolyShapEstimator(sample, method.choose_terms(d, order, 1, rng))
            if estimator.determined:
                yield f"Order {order}, {'paired' if paired else 'unpaired'}", estimator(values)
                if paired and order == 1:
                    yield AUTO, AdaptiveEstimator(estimator, rng)(values)
    yield SHAP, baselines.kernel_explainer(fitted.predict, fitted.background, row, budget)
    yield PERMUTATION, baselines.permutation(game, d, budget, rng)


def _errors(
    fitted: ExplainedModel, row: Array, budgets: tuple[int, ...], rng: np.random.Generator
) -> Iterator[tuple[str, int, float]]:
    """Yield each method's log10 error at each budget, relative so that tables can be averaged."""
    exact = ExactEnumeration(len(row))
    values = fitted.values(row, exact.coalitions)
    truth = exact(values)
    bits = 2 ** np.arange(len(row))
    for budget in budgets:
        for name, estimate in _estimates(fitted, row, lambda s: values[s @ bits], budget, rng):
            relative = np.square(estimate - truth).mean() / np.square(truth).mean()
            yield name, budget, float(np.log10(max(relative, FLOOR)))


def run(settings: PolyShapClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Explain each prediction from fresh samples."""
    yield Progress(message="Fitting the models")
    cases = [("diabetes", "forest")]
    if settings.size == "full":
        cases = [(dataset, model) for dataset in BUDGETS for model in ("forest", "mlp")]
    models = [games.built_in(dataset, model, settings.seed) for dataset, model in cases]
    available = len(cases) * min(len(fitted.held_out) for fitted in models)
    if settings.predictions > available:
        raise InputError(
            f"At this size only {available} held-out predictions exist; lower Items (items)."
        )
    sources = {
        dataset: fitted.data.source for (dataset, _), fitted in zip(cases, models, strict=True)
    }
    errors: Errors = defaultdict(list)
    for i in range(settings.predictions):
        row_number, case = divmod(i, len(cases))
        dataset, _ = cases[case]
        fitted = models[case]
        row = fitted.data.x[fitted.held_out[row_number]]
        rng = np.random.default_rng([settings.seed, i])
        for name, budget, error in _errors(fitted, row, BUDGETS[dataset], rng):
            errors[dataset, name, budget].append(error)
        outcome = _compare(errors, sources, settings.seed)
        yield Progress(
            message="Explaining", fraction=(i + 1) / settings.predictions, partial=outcome
        )
    return outcome


def _curve(errors: Errors, sources: dict[str, Source], seed: int) -> list[PolyShapCurveRow]:
    """Average the errors of each table, method and budget, if most samples determined the fit."""
    curve = []
    for (table, name, budget), values in errors.items():
        if 2 * len(values) > len(errors[table, SHAP, budget]):
            mean = intervals.bootstrap_mean(values, seed)
            point = PolyShapCurveRow(
                table=sources[table].name,
                method=name,
                budget=budget,
                n=mean.n,
                value=mean.value,
                low=mean.low,
                high=mean.high,
            )
            curve.append(point)
    return curve


def _compare(errors: Errors, sources: dict[str, Source], seed: int) -> ClaimOutcome:
    """Judge order 3 against the better baseline KernelSHAP, prediction by prediction."""
    judged = [
        np.concatenate([errors.get((table, name, JUDGED_AT[table]), []) for table in sources])
        for _, name in JUDGED.values()
    ]
    polyshap, paired_kernelshap, kernel_explainer, _ = judged
    gains = min(paired_kernelshap, kernel_explainer, key=np.mean) - polyshap
    effect = intervals.bootstrap_mean(gains, seed)
    typical = float(10 ** np.median(gains))
    return Outcome(
        metrics={"effect": effect.value, "median_times_less_error": typical},
        tables={
            "methods": [
                intervals.method_row(name, role, intervals.bootstrap_mean(values, seed))
                for (name, (role, _)), values in zip(JUDGED.items(), judged, strict=True)
            ],
            "curve": _curve(errors, sources, seed),
        },
        claim=intervals.judge(PAPER.claim.statement, effect),
        notes=[f"For the median prediction, PolySHAP has {number(typical)} times less error."],
        data=list(sources.values()),
    )
