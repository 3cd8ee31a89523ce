"""Explaining any model's predictions, in the form that shap's own plots take."""

import functools
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import shap
from numpy.typing import NDArray

from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted
from backend.engines.polyshap.method import Array, Coalitions
from backend.engines.polyshap.planning import EstimatorRequest

CELLS = 2_000_000  # handed to the model at a time
ROWS_AT_ONCE = 32  # whose games are held in memory together
Rows = Any  # a 2-D array or a DataFrame


def game_values(
    predict: Callable[[Rows], Any], background: Rows, rows: Rows, coalitions: Coalitions
) -> Array:
    """v(S): the mean prediction with a row's features on S and the background's elsewhere.

    The result is (rows, coalitions), with a last axis of outputs if the model has several.
    """
    count = len(rows) * len(coalitions)
    background_rows, d = background.shape
    pool = _stacked(background, rows)
    step = max(1, CELLS // (background_rows * d))
    parts = []
    for first in range(0, count, step):
        row, coalition = np.divmod(np.arange(first, min(first + step, count)), len(coalitions))
        mixed = _mixed(pool, background_rows, background_rows + row, coalitions[coalition])
        outputs = _outputs(predict, mixed)
        parts.append(outputs.reshape(background_rows, len(row), *outputs.shape[1:]).mean(0))
    return np.concatenate(parts).reshape(len(rows), len(coalitions), *parts[0].shape[1:])


def _stacked(background: Rows, rows: Rows) -> Rows:
    if isinstance(background, pd.DataFrame):
        return pd.concat([background, rows], ignore_index=True)
    return np.concatenate([background, rows])


def _mixed(
    pool: Rows, background_rows: int, explained: NDArray[np.intp], present: Coalitions
) -> Rows:
    """Fill the absent features of the pool's `explained` rows from each background row in turn.

    The pool starts with the background's rows. `present` has one coalition for each explained row.
    """
    if not isinstance(pool, pd.DataFrame):
        mixed = np.where(present, pool[explained], pool[:background_rows, None])
        return mixed.reshape(-1, pool.shape[1])
    donors = np.arange(background_rows)[:, None]
    taken = (np.where(column, explained, donors).ravel() for column in present.T)
    columns = [pool.iloc[:, j].take(rows).reset_index(drop=True) for j, rows in enumerate(taken)]
    return pd.concat(columns, axis=1).set_axis(pool.columns, axis=1)


def _outputs(predict: Callable[[Rows], Any], rows: Rows) -> Array:
    outputs = np.asarray(predict(rows))
    if outputs.dtype.kind not in "biuf" or outputs.ndim > 2 or outputs.shape[:1] != (len(rows),):
        raise InputError(
            "The model must return a number, or a row of numbers, for each row. "
            "For a classifier, explain predict_proba."
        )
    if not np.isfinite(outputs).all():
        raise InputError("The model returned NaN or infinity for a row of mixed features.")
    return outputs.astype(np.float64, copy=False)


class Explainer:
    """PolySHAP for a predict function, or for a fitted model or pipeline.

    Of a model, `predict_proba` is explained if it has one, and else `predict`. Absent features are
    taken from every row of `background`, so one explanation costs `budget` times that many model
    rows: 10 to 100 are usual. If it is a DataFrame, the model gets its column names and types.
    The other arguments are those of `shapley_values`. All rows share one sample of coalitions.

    >>> explain = Explainer(lambda x: x[:, 0] * x[:, 1] + x[:, 2], np.zeros((1, 3)))
    >>> explain(np.array([[2.0, 3.0, 1.0]])).values.round(9).tolist()
    [[3.0, 3.0, 1.0]]
    """

    def __init__(
        self,
        model: Any,
        background: Any,
        *,
        budget: int = 2048,
        order: int | None = None,
        paired: bool | None = None,
        seed: int = 0,
        frontier: float = 1.0,
    ) -> None:
        self._predict = getattr(model, "predict_proba", getattr(model, "predict", model))
        if not callable(self._predict):
            raise InputError("The model must be a function, or have a method called predict.")
        self._classes = (
            getattr(model, "classes_", None) if hasattr(model, "predict_proba") else None
        )
        self._background = _table(background, "background")
        self._plan = functools.cache(EstimatorRequest(budget, order, paired, seed, frontier).plan)

    def __call__(self, rows: Any) -> shap.Explanation:
        """Explain each row. `values` is (rows, features), or (rows, features, outputs)."""
        began = time.perf_counter()
        rows, background = _in_one_format(_table(rows, "rows"), self._background)
        base = _outputs(self._predict, background).mean(0)
        values = np.zeros((len(rows), background.shape[1], *base.shape))
        # A feature that is the same in the row and in all of the background is no player.
        playing = _differing(rows, background)
        for players in np.unique(playing[playing.any(1)], axis=0):
            estimator = self._plan(int(players.sum()))
            coalitions = np.zeros((len(estimator.coalitions), len(players)), bool)
            coalitions[:, players] = estimator.coalitions
            matching = np.flatnonzero((playing == players).all(1))
            for batch in np.array_split(matching, math.ceil(len(matching) / ROWS_AT_ONCE)):
                games = game_values(self._predict, background, rows.take(batch, axis=0), coalitions)
                values[np.ix_(batch, players)] = np.apply_along_axis(estimator, 1, games)
        named = isinstance(rows, pd.DataFrame)
        return shap.Explanation(
            values,
            base_values=np.repeat(base[None], len(rows), 0),
            data=np.asarray(rows),
            feature_names=[str(c) for c in rows.columns] if named else None,
            output_names=None if self._classes is None else [str(c) for c in self._classes],
            compute_time=time.perf_counter() - began,
        )


def _table(given: Any, name: str) -> Rows:
    if isinstance(given, pd.Series):
        given = given.to_frame().T.infer_objects()
    table = given if isinstance(given, pd.DataFrame) else np.atleast_2d(given)
    if table.ndim != 2 or 0 in table.shape or np.ndim(given) == 0 or hasattr(given, "toarray"):
        raise InputError(f"`{name}` must be a DataFrame or a dense 2-D array, and not empty.")
    return table


def _in_one_format(rows: Rows, background: Rows) -> tuple[Rows, Rows]:
    """Return both as arrays, or both as DataFrames with the background's columns."""
    if isinstance(rows, pd.DataFrame) and isinstance(background, pd.DataFrame):
        if missing := [name for name in background.columns if name not in rows.columns]:
            raise InputError(f"The rows lack the background's column {quote(missing[0])}.")
        return _with_types_of(rows[background.columns], background), background
    if rows.shape[1] != background.shape[1]:
        raise InputError(
            f"The rows have {counted(rows.shape[1], 'feature')}, and the background "
            f"{background.shape[1]}."
        )
    if isinstance(background, pd.DataFrame):
        return _with_types_of(
            pd.DataFrame(rows, columns=background.columns), background
        ), background
    if isinstance(rows, pd.DataFrame):
        return rows, _with_types_of(pd.DataFrame(background, columns=rows.columns), rows)
    return rows, background


def _with_types_of(frame: pd.DataFrame, like: pd.DataFrame) -> pd.DataFrame:
    """Give the frame `like`'s column types, wherever that changes no value."""
    frame = frame.infer_objects()
    for name, dtype in like.dtypes.items():
        column = frame[name]
        if (
            isinstance(dtype, pd.CategoricalDtype)
            and not column.dropna().isin(dtype.categories).all()
        ):
            continue
        try:
            cast = column.astype(dtype)
        except (TypeError, ValueError):
            continue
        if _same(cast.to_numpy(object), column.to_numpy(object)).all():
            frame[name] = cast
    return frame


def _same(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.bool_]:
    """Compare cell by cell, with gaps equal to each other."""
    if a.dtype == object or b.dtype == object:
        a, b = (np.where(pd.isna(cells), np.array(None), cells) for cells in (a, b))
    return np.asarray((a == b) | (pd.isna(a) & pd.isna(b)))


def _differing(rows: Rows, background: Rows) -> Coalitions:
    """Mark the features of each row that differ from at least one row of the background."""
    cells, others = np.asarray(rows), np.asarray(background)
    return np.asarray(~(_same(others, others[:1]).all(0) & _same(cells, others[:1])))
