"""Capacity-aware inference: cap the busiest experts, so that no device keeps the rest waiting.

He, Cai, Huang and Li, ICLR 2026, arXiv 2503.05066.

A mixture-of-experts layer has n experts E_j. Its router gives each of t tokens a softmax s_ij over
the experts, and sends the token to its k best. The experts sit on different devices, and the layer
ends when the slowest device does: the straggler effect. Popular experts get several times the mean
load N̄ = t·k/n, so the paper gives every expert a capacity C = γ·N̄. Nothing is retrained.

One layer, from its router's scores to its output:

1. `dropless` marks each token's k best experts, as the model would without a cap.
2. `capacity_aware_routing` decides which token-expert pairs are computed, by Token Drop
   (Algorithm 1) or Expanded Drop (Algorithm 2).
3. `gates` weighs the kept pairs, and the model computes y_i = Σ_j g_ij·E_j(x_i). A token that lost
   every expert gets y_i = 0, and goes on through the residual connection.

`rules.py` calls these steps on recorded scores, and `hook.py` inside a real model's layers.

Where we depart from the paper: C is rounded up, as in the authors' code, and devices are simulated
by splitting tokens and experts into consecutive blocks. A capacity that a device's experts share is
our reading of the ICLR version. The paper's baselines are in `baselines.py`, and our own
variants in `rules.py`.
"""

import functools
import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from backend.engines.moe.queues import ExpertQueues, consecutive_blocks, mark_highest

Scores = NDArray[np.floating]  # (tokens, experts): the router's softmax s_ij over all experts
Mask = NDArray[np.bool_]  # (tokens, experts): a set of token-expert pairs
Counts = NDArray[np.integer]


def dropless(scores: Scores, top_k: int) -> Mask:
    """Ordinary routing, with no capacity: each token goes to its k best experts."""
    # `mark_highest` marks the given number of largest entries in each row.
    return mark_highest(scores, np.full(len(scores), top_k))


@functools.lru_cache(1024)
def capacity(gamma: float, tokens: int, top_k: int, experts: int, group_size: int = 1) -> int:
    """How many pairs an expert may take, or a group of m experts that share one capacity.

    The result is at least 1, and at most all m·t pairs.
    """
    # γ is made a fraction, because in floats 1.1·50 is more than 55 and would round up to 56.
    exact_gamma = Fraction(min(gamma, experts)).limit_denominator(10**6)
    # C = ⌈m·γ·N̄⌉, with N̄ = t·k/n
    pairs = math.ceil(group_size * exact_gamma * tokens * top_k / experts)
    return min(max(pairs, 1), group_size * tokens)


def local_pairs(tokens: int, experts: int, devices: int) -> Mask:
    """The pairs whose expert is on the token's own device, so that no traffic is needed."""
    token_device = consecutive_blocks(tokens, devices)  # (tokens,)
    expert_device = consecutive_blocks(experts, devices)  # (experts,)
    return np.equal.outer(token_device, expert_device)


def drop_over_capacity(
    candidates: Mask, priority: Scores, top_k: int, gamma: float, sources: int, expert_groups: int
) -> Mask:
    """Let each expert keep its C candidates of highest priority. The rest are not rerouted.

    The tokens come from `sources` devices, each of which caps its own tokens. The experts form
    `expert_groups` groups that each have one capacity; usually every expert is its own group.
    So there is one queue of candidates for each source and group.
    """
    tokens, experts = candidates.shape
    queues = ExpertQueues(tokens, experts, sources, expert_groups)
    # C_d = ⌈m·γ·k·t_d/n⌉, for the t_d tokens of source d and a group of m experts
    capacities = queues.from_sizes(lambda t_d, m: capacity(gamma, t_d, top_k, experts, m))
    # `split` rearranges the pairs into one row for each queue, and `merge` undoes that.
    waiting = queues.split(np.where(candidates, priority, -np.inf))  # (queues, pairs in a queue)

    kept = waiting > -np.inf
    # An overloaded queue, N_j > C, keeps its top C. Every other queue is left as it is.
    overloaded = kept.sum(1) > capacities
    if overloaded.any():
        kept[overloaded] = mark_highest(waiting[overloaded], capacities[overloaded])
    return queues.merge(kept)


def capacity_aware_routing(
    scores: Scores,
    chosen: Mask,
    gamma: float,
    devices: int,
    *,
    expanded: bool = False,
    priority: Scores | None = None,
    cap_at_source: bool = True,
    shared_capacity: bool = False,
) -> Mask:
    """The pairs that one layer computes: Token Drop, or Expanded Drop if `expanded`.

    `chosen` is the dropless routing, and `gamma` the capacity factor γ. Pairs are ranked by their
    router score, unless a baseline gives another `priority`. With `cap_at_source`, as in the paper,
    each device caps its own tokens before it sends them; without, one cap covers the whole batch.
    With `shared_capacity`, the experts of a device have one capacity between them.
    """
    tokens, experts = scores.shape
    top_k = int(chosen[0].sum())

    # Token Drop: a token's candidates are its top k experts.
    candidates = chosen
    if expanded:
        # Expanded Drop: top k ∪ the experts on the token's device, which fills spare capacity.
        # A token may then end with more than k experts, and the paper does not trim them.
        candidates = chosen | local_pairs(tokens, experts, devices)

    if gamma >= experts:  # then C ≥ t, and no expert can be overloaded
        return candidates
    return drop_over_capacity(
        candidates,
        scores if priority is None else priority,
        top_k,
        gamma,
        sources=devices if cap_at_source else 1,
        expert_groups=devices if shared_capacity else experts,
    )


def gates(scores: Scores, chosen: Mask, kept: Mask) -> Scores:
    """Each pair's weight g_ij, as a share of what the token's `chosen` experts weighed together.

    A kept pair weighs what it would without a cap, and a dropped pair's share is lost.
    """
    # g_ij = s_ij·[ij is kept] / Σ_{j' in top k} s_ij'
    total = (scores * chosen).sum(1, keepdims=True)  # (tokens, 1)
    weights: Scores = scores * kept / np.maximum(total, 1e-20)
    return weights


def straggler_loads(device_loads: Counts) -> Counts:
    """The paper's model of latency: a layer takes as long as its busiest device.

    `device_loads` is (layers, devices), in pairs. The result is (layers,).
    """
    # L ∝ max_d Σ_{j on device d} N_j
    busiest: Counts = device_loads.max(1)
    return busiest
