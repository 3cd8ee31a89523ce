"""The page's settings as an estimator, and what a result says about it."""

import numpy as np

from backend.core.contract.results import Record
from backend.engines.polyshap.adaptive import Adaptive
from backend.engines.polyshap.exact import Enumeration
from backend.engines.polyshap.method import Array
from backend.engines.polyshap.planning import Fit, Request
from backend.engines.polyshap.settings import Estimate


def request(settings: Estimate) -> Request:
    """With pairing left on, the automatic mode may still find the budget too small for it."""
    paired = None if settings.paired else False
    return Request(
        settings.budget, settings.order or None, paired, settings.seed, settings.frontier
    )


def describe(fit: Fit) -> Record:
    """The fit in words, and whether its coalitions came in pairs."""
    names: dict[type, str] = {Enumeration: "enumeration", Adaptive: "automatic fit"}
    name = names.get(type(fit), f"order-{fit.order} fit")
    return {"fit": name, "paired": bool((2 * fit.coalitions.sum(0) == len(fit.coalitions)).all())}


def strongest(interactions: Array | None, names: list[str], count: int = 500) -> list[Record]:
    """The largest interactions, with the two players' numbers and names."""
    if interactions is None:
        return []
    first, second = np.triu_indices(len(interactions), 1)
    ranked = np.argsort(-np.abs(interactions[first, second]), kind="stable")[:count]
    pairs = zip(first[ranked], second[ranked], strict=True)
    return [
        {"i": i, "j": j, "first": names[i], "second": names[j], "value": interactions[i, j]}
        for i, j in pairs
    ]
