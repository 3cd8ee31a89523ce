"""PolySHAP on a fitted model's held-out rows, beside shap and the exact values."""

import hashlib
from collections.abc import Hashable

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Record, Steps, records
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.engines.polyshap import baselines, data, edits, games, options
from backend.engines.polyshap.exact import Enumeration
from backend.engines.polyshap.games import Fitted
from backend.engines.polyshap.method import Array
from backend.engines.polyshap.settings import Explain

MAX_EXACT_FEATURES = 13
_FITTING = {"model", "seed", "target", "task", "header_row", "decimal", "encoding"}
_uploaded: Memo[Fitted] = Memo(2)
_explained: Memo[Array] = Memo(500)  # so that an edit, or another row, costs one explanation


def _fitted(settings: Explain, upload: Upload | None) -> tuple[Hashable, Fitted]:
    """The model, and what tells it from others."""
    if upload is None:
        key: tuple[Hashable, ...] = (settings.dataset, settings.model, settings.seed)
        return key, games.built_in(*key)
    digest = hashlib.sha256(upload.content).digest()
    key = (upload.name, digest, settings.model_dump_json(include=_FITTING))
    return key, _uploaded.get(key) or _uploaded.put(
        key, games.fit(data.uploaded(upload, settings), settings.model, settings.seed)
    )


def run(settings: Explain, upload: Upload | None) -> Steps[Outcome]:
    """Explain held-out rows with one sample of coalitions, and look closely at one of them."""
    yield Progress(message="Fitting the model")
    identity, fitted = _fitted(settings, upload)
    fitted, request = fitted.explaining(settings.explained), options.request(settings)
    table, d = fitted.data, len(fitted.data.features)
    if settings.row >= len(fitted.held_out):
        raise InputError(
            f"Only {len(fitted.held_out)} rows are held out; choose a lower Row (row)."
        )
    numbers = fitted.held_out[: max(settings.rows, settings.row + 1)]
    rows = table.x[numbers]
    original = rows[settings.row].copy()
    row = rows[settings.row] = edits.apply(settings.edits, table, original)
    fit = request.plan(d)

    def key(x: Array) -> Hashable:
        return identity, fitted.explained_class, request, x.tobytes()

    def explained(x: Array, values: Array | None = None) -> Array:
        if (found := _explained.get(key(x))) is not None:
            return found
        return _explained.put(
            key(x), fit(fitted.values(x, fit.coalitions) if values is None else values)
        )

    values = fitted.values(row, fit.coalitions)
    ours, truth = explained(row, values), np.full(d, np.nan)
    theirs = baselines.kernel_explainer(fitted.predict, fitted.background, row, len(values))
    if d <= MAX_EXACT_FEATURES:
        exact = Enumeration(d)
        truth = exact(fitted.values(row, exact.coalitions))
    attributions: list[Record] = []
    new = [_explained.get(key(x)) is None for x in rows]
    ahead = fitted.games(rows[new], fit.coalitions)
    for i, (number, x) in enumerate(zip(numbers, rows, strict=True)):
        yield Progress(message="Explaining rows", fraction=i / len(rows))
        attributions += records(
            row=[i] * d,
            feature=table.features,
            value=explained(x, next(ahead) if new[i] else None),
            data_row=[number] * d,
            feature_value=[table.show(*cell) for cell in enumerate(x)],
        )
    prediction, before = fitted.predict(np.array([row, original]))
    return Outcome(
        metrics={
            "prediction": prediction,
            "unedited_prediction": before,
            "base_value": values[0],
            "order": fit.order,
            "coalitions": len(values),
            "features": d,
            "error": np.square(ours - truth).mean(),
            "kernel_explainer_error": np.square(theirs - truth).mean(),
            "model_score": fitted.score,
        },
        tables={
            "attributions": attributions,
            "comparison": records(
                feature=table.features,
                feature_value=[table.show(*cell) for cell in enumerate(row)],
                polyshap=ours,
                kernel_explainer=theirs,
                exact=truth,
                unedited=explained(original),
            ),
            "interactions": options.strongest(fit.interactions(values), table.features),
            "row": edits.ranges(table, original, row),
            "output": [{"name": fitted.output} | options.describe(fit)],
        },
        notes=[*table.notes, *fitted.notes],
        data=[table.source],
    )
