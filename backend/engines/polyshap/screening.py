"""Refuses a table with too many features by its first rows."""

import numpy as np

from backend.core.contract import config
from backend.core.contract.settings import Upload
from backend.core.data.reading import Table, read_table
from backend.engines.polyshap.settings import Explain

HEAD = 200


def _surely_a_feature(table: Table, name: str) -> bool:
    """Whether it holds numbers that vary, and repeat or have decimals as ids do not."""
    if (values := table.numbers(name)) is None:
        return False
    values = values[~np.isnan(values)]
    distinct = len(np.unique(values))
    return distinct > 1 and bool(distinct < len(values) or (values % 1).any())


def screen(upload: Upload, settings: Explain) -> None:
    """One column is the target."""
    table = read_table(upload, settings, head=HEAD)
    if len(table.columns) > config.FEATURES.value + 1:
        features = sum(_surely_a_feature(table, name) for name in table.columns) - 1
        config.FEATURES.check(features, f"A table of {len(table.columns):,} columns")
