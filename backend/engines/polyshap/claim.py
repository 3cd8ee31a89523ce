"""The claim check: each estimator's error against exact values, budget by budget."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.stats import intervals
from backend.engines.polyshap import baselines, games, method
from backend.engines.polyshap.adaptive import Adaptive
from backend.engines.polyshap.exact import Enumeration
from backend.engines.polyshap.games import Fitted
from backend.engines.polyshap.method import Array, Game
from backend.engines.polyshap.settings import Check
from backend.engines.polyshap.spec import PAPER

BUDGETS = {
    "diabetes": (32, 64, 128, 192, 288, 384, 512, 768),
    "wine": (64, 128, 256, 512, 768, 1024, 2048),
}
JUDGED_AT = {"diabetes": 512, "wine": 2048}
AUTO, SHAP, PERMUTATION = "Automatic (ours)", "shap's KernelExplainer", "Permutation sampling"
# The claim's methods, with their names on the curve.
JUDGED = {
    "PolySHAP, order 3": ("paper", "Order 3, paired"),
    "KernelSHAP, paired": ("baseline", "Order 1, paired"),
    SHAP: ("baseline", SHAP),
    "KernelSHAP, unpaired": ("reference", "Order 1, unpaired"),
}
FLOOR = 1e-20  # a relative error below this is rounding
Errors = dict[tuple[str, str, int], list[float]]  # by table, method and budget


def _estimates(
    fitted: Fitted, row: Array, game: Game, budget: int, rng: np.random.Generator
) -> Iterator[tuple[str, Array]]:
    """Every method that this budget determines. The orders share their samples."""
    d = len(row)
    for paired in (True, False):
        sample = method.draw(d, budget, paired, rng)
        values = np.asarray(game(sample.coalitions))
        for order in (1, 2, 3):
            fit = method.Estimator(sample, method.choose_terms(d, order, 1, rng))
            if fit.determined:
                yield f"Order {order}, {'paired' if paired else 'unpaired'}", fit(values)
                if paired and order == 1:
                    yield AUTO, Adaptive(sample, fit, rng)(values)
    yield SHAP, baselines.kernel_explainer(fitted.predict, fitted.background, row, budget)
    yield PERMUTATION, baselines.permutation(game, d, budget, rng)


def _errors(
    fitted: Fitted, row: Array, budgets: tuple[int, ...], rng: np.random.Generator
) -> Iterator[tuple[str, int, float]]:
    """Errors are relative to the values' own size, so that tables can be averaged."""
    exact = Enumeration(len(row))
    values = fitted.values(row, exact.coalitions)
    truth, bits = exact(values), 2 ** np.arange(len(row))
    for budget in budgets:
        for name, found in _estimates(fitted, row, lambda s: values[s @ bits], budget, rng):
            relative = np.square(found - truth).mean() / np.square(truth).mean()
            yield name, budget, float(np.log10(max(relative, FLOOR)))


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """Explain each prediction from fresh samples."""
    yield Progress(message="Fitting the models")
    cases = [("diabetes", "forest")]
    if settings.size == "full":
        cases = [(dataset, model) for dataset in BUDGETS for model in ("forest", "mlp")]
    fits = [games.built_in(dataset, model, settings.seed) for dataset, model in cases]
    most = len(cases) * min(len(fitted.held_out) for fitted in fits)
    if settings.predictions > most:
        raise InputError(
            f"At this size only {most} held-out predictions exist; lower Items (items)."
        )
    sources = {dataset: f.data.source for (dataset, _), f in zip(cases, fits, strict=True)}
    errors: Errors = defaultdict(list)
    for i in range(settings.predictions):
        fitted, dataset = fits[i % len(cases)], cases[i % len(cases)][0]
        row = fitted.data.x[fitted.held_out[i // len(cases)]]
        rng = np.random.default_rng([settings.seed, i])
        for name, budget, error in _errors(fitted, row, BUDGETS[dataset], rng):
            errors[dataset, name, budget].append(error)
        outcome = _compare(errors, sources, settings.seed)
        yield Progress(
            message="Explaining", fraction=(i + 1) / settings.predictions, partial=outcome
        )
    return outcome


def _compare(errors: Errors, sources: dict[str, Source], seed: int) -> Outcome:
    each = [
        np.concatenate([errors.get((table, name, JUDGED_AT[table]), []) for table in sources])
        for _, name in JUDGED.values()
    ]
    gains = min(each[1:3], key=np.mean) - each[0]
    effect, typical = intervals.bootstrap_mean(gains, seed), 10 ** np.median(gains)
    curve = []
    for (table, name, budget), found in errors.items():
        if 2 * len(found) > len(errors[table, SHAP, budget]):  # most samples determined it
            mean = intervals.bootstrap_mean(found, seed)
            point = {"table": sources[table].name, "method": name, "budget": budget, "n": mean.n}
            curve.append(point | {"value": mean.value, "low": mean.low, "high": mean.high})
    return Outcome(
        metrics={"effect": effect.value, "median_times_less_error": typical},
        tables={
            "methods": [
                intervals.method_row(name, role, intervals.bootstrap_mean(error, seed))
                for (name, (role, _)), error in zip(JUDGED.items(), each, strict=True)
            ],
            "curve": curve,
        },
        claim=intervals.judge(PAPER.claim.statement, effect),
        notes=[f"For the median prediction, PolySHAP has {typical:,.1f} times less error."],
        data=list(sources.values()),
    )
