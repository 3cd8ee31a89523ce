"""Refuses a table with too many features by its first rows."""

import numpy as np

from backend.core.contract import config
from backend.core.contract.numerals import number
from backend.core.contract.settings import Upload
from backend.core.data.reading import Table, read_table
from backend.engines.polyshap.settings import PolyShapTableSettings

SCREENED_ROWS = 200


def _surely_a_feature(table: Table, name: str) -> bool:
    """Whether a column holds numbers that vary and, unlike ids, repeat or have decimals."""
    if (values := table.numbers(name)) is None:
        return False
    values = values[~np.isnan(values)]
    distinct = len(np.unique(values))
    return distinct > 1 and bool(distinct < len(values) or (values % 1).any())


def screen(upload: Upload, settings: PolyShapTableSettings) -> None:
    """Count the features in the first rows, allowing one column for the target."""
    table = read_table(upload, settings, head=SCREENED_ROWS)
    if len(table.columns) > config.FEATURES.value + 1:
        features = sum(_surely_a_feature(table, name) for name in table.columns) - 1
        config.FEATURES.check(features, f"A table of {number(len(table.columns))} columns")
