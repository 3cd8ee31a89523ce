"""Columns of numbers that only name the rows. In a sorted file, they give the answer away."""

import re

import numpy as np
from numpy.typing import NDArray

_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|index|key|no)\.?$|^id[\W_])|[a-z]I[dD]$")


def why_an_identifier(
    name: str, column: NDArray[np.float64], used: NDArray[np.bool_]
) -> str | None:
    """Say why a column is taken for an identifier, or return None. A model sees the rows `used`."""
    if (np.diff(np.sort(column)) == 1).all():
        return "it only counts the rows"
    values = column[used]
    if _NAME.search(name) and len(np.unique(values)) == len(values) and not (values % 1).any():
        return "its name, and a different whole number in each row, make it look like an id"
    return None
