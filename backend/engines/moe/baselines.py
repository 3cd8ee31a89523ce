"""What the paper compares dropping by score with: three naive priorities, and Expert Drop."""

import numpy as np

from backend.engines.moe.method import Mask, Scores


def priority(policy: str, tokens: int, experts: int, rng: np.random.Generator) -> Scores | None:
    """The ranking of pairs under a naive policy, or None for a policy that ranks by score."""
    if policy == "random":
        return rng.random((tokens, experts))
    if policy in ("order", "reverse"):
        position = np.arange(tokens, dtype=np.float32)[:, None]  # the same for every expert
        return -position if policy == "order" else position
    return None


def expert_drop(chosen: Mask) -> Mask:
    """Expert Drop: the pairs that are left when the least loaded tenth of experts is skipped."""
    loads = chosen.sum(0)
    count = min(max(round(len(loads) / 10), 1), len(loads) - 1)
    skipped = np.argsort(loads, kind="stable")[:count]
    return chosen & ~np.isin(np.arange(len(loads)), skipped)
