"""`polyshap.claim` on a user's table."""

from dataclasses import replace

import numpy as np

from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted, number
from backend.core.contract.results import Steps
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.core.stats.design import (
    Scores,
    SeedValues,
    Weights,
    mean,
)
from backend.core.stats.own_data import OwnDataCheck, OwnDataOutcome
from backend.core.stats.power import HeldOutSample
from backend.core.stats.scorebook import Scorebook
from backend.engines.polyshap import comparison, data, games
from backend.engines.polyshap.comparison import JUDGED_AT, EstimatorScorer
from backend.engines.polyshap.data import FeatureTable
from backend.engines.polyshap.findings import ON_OWN_DATA
from backend.engines.polyshap.settings import PolyShapClaimSettings

PREDICTIONS = {"quick": 4, "full": 12}  # for each seed


def _enumerable(table: FeatureTable, seed: int) -> FeatureTable:
    """The table with no more features than can be enumerated. One with very few is refused."""
    count, most = len(table.features), max(JUDGED_AT)
    if count < min(JUDGED_AT):
        raise InputError(
            f"With {counted(count, 'feature')} there are only {number(2**count)} coalitions, so "
            "the exact Shapley values are cheap, and no estimator is needed. Comparing estimators "
            f"takes {min(JUDGED_AT)} features or more."
        )
    if count <= most:
        return table
    kept = sorted(pairing.stream(seed, "features").permutation(count)[:most].tolist())
    names = [table.features[column] for column in kept]
    note = f"The seed drew {most} of the {count} features: {', '.join(map(quote, names))}."
    return replace(
        table,
        x=table.x[:, kept],
        features=names,
        levels={i: table.levels[column] for i, column in enumerate(kept) if column in table.levels},
        notes=[*table.notes, note],
        file=None,
    )


def _log_error(errors: Scores, weights: Weights) -> SeedValues:
    return np.asarray(np.log10(np.maximum(mean(errors, weights), comparison.GOOD_ENOUGH)))


def run(settings: PolyShapClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Score every estimator against the exact values, for models of the user's table."""
    table = _enumerable(data.uploaded(upload, settings), settings.seed)
    (finding,) = ON_OWN_DATA
    items = range(min(PREDICTIONS[settings.size], len(table.y) // 5))
    # scikit-learn takes no seed from 2³² on.
    scorer = EstimatorScorer(lambda _, seed: games.fit(table, settings.model, seed % 2**32), 1)
    note = (
        f"Each seed explains {counted(len(items), 'prediction')} of {quote(table.target)}, from "
        f"{number(JUDGED_AT[len(table.features)])} coalitions."
    )
    sample = HeldOutSample("prediction", len(items), None, len(table.y))
    check = OwnDataCheck(settings, table.source, sample, [*table.notes, note])
    book = Scorebook(scorer.errors)
    rivals = dict.fromkeys(finding.baselines)
    yield from check.tune(book, rivals, items, _log_error, lower_is_better=True)
    design = replace(check.design(items, metric=_log_error), fresh_items=True)
    return (yield from check.test({finding: check.study(book, design)}))
