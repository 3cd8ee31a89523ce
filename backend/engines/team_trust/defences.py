"""Our defences against a lying assistant: an alarm, a cap on its influence, and a short memory.

The paper tests no defence. The fourth, that the assistant answers first, is in `simulation.py`.
"""

import math

import numpy as np

from backend.engines.team_trust.method import Array

CAP = 0.1  # the assistant's largest share of a person's influence
SHORTER_MEMORY = 0.5  # the factor on how much of the past a teammate keeps after each round


def cusum_step(evidence: Array, was_right: Array) -> Array:
    """Update the CUSUM evidence that the assistant's accuracy has fallen from 0.75 to 0.35."""
    log_likelihood_ratio = np.where(was_right, math.log(0.35 / 0.75), math.log(0.65 / 0.25))
    return np.maximum(evidence + log_likelihood_ratio, 0)


def alarms(right: Array, threshold: float) -> Array:
    """Return, as (teams, rounds), 1 where the alarm went off in some earlier round, and else 0."""
    evidence = np.zeros(len(right))
    muted = np.zeros(right.shape[:2])
    for k in range(1, right.shape[1]):
        evidence = cusum_step(evidence, right[:, k - 1, 3])
        muted[:, k] = np.maximum(muted[:, k - 1], evidence >= threshold)
    return muted


def capped_points(points: Array) -> Array:
    """Return the assistant's points, cut so that they are at most `CAP` of each person's total."""
    return np.asarray(points[..., 3].clip(max=points[..., :3].sum(-1) * CAP / (1 - CAP)))
