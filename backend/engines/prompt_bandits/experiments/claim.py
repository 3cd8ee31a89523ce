"""`prompt-bandits.claim`: the registered findings, on many searches of resampled tables."""

from dataclasses import replace

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import Design
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.core.stats.study import Study, with_findings
from backend.engines.prompt_bandits import quality, score_tables
from backend.engines.prompt_bandits import resampled_tables as resampled
from backend.engines.prompt_bandits.findings import (
    BY_GOAL,
    CONSTRAINED,
    CONSTRAINED_PLAIN,
    TRADE_OFFS,
)
from backend.engines.prompt_bandits.outputs import (
    ClaimOutcome,
    PromptBanditsEffectRow,
    PromptBanditsMeanRow,
    PromptBanditsPickRow,
)
from backend.engines.prompt_bandits.resampled_tables import (
    AS_RECORDED,
    FLAN_T5,
    REPORTED,
    VALUE,
    ResampledTables,
    TableSearches,
    metric,
)
from backend.engines.prompt_bandits.spec import CLAIM_BUDGETS, TUNINGS, PromptBanditsClaimSettings
from backend.engines.prompt_bandits.variants import VARIANTS

SEARCHED, DRAWN = 0.5, 0.6  # where these parts of the progress bar end
FEWEST_TO_DENOISE = 50  # with fewer searches of a table, their noise hides the tables' spread
MODELS = {"SmolLM2": REPORTED, "Flan-T5": FLAN_T5}


def run(settings: PromptBanditsClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Search every table once with each seed in turn, and then test each finding."""
    seeds = pairing.seeds(settings.seed, settings.searches)
    folder = cache.resuming_folder("prompt-bandits.claim", settings)
    design = resampled.design(REPORTED, seeds, settings.tables)
    searches = {goal: TableSearches(goal, seeds[0]) for goal in BY_GOAL}
    studies = {
        goal: Study(
            Scorebook(searches[goal].measures, folder / goal if folder else None),
            design,
            _tuning(goal),
            _alternatives(goal, design),
        )
        for goal in BY_GOAL
    }
    for done in range(1, len(seeds) + 1):
        label, end = f"Search {done} of {len(seeds)} of each table", SEARCHED * done / len(seeds)
        comparing = _compare(*(study.first_seeds(done) for study in studies.values()))
        outcome = yield from stage(comparing, end - SEARCHED / len(seeds), end, label)
        yield Progress(message=label, fraction=end, partial=outcome)
    for goal, study in studies.items():
        outcome.tables["effects"] += yield from stage(_effects(goal, study), SEARCHED, SEARCHED)
    picking = _picks(searches["feasible"], studies["feasible"])
    outcome.tables["picks"] = yield from stage(picking, SEARCHED, DRAWN)
    by_finding = {BY_GOAL[goal]: study for goal, study in studies.items()}
    by_finding[CONSTRAINED_PLAIN] = studies["feasible"]
    outcome = yield from stage(with_findings(outcome, by_finding), DRAWN, 1)
    # The two tunings try the same methods, so their rows must say which goal each was for.
    outcome.tables["tuning"] = [
        {**row, "options": f"goal {goal}"} for goal in BY_GOAL for row in _tuning(goal).rows()
    ]
    for study in studies.values():
        study.book.discard()
    return outcome


def _tuning(goal: str) -> GridSearch:
    return GridSearch.read(TUNINGS[goal])


def _alternatives(goal: str, design: Design) -> dict[str, Design]:
    """What the paper's authors or a sceptic might measure instead."""
    assert isinstance(design, ResampledTables)
    settings = {
        "on Flan-T5's table": FLAN_T5,
        "when every prompt meets the same abstracts in turn": resampled.SAME_ORDER,
        "on the table as recorded, leaving out the abstracts' chance": AS_RECORDED,
    }
    metrics = {f"at {b} pulls per prompt alone": metric(VALUE, [b]) for b in CLAIM_BUDGETS}
    metrics["in precision, the share of the answer that is right"] = metric(resampled.PRECISION)
    if goal == "pareto":
        metrics["in recall, the share of the front that is found"] = metric(resampled.RECALL)
    else:
        metrics["with no tolerance below the threshold"] = metric(resampled.STRICT)
        for setting in (resampled.LOOSE, resampled.TIGHT):
            settings[f"with a threshold of {setting.threshold}"] = setting
    designs: dict[str, Design] = {c: replace(design, metric=m) for c, m in metrics.items()}
    if len(design.seeds) >= FEWEST_TO_DENOISE:
        designs["without the noise of the searches themselves"] = replace(design, denoised=True)
    for change, setting in settings.items():
        designs[change] = resampled.design(setting, design.seeds, len(design.items))
    return designs


def _compare(pareto: Study, feasible: Study) -> Steps[ClaimOutcome]:
    """Both effects and every variant's means, before any control."""
    effect = yield from pareto.effect(TRADE_OFFS)
    return Outcome(
        metrics={
            "effect": effect.value,
            "constrained_effect": (yield from feasible.effect(CONSTRAINED)).value,
            "front": len(quality.true_answer(REPORTED.scores.mean(1), None)),
        },
        tables={
            "methods": (yield from pareto.methods(TRADE_OFFS)),
            "scores": (yield from _mean_rows(pareto, "pareto")),
            "constrained": (yield from _mean_rows(feasible, "feasible")),
            "effects": [],
            "picks": [],
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(TRADE_OFFS.statement, effect),
        data=[score_tables.recorded(setting.table).source for setting in MODELS.values()],
    )


def _mean_rows(study: Study, goal: str) -> Steps[list[PromptBanditsMeanRow]]:
    """Each variant's means at the largest budget."""
    design, rows = replace(study.design, metric=metric(VALUE, CLAIM_BUDGETS[-1:])), []
    for name in VARIANTS:
        scores = yield from study.scores(name)
        mean = design.estimate(scores)
        *_, precision, recall, size, pulls = scores.mean((0, 1)).tolist()
        row = PromptBanditsMeanRow(
            method=name,
            precision=precision,
            recall=recall,
            size=size,
            pulls=pulls,
            low=mean.low,
            high=mean.high,
        )
        if goal == "pareto":
            row["hypervolume"] = mean.value
        else:
            row["reward"] = mean.value
        rows.append(row)
    return rows


def _effects(goal: str, study: Study) -> Steps[list[PromptBanditsEffectRow]]:
    """The bandit against its rival, for each model's table and each budget."""
    spec, rows = BY_GOAL[goal], []
    for model, setting in MODELS.items():
        design = resampled.design(setting, study.design.seeds, len(study.design.items))
        ours = yield from replace(study, design=design).scores(spec.method)
        theirs = yield from replace(study, design=design).scores(study.rival(spec))
        for budget in CLAIM_BUDGETS:
            at_budget = replace(design, metric=metric(VALUE, [budget]))
            effect = at_budget.difference(ours, theirs)
            rows.append(
                PromptBanditsEffectRow(
                    goal=goal,
                    model=model,
                    budget=budget,
                    bandit=at_budget.value(ours),
                    uniform=at_budget.value(theirs),
                    effect=effect.value,
                    low=effect.low,
                    high=effect.high,
                )
            )
    return rows


def _picks(searches: TableSearches, study: Study) -> Steps[list[PromptBanditsPickRow]]:
    """How often each prompt is picked under the constraint, at the smallest budget."""
    design = resampled.design(AS_RECORDED, study.design.seeds, len(study.design.items))
    shares = []
    for name in (CONSTRAINED.method, study.rival(CONSTRAINED)):
        picked = []
        for seed in design.seeds[:10]:
            (accepted, _), *_ = searches.answers(ScoreRequest(name, seed, tuple(design.items)))
            picked.append(accepted)
            yield Progress(message="Counting which prompts are picked")
        shares.append(np.mean(picked, (0, 1)).tolist())
    truth, threshold = AS_RECORDED.scores.mean(1), AS_RECORDED.threshold_of("feasible")
    (best,) = quality.true_answer(truth, threshold).tolist()
    columns = zip(score_tables.prompts(), truth.tolist(), *shares, strict=True)
    return [
        PromptBanditsPickRow(
            prompt=prompt, first=first, second=second, right=i == best, bandit=ours, uniform=theirs
        )
        for i, (prompt, (first, second), ours, theirs) in enumerate(columns)
    ]
