"""`prompt-bandits.replay`: one search of a table of scores, beside uniform sampling."""

from backend.core.contract.results import Outcome, Steps
from backend.core.contract.settings import Upload
from backend.engines.prompt_bandits import quality, table_search
from backend.engines.prompt_bandits.outputs import (
    PromptBanditsAxisRow,
    PromptBanditsPromptRow,
    PromptBanditsQuality,
    PromptBanditsRoundRow,
    PromptBanditsUniformQuality,
    ReplayOutcome,
)
from backend.engines.prompt_bandits.spec import PromptBanditsReplaySettings
from backend.engines.prompt_bandits.variants import SearchPlan


def _as_uniform(judged: PromptBanditsQuality) -> PromptBanditsUniformQuality:
    if "hypervolume" in judged:
        return {
            "uniform_precision": judged["precision"],
            "uniform_recall": judged["recall"],
            "uniform_size": judged["size"],
            "uniform_hypervolume": judged["hypervolume"],
            "uniform_pulls": judged["pulls"],
        }
    return {
        "uniform_precision": judged["precision"],
        "uniform_recall": judged["recall"],
        "uniform_size": judged["size"],
        "uniform_reward": judged["reward"],
        "uniform_pulls": judged["pulls"],
    }


def run(settings: PromptBanditsReplaySettings, upload: Upload | None) -> Steps[ReplayOutcome]:
    """Search, and keep every round for the page to play."""
    yield from ()
    table, threshold, notes = table_search.load(settings, upload)
    truth, budget = table.truth, settings.budget * len(table.prompts)
    plan = SearchPlan(budget, settings.schedule, settings.estimator, threshold)
    rounds = []
    for search in table_search.rounds(table, plan, settings.seed):
        first, second = search.estimates.T.round(4).tolist()
        pulls, states = search.pulls.tolist(), search.states.tolist()
        rounds.append(PromptBanditsRoundRow(pulls=pulls, states=states, first=first, second=second))
    baseline = SearchPlan(budget, "uniform", threshold=threshold)
    uniform = table_search.finished(table, baseline, settings.seed)

    if threshold is not None and truth[:, 1].max() <= threshold:
        notes = [*notes, "No prompt is truly over the threshold. The nearest counts as right."]
    elif threshold is not None and search.estimates[search.answer[0], 1] <= threshold:
        notes = [*notes, "The chosen prompt does not seem to be over the threshold."]
    best = quality.true_answer(truth, threshold).tolist()
    chosen, uniform_chosen = search.answer.tolist(), uniform.answer.tolist()
    prompts = [
        PromptBanditsPromptRow(
            prompt=table.prompts[arm],
            first=true_first,
            second=true_second,
            right=arm in best,
            chosen=arm in chosen,
            uniform_chosen=arm in uniform_chosen,
            pulls=pulls[arm],
            sample=table.samples[arm] if table.samples else "",
        )
        for arm, (true_first, true_second) in enumerate(truth.tolist())
    ]
    axes = zip(table.names, quality.reference_point(truth).tolist(), strict=True)
    return Outcome(
        metrics={
            **quality.judge(search, truth, threshold),
            **_as_uniform(quality.judge(uniform, truth, threshold)),
            "front": len(quality.true_answer(truth, None)),
            "rounds": len(rounds),
            "threshold": threshold,
            "most_pulls": max(pulls),
            "best_first": truth[best, 0].max(),
        },
        tables={
            "prompts": prompts,
            "rounds": rounds,
            "axes": [PromptBanditsAxisRow(score=name, corner=corner) for name, corner in axes],
        },
        notes=notes,
        data=[table.source],
    )
