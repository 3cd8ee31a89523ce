"""Capacity-aware inference: cap the busiest experts, so that no device keeps the rest waiting.

He, Cai, Huang and Li, ICLR 2026, arXiv 2503.05066.

A mixture-of-experts layer sends each of t tokens to k of its n experts. The experts sit on
different devices, and the layer ends when the slowest does. Some experts are far more popular
than the mean load t·k/n, so each gets a capacity, and what is over it is dropped.
"""

import functools
import math
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from backend.core.contract.errors import InputError, quote

Scores = NDArray[np.floating]  # (tokens, experts): the router's softmax over all experts
Mask = NDArray[np.bool_]  # (tokens, experts): the pairs that are computed
Counts = NDArray[np.intp]
POLICIES = ("score", "order", "reverse", "random", "expanded", "expert")


@dataclass(frozen=True)
class Rule:
    """A way to cap a layer.

    With `at_source`, as in the paper, each device caps its own tokens before sending them;
    without, one cap covers the batch. If `pooled`, a device's experts share their capacity.
    Beyond the paper, `shares` scales γ layer by layer, and `renormalise` is for `gates`.
    """

    gamma: float = math.inf
    policy: str = "score"
    devices: int = 1
    at_source: bool = False
    pooled: bool = False
    shares: tuple[float, ...] = ()
    renormalise: bool = False

    def gamma_of(self, layer: int) -> float:
        """The capacity factor of one layer."""
        return self.gamma * self.shares[layer] if self.shares else self.gamma


@functools.lru_cache(1024)
def capacity(gamma: float, tokens: int, top_k: int, experts: int, sharing: int = 1) -> int:
    """C = ⌈γ·k·t/n⌉, at most t; for m experts `sharing` one capacity, ⌈m·γ·k·t/n⌉.

    In fractions, since floats make 1.1·50 more than 55.
    """
    factor = Fraction(min(gamma, experts)).limit_denominator(10**6)
    return min(tokens * sharing, max(math.ceil(factor * sharing * top_k * tokens / experts), 1))


def homes(count: int, devices: int) -> Counts:
    """The device of each token or expert: consecutive blocks, as equal as can be."""
    return np.arange(count) * devices // count


def local(tokens: int, experts: int, devices: int) -> Mask:
    """The pairs whose expert is on the token's own device."""
    return np.equal.outer(homes(tokens, devices), homes(experts, devices))


def _best(priority: Scores, counts: Counts) -> Mask:
    """Mark the `counts` highest of each row, leaving out -∞. Ties go to the lower index."""
    edge = np.sort(priority)[np.arange(len(priority)), -counts][:, None]
    marked: Mask = priority >= np.maximum(edge, np.finfo(priority.dtype).min)
    if len(over := np.flatnonzero(np.count_nonzero(marked, axis=1) > counts)):
        above, tied = priority[over] > edge[over], priority[over] == edge[over]
        room = counts[over] - above.sum(1)
        marked[over] = above | (tied & (tied.cumsum(1) <= room[:, None]))
    return marked


def dropless(scores: Scores, top_k: int) -> Mask:
    """Ordinary routing: each token goes to its k best experts."""
    return _best(scores, np.full(len(scores), top_k))


def _blocks(count: int, parts: int) -> tuple[Counts, Mask]:
    """The members of each block of `homes`, as rows of one length, and which of them are real."""
    sizes = np.bincount(homes(count, min(parts, count)))
    real = np.arange(sizes.max()) < sizes[:, None]
    return real.cumsum().reshape(real.shape) - 1, real


def cap(priority: Scores, top_k: int, gamma: float, sources: int, holders: int) -> Mask:
    """Token Drop: each queue keeps its candidates of highest priority, up to its capacity.

    There is one queue for each block of tokens (`sources`) and block of experts (`holders`).
    """
    tokens, experts = priority.shape
    (rows, real_rows), (columns, real_columns) = _blocks(tokens, sources), _blocks(experts, holders)
    lengths, widths = real_rows.sum(1), real_columns.sum(1)
    limits = np.zeros((len(rows), len(columns)), np.intp)
    for t in set(lengths.tolist()):
        for m in set(widths.tolist()):
            limits[np.outer(lengths == t, widths == m)] = capacity(gamma, t, top_k, experts, m)
    grid = priority.take(rows, 0).take(columns, 2)  # source, its token, holder, its expert
    grid[~real_rows] = grid[:, :, ~real_columns] = -np.inf
    queues = grid.swapaxes(1, 2)
    kept = queues > -np.inf
    if (over := kept.sum((2, 3)) > limits).any():
        long = queues[over]
        kept[over] = _best(long.reshape(len(long), -1), limits[over]).reshape(long.shape)
    whole: Mask = kept.swapaxes(1, 2)[real_rows][:, real_columns]
    return whole


def skip_experts(loads: Counts) -> Mask:
    """Expert Drop, the baseline: the experts left when the least loaded tenth is skipped."""
    count = min(max(round(len(loads) / 10), 1), len(loads) - 1)
    return ~np.isin(np.arange(len(loads)), np.argsort(loads, kind="stable")[:count])


def keep(
    scores: Scores, chosen: Mask, rule: Rule, rng: np.random.Generator, layer: int = 0
) -> Mask:
    """Apply a rule to the dropless routing `chosen`.

    Expanded Drop first offers every token to its own device's experts as well, which costs no
    traffic and fills their spare capacity.
    """
    (tokens, experts), top_k = scores.shape, int(chosen[0].sum())
    if rule.policy == "expert":
        return chosen & skip_experts(chosen.sum(0))
    wanted = chosen | local(tokens, experts, rule.devices) if rule.policy == "expanded" else chosen
    if rule.gamma_of(layer) >= experts:
        return wanted
    position: Scores = np.arange(tokens, dtype=np.float32)[:, None]
    priority = {"order": -position, "reverse": position}.get(rule.policy, scores)
    if rule.policy == "random":
        priority = rng.random(scores.shape)
    return cap(
        np.where(wanted, priority, -np.inf),
        top_k,
        rule.gamma_of(layer),
        sources=rule.devices if rule.at_source else 1,
        holders=rule.devices if rule.pooled else experts,
    )


def gates(scores: Scores, chosen: Mask, kept: Mask, renormalise: bool) -> Scores:
    """Each kept pair's weight, as a share of what the token's chosen experts weighed together.

    In the paper a dropped pair's share is lost. Renormalising hands it to the token's others.
    """
    total = (scores * (kept if renormalise else chosen)).sum(1, keepdims=True)
    shares: Scores = scores * kept / np.maximum(total, 1e-20)
    return shares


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
    rule = Rule(float(gamma), policy, int(devices), at_source=True, pooled=limit == "device")
    return keep(matrix, dropless(matrix, int(top_k)), rule, np.random.default_rng(seed))
