"""The instant view: one search on a table of scores, beside uniform sampling."""

from collections.abc import Iterator

import numpy as np

from backend.core.contract.results import Outcome, Record, Steps, records
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.prompt_bandits import method, tables
from backend.engines.prompt_bandits.search import Arms, Array, Plan, Search
from backend.engines.prompt_bandits.spec import Replay, Tabled
from backend.engines.prompt_bandits.tables import Scores


def table(settings: Tabled, upload: Upload | None) -> tuple[Scores, float | None, list[str]]:
    """The scores, the threshold in their units if the goal has one, and notes."""
    found = tables.uploaded(upload, settings, settings.scores) if upload else None
    scores = found or tables.recorded(settings.table)
    if settings.goal == "pareto":
        return scores, None, scores.notes
    low, high = scores.truth[:, 1].min(), scores.truth[:, 1].max()
    if low >= 0 and high <= 1:
        return scores, settings.threshold, scores.notes
    note = "The second score is not within 0 to 1, so τ is a share of the way up its range."
    return scores, float(low + settings.threshold * (high - low)), [*scores.notes, note]


def rounds(scores: Scores, plan: Plan, seed: int) -> Iterator[Search]:
    """The one search, as it stands after each round."""
    search, rng = Search(plan, scores.features, seed), pairing.stream(seed, "pulls")
    while not search.over:
        search.tell(arms := search.wanted(), scores.draw(arms, rng))
        yield search


def corner(truth: Array) -> Array:
    """Where hypervolume is measured from: 0, or just below a score that goes lower."""
    least = truth.min(0)
    return np.where(least >= 0, 0, least - 0.1 * (truth.max(0) - least))


def right(truth: Array, threshold: float | None) -> Arms:
    """The answer that knowing the true means would give."""
    if threshold is None:
        return np.flatnonzero(~method.dominated(truth))
    return method.rank_feasible(truth, threshold)[:1]


def judge(search: Search, truth: Array, threshold: float | None) -> dict[str, float]:
    """How good an answer is, by the true means."""
    answer, best = search.answer, right(truth, threshold)
    hits = len(np.intersect1d(answer, best))
    found = {"precision": hits / len(answer), "recall": hits / len(best), "size": len(answer)}
    if threshold is None:
        ours, whole = (method.hypervolume(truth[arms], corner(truth)) for arms in (answer, best))
        found["hypervolume"] = ours / whole if whole else 1.0
    else:
        found["reward"] = method.soft_reward(truth[answer[0]], threshold)
    return found | {"pulls": search.pulls.sum()}


def run(settings: Replay, upload: Upload | None) -> Steps[Outcome]:
    """Search, and keep every round for the page to play."""
    yield from ()
    scores, threshold, notes = table(settings, upload)
    truth, budget = scores.truth, settings.budget * len(scores.prompts)
    history: list[Record] = []
    plan = Plan(budget, settings.schedule, settings.estimator, threshold)
    for search in rounds(scores, plan, settings.seed):
        first, second = search.estimates.T.round(4)
        history.append({"pulls": search.pulls, "states": list(search.states)})
        history[-1] |= {"first": first, "second": second}
    (uniform,) = rounds(scores, Plan(budget, "uniform", threshold=threshold), settings.seed)
    best, arms = right(truth, threshold), range(len(truth))
    if threshold is not None and truth[:, 1].max() <= threshold:
        notes = [*notes, "No prompt is truly over the threshold. The nearest counts as right."]
    elif threshold is not None and search.estimates[search.answer[0], 1] <= threshold:
        notes = [*notes, "The chosen prompt does not seem to be over the threshold."]
    return Outcome(
        metrics=judge(search, truth, threshold)
        | {f"uniform_{name}": value for name, value in judge(uniform, truth, threshold).items()}
        | {"front": len(right(truth, None)), "rounds": len(history), "threshold": threshold}
        | {"most_pulls": search.pulls.max(), "best_first": truth[best, 0].max()},
        tables={
            "prompts": records(
                prompt=scores.prompts,
                first=truth[:, 0],
                second=truth[:, 1],
                right=[arm in best for arm in arms],
                chosen=[arm in search.answer for arm in arms],
                uniform_chosen=[arm in uniform.answer for arm in arms],
                pulls=search.pulls,
                sample=scores.samples or [""] * len(truth),
            ),
            "rounds": history,
            "axes": records(score=scores.names, corner=corner(truth)),
        },
        notes=notes,
        data=[scores.source],
    )
