"""`route`, the public function: one layer's routing, with its arguments checked."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from backend.core.contract.errors import InputError, quote
from backend.engines.moe.method import Mask, dropless
from backend.engines.moe.rules import POLICIES, RoutingRule


def route(
    scores: ArrayLike,
    top_k: int,
    gamma: float,
    *,
    policy: str = "score",
    devices: int = 1,
    seed: int = 0,
    limit: str = "expert",
) -> Mask:
    """The token-expert pairs that are kept under capacity factor `gamma`, as a boolean mask.

    `scores` is the router's softmax, tokens x experts. `policy` is `score`, `order`, `reverse`,
    `random` (drawn from `seed`), `expanded`, or `expert` (Expert Drop, which has no capacity).
    Tokens and experts are split over `devices` in consecutive blocks, and each device caps its own
    tokens. The `limit` is on each `expert`, or on each `device`. `gamma` may be infinite.

    >>> route([[0.6, 0.4], [0.9, 0.1]], top_k=1, gamma=1).tolist()
    [[False, False], [True, False]]
    """
    try:
        matrix = np.asarray(scores)
        matrix = matrix if matrix.dtype == np.float32 else np.asarray(scores, dtype=np.float64)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise InputError("scores must be a matrix of finite numbers, tokens by experts.")
    for name, count in (("top_k", top_k), ("devices", devices)):
        if not isinstance(count, Integral) or not 1 <= int(count) <= matrix.shape[1]:
            raise InputError(
                f"{name} must be a whole number from 1 to {matrix.shape[1]} (the experts)."
            )
    if not isinstance(gamma, Real) or not float(gamma) > 0:
        raise InputError("gamma must be a number above 0.")
    if policy not in POLICIES:
        raise InputError(f"policy must be one of {', '.join(POLICIES)}, not {quote(policy)}.")
    if limit not in ("expert", "device"):
        raise InputError(f"limit must be expert or device, not {quote(limit)}.")
    rule = RoutingRule(
        float(gamma), policy, int(devices), cap_at_source=True, shared_capacity=limit == "device"
    )
    return rule.kept_pairs(matrix, dropless(matrix, int(top_k)), np.random.default_rng(seed))
