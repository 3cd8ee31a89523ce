"""How good a search's answer is, judged by the prompts' true mean scores."""

import numpy as np

from backend.engines.prompt_bandits import method
from backend.engines.prompt_bandits.method import Arms, Array, EliminationSearch
from backend.engines.prompt_bandits.outputs import PromptBanditsQuality


def hypervolumes(means: Array) -> Array:
    """Return the area above zero that each set of arms dominates, from (..., arms, 2)."""
    by_first = np.take_along_axis(means.clip(0), np.argsort(-means[..., :1], -2), -2)
    heights = np.diff(np.maximum.accumulate(by_first[..., 1], -1), prepend=0)
    return np.asarray(np.vecdot(by_first[..., 0], heights))


def hypervolume(means: Array, reference: Array) -> float:
    """Return the area above the reference point that these arms dominate."""
    return float(hypervolumes(means - reference))


def reference_point(truth: Array) -> Array:
    """Return where hypervolume is measured from: 0, or just below a score that goes lower."""
    least = truth.min(0)
    return np.where(least >= 0, 0, least - 0.1 * (truth.max(0) - least))


def soft_rewards(means: Array, threshold: float) -> Array:
    """Return each arm's first score, or 0 if its second is over a tenth short of the threshold."""
    return np.where(means[..., 1] >= threshold - 0.1 * abs(threshold), means[..., 0], 0)


def true_answer(truth: Array, threshold: float | None) -> Arms:
    """Return the true Pareto set or, with a threshold, the best feasible arm."""
    if threshold is None:
        return np.flatnonzero(~method.dominated(truth))
    return method.rank_feasible(truth, threshold)[:1]


def judge(search: EliminationSearch, truth: Array, threshold: float | None) -> PromptBanditsQuality:
    """Compare a finished search's answer with the true answer."""
    answer, best = search.answer, true_answer(truth, threshold)
    hits = len(np.intersect1d(answer, best))
    precision, recall = hits / len(answer), hits / len(best)
    size, pulls = len(answer), int(search.pulls.sum())
    if threshold is not None:
        reward = float(soft_rewards(truth[answer[0]], threshold))
        return PromptBanditsQuality(
            precision=precision, recall=recall, size=size, reward=reward, pulls=pulls
        )
    reference = reference_point(truth)
    true_volume = hypervolume(truth[best], reference)
    share = hypervolume(truth[answer], reference) / true_volume if true_volume else 1.0
    return PromptBanditsQuality(
        precision=precision, recall=recall, size=size, hypervolume=share, pulls=pulls
    )
