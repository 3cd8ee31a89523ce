"""PolySHAP on fitted models, beside shap and the exact values."""

import functools
import hashlib

import numpy as np

from backend.core import stats
from backend.core.errors import InputError
from backend.core.memo import Memo
from backend.core.results import Outcome, Progress, Record, Steps, records
from backend.core.settings import Upload
from backend.engines.polyshap import data, games, method
from backend.engines.polyshap.method import Array
from backend.engines.polyshap.spec import PAPER, Check, Explain

MAX_EXACT_FEATURES = 13
CLAIM_BUDGETS = {"diabetes": 512, "wine": 2048}
_uploaded: Memo[games.Fitted] = Memo(2)


@functools.lru_cache(16)
def _built_in(dataset: str, model: str, seed: int) -> games.Fitted:
    return games.fit(data.built_in(dataset), model, seed)


def _fitted(settings: Explain, upload: Upload | None) -> games.Fitted:
    if upload is None:
        return _built_in(settings.dataset, settings.model, settings.seed)
    reading = settings.model_dump_json(exclude={"budget", "order", "paired", "row", "rows"})
    key = (upload.name, hashlib.sha256(upload.content).digest(), reading)
    return _uploaded.get(key) or _uploaded.put(
        key, games.fit(data.uploaded(upload, settings), settings.model, settings.seed)
    )


def _exact(fitted: games.Fitted, row: int) -> Array:
    return method.exact(fitted.values(row, method.every_coalition(len(fitted.data.features))))


def explain(settings: Explain, upload: Upload | None) -> Steps[Outcome]:
    """Explain held-out rows with PolySHAP, and one of them with shap and exactly as well."""
    yield Progress(message="Fitting the model")
    fitted = _fitted(settings, upload)
    table, d = fitted.data, len(fitted.data.features)
    if settings.row >= len(fitted.held_out):
        raise InputError(
            f"Only {len(fitted.held_out)} rows are held out; choose a lower Row (row)."
        )
    rows = fitted.held_out[: max(settings.rows, settings.row + 1)]
    estimator = method.plan(
        d, settings.budget, settings.order or None, settings.paired, settings.seed
    )
    coalitions = estimator.sample.coalitions
    attributions: list[Record] = []
    found = []
    for i, row in enumerate(rows):
        yield Progress(message="Explaining rows", fraction=i / len(rows))
        found.append(estimator(fitted.values(row, coalitions)))
        attributions += records(
            row=[i] * d,
            feature=table.features,
            value=found[-1],
            data_row=[row] * d,
            feature_value=[table.show(row, column) for column in range(d)],
        )
    row, ours = rows[settings.row], found[settings.row]
    theirs = fitted.kernel_explainer(row, len(coalitions))
    truth = _exact(fitted, row) if d <= MAX_EXACT_FEATURES else np.full(d, np.nan)
    average, prediction = fitted.values(row, coalitions[:2])
    notes = [
        *table.notes,
        f"The model's output is the {fitted.output}. On held-out rows its "
        f"{'accuracy' if table.classes else 'R²'} is {fitted.score:.2f}.",
    ]
    if len(table.y) - len(fitted.held_out) > games.TRAINING_ROWS:
        notes.append(f"It was fitted to a random {games.TRAINING_ROWS:,} of the rows.")
    return Outcome(
        metrics={
            "prediction": prediction,
            "base_value": average,
            "order": estimator.order,
            "coalitions": len(coalitions),
            "features": d,
            "error": np.square(ours - truth).mean(),
            "kernel_explainer_error": np.square(theirs - truth).mean(),
            "model_score": fitted.score,
        },
        tables={
            "attributions": attributions,
            "comparison": records(
                feature=table.features,
                feature_value=[table.show(row, column) for column in range(d)],
                polyshap=ours,
                kernel_explainer=theirs,
                exact=truth,
            ),
            "output": [{"name": fitted.output}],
        },
        notes=notes,
        data=[table.source],
    )


def claim(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """Explain each prediction from a fresh sample, and measure every estimate's error."""
    yield Progress(message="Fitting the models")
    cases = [("diabetes", "forest")]
    if settings.size == "full":
        cases = [(dataset, model) for dataset in CLAIM_BUDGETS for model in ("forest", "mlp")]
    fits = [_built_in(dataset, model, settings.seed) for dataset, model in cases]
    most = len(cases) * min(len(fitted.held_out) for fitted in fits)
    if settings.predictions > most:
        raise InputError(
            f"At this size only {most} held-out predictions exist; lower Items (items)."
        )
    roles = {
        "PolySHAP, order 3": "paper",
        "KernelSHAP, paired": "baseline",
        "shap's KernelExplainer": "baseline",
        "KernelSHAP, unpaired": "reference",
    }
    errors = []
    for i in range(settings.predictions):
        fitted, budget = fits[i % len(cases)], CLAIM_BUDGETS[cases[i % len(cases)][0]]
        row, d = fitted.held_out[i // len(cases)], len(fitted.data.features)
        rng = np.random.default_rng([settings.seed, i])
        paired, unpaired = method.draw(d, budget, True, rng), method.draw(d, budget, False, rng)
        values = fitted.values(row, paired.coalitions)
        estimates = [
            method.Estimator(paired, 3)(values),
            method.Estimator(paired, 1)(values),
            fitted.kernel_explainer(row, budget),
            method.Estimator(unpaired, 1)(fitted.values(row, unpaired.coalitions)),
        ]
        truth = _exact(fitted, row)
        # Relative to the values' own size, so that tables in different units can be averaged.
        errors.append(np.log10(np.square(estimates - truth).mean(1) / np.square(truth).mean()))
        each = np.array(errors).T
        gains = min(each[1:3], key=np.mean) - each[0]
        effect, typical = stats.bootstrap_mean(gains, settings.seed), 10 ** np.median(gains)
        outcome = Outcome(
            metrics={"effect": effect.value, "median_times_less_error": typical},
            tables={
                "methods": [
                    stats.method_row(name, role, stats.bootstrap_mean(error, settings.seed))
                    for (name, role), error in zip(roles.items(), each, strict=True)
                ]
            },
            claim=stats.judge(PAPER.claim.statement, effect),
            notes=[f"For the median prediction, PolySHAP has {typical:,.1f} times less error."],
            data=list({f.data.source.name: f.data.source for f in fits}.values()),
        )
        yield Progress(
            message="Explaining", fraction=(i + 1) / settings.predictions, partial=outcome
        )
    return outcome
