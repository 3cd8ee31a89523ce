"""Finding the coalitions of a sample that are each other's complement."""

import numpy as np
from numpy.typing import NDArray

from backend.engines.polyshap.method import Coalitions


def complementary_pairs(coalitions: Coalitions) -> NDArray[np.intp]:
    """Return their row numbers as (pairs, 2), with the earlier row of each pair first."""
    row_numbers = {row.tobytes(): i for i, row in enumerate(coalitions)}
    complements = [row_numbers.get(row.tobytes(), -1) for row in ~coalitions]
    return np.array([(i, j) for i, j in enumerate(complements) if i < j])
