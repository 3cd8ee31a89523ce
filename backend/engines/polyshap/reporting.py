"""The tables in which the explanations of a row and of a sentence describe their fit."""

import numpy as np

from backend.engines.polyshap.adaptive import AdaptiveEstimator
from backend.engines.polyshap.exact import ExactEnumeration
from backend.engines.polyshap.method import Array, ShapleyEstimator
from backend.engines.polyshap.outputs import PolyShapInteractionRow, PolyShapOutputRow

MAX_INTERACTIONS = 500


def output_row(name: str, estimator: ShapleyEstimator) -> PolyShapOutputRow:
    """Name what is explained and the estimator, and say whether its coalitions came in pairs."""
    kinds: dict[type, str] = {ExactEnumeration: "enumeration", AdaptiveEstimator: "automatic fit"}
    fit = kinds.get(type(estimator), f"order-{estimator.order} fit")
    # In a paired sample, every player is in exactly half of the coalitions.
    paired = (2 * estimator.coalitions.sum(0) == len(estimator.coalitions)).all()
    return PolyShapOutputRow(name=name, fit=fit, paired=bool(paired))


def strongest_interactions(
    interactions: Array | None, names: list[str]
) -> list[PolyShapInteractionRow]:
    """List the largest interactions, with the two players' numbers and names."""
    if interactions is None:
        return []
    first, second = np.triu_indices(len(interactions), 1)
    ranked = np.argsort(-np.abs(interactions[first, second]), kind="stable")[:MAX_INTERACTIONS]
    return [
        PolyShapInteractionRow(i=i, j=j, first=names[i], second=names[j], value=interactions[i, j])
        for i, j in zip(first[ranked].tolist(), second[ranked].tolist(), strict=True)
    ]
