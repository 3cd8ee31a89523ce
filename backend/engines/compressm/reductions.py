"""The three choices of which states to keep: the paper's method, and its two controls."""

import numpy as np

from backend.engines.compressm import method
from backend.engines.compressm.method import DiagonalSystem


def reduce(
    system: DiagonalSystem, states: int, keep: str, rng: np.random.Generator
) -> DiagonalSystem:
    """Keep the balanced states of `largest` or `smallest` σ, or `random` unbalanced states."""
    if keep == "largest":
        return method.balanced_truncation(system, states)
    if states >= len(system.poles):
        return system
    if keep == "random":
        chosen = rng.permutation(len(system.poles))[:states]
        return DiagonalSystem(system.poles[chosen], system.b[chosen], system.c[:, chosen])
    _, t_left, t_right = method.balance(system)
    return method.project(system, t_left[-states:], t_right[:, -states:])
