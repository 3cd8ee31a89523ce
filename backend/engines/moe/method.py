"""Capacity-aware inference: cap the busiest experts, so that no device keeps the rest waiting.

He, Cai, Huang and Li, ICLR 2026, arXiv 2503.05066.

A mixture-of-experts layer sends each of t tokens to k of its n experts. The experts sit on
different devices, and the layer ends when the slowest does. Some experts are far more popular
than the mean load t·k/n, so each gets a capacity, and what is over it is dropped.
"""

import math
from fractions import Fraction
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from backend.core.errors import InputError, quote

Scores = NDArray[np.floating]  # (tokens, experts): the router's softmax over all experts
Mask = NDArray[np.bool_]  # (tokens, experts): the pairs that are computed
POLICIES = ("score", "order", "reverse", "random", "expanded")


def capacity(gamma: float, tokens: int, top_k: int, experts: int) -> int:
    """C = ⌈γ·k·t/n⌉, at most t. In fractions, since floats make 1.1·50 more than 55."""
    if gamma >= experts:
        return tokens
    return min(
        tokens, math.ceil(Fraction(gamma).limit_denominator(10**6) * top_k * tokens / experts)
    )


def _largest(values: Scores, count: int, axis: int) -> Mask:
    """Mark exactly `count` values along an axis. Ties go to the lower index."""
    mask = np.zeros(values.shape, bool)
    order = np.argsort(-values, axis=axis, kind="stable")
    np.put_along_axis(mask, order.take(np.arange(count), axis), True, axis)
    return mask


def dropless(scores: Scores, top_k: int) -> Mask:
    """Ordinary routing: each token goes to its k best experts."""
    return _largest(scores, top_k, axis=1)


def homes(count: int, devices: int) -> NDArray[np.intp]:
    """The device of each token or expert: consecutive blocks, as equal as can be."""
    return np.arange(count) * devices // count


def local(tokens: int, experts: int, devices: int) -> Mask:
    """The pairs whose expert is on the token's own device."""
    return np.equal.outer(homes(tokens, devices), homes(experts, devices))


def cap(scores: Scores, wanted: Mask, limit: int, policy: str, rng: np.random.Generator) -> Mask:
    """Token Drop: each expert keeps the `limit` candidates of highest priority."""
    position = np.arange(len(scores), dtype=np.float64)[:, None]
    priority = {"order": -position, "reverse": position}.get(policy, scores)
    if policy == "random":
        priority = rng.random(scores.shape)
    return wanted & _largest(np.where(wanted, priority, -np.inf), limit, axis=0)


def keep(
    scores: Scores,
    chosen: Mask,
    gamma: float,
    policy: str,
    devices: int,
    per_device: bool,
    rng: np.random.Generator,
) -> Mask:
    """Apply a policy to the dropless routing `chosen`.

    Expanded Drop first offers every token to its own device's experts as well, which costs no
    traffic and fills their spare capacity. The paper caps `per_device`: each caps its own tokens
    before sending them. Otherwise one cap covers the batch.
    """
    (tokens, experts), top_k = scores.shape, int(chosen[0].sum())
    wanted = chosen | local(tokens, experts, devices) if policy == "expanded" else chosen
    sources = homes(tokens, devices if per_device else 1)
    kept = np.zeros_like(chosen)
    for source in np.unique(sources):
        rows = sources == source
        limit = capacity(gamma, int(rows.sum()), top_k, experts)
        kept[rows] = cap(scores[rows], wanted[rows], limit, policy, rng)
    return kept


def device_loads(kept: Mask, devices: int) -> NDArray[np.intp]:
    """Pairs computed on each device. In our latency model the layer takes as long as the most."""
    return np.bincount(homes(kept.shape[1], devices), kept.sum(0), devices).astype(np.intp)


def route(
    scores: ArrayLike,
    top_k: int,
    gamma: float,
    *,
    policy: str = "score",
    devices: int = 1,
    seed: int = 0,
) -> Mask:
    """The token-expert pairs that are kept under capacity factor `gamma`, as a boolean mask.

    `scores` is the router's softmax, tokens x experts. `policy` is `score`, `order`, `reverse`,
    `random` (drawn from `seed`) or `expanded`. Tokens and experts are split over `devices` in
    consecutive blocks, and each device caps its own tokens. `gamma` may be infinite.

    >>> route([[0.6, 0.4], [0.9, 0.1]], top_k=1, gamma=1).tolist()
    [[False, False], [True, False]]
    """
    try:
        matrix = np.asarray(scores, dtype=np.float64)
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
    rng = np.random.default_rng(seed)
    return keep(matrix, dropless(matrix, top_k), float(gamma), policy, devices, True, rng)
