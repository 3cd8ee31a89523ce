"""Searching one table with every variant, and averaging over seeds."""

import numpy as np

from backend.core.stats import intervals
from backend.engines.prompt_bandits import findings, quality, table_search
from backend.engines.prompt_bandits.outputs import PromptBanditsMeanRow, PromptBanditsQuality
from backend.engines.prompt_bandits.score_tables import PromptScoreTable
from backend.engines.prompt_bandits.variants import VARIANTS, SearchPlan

AVERAGED = [name for name in VARIANTS if name in (*findings.BANDITS, findings.UNIFORM)]
SeedRun = dict[str, PromptBanditsQuality]  # one seed's search by each variant


def run_variants(
    table: PromptScoreTable, pulls_per_prompt: int, threshold: float | None, seed: int
) -> SeedRun:
    """Search once with each variant, and judge each answer."""
    run = {}
    for name in AVERAGED:
        plan = SearchPlan(pulls_per_prompt * len(table.prompts), *VARIANTS[name], threshold)
        run[name] = quality.judge(table_search.finished(table, plan, seed), table.truth, threshold)
    return run


def _mean_row(name: str, searches: list[PromptBanditsQuality]) -> PromptBanditsMeanRow:
    precision = float(np.mean([search["precision"] for search in searches]))
    recall = float(np.mean([search["recall"] for search in searches]))
    size = float(np.mean([search["size"] for search in searches]))
    pulls = float(np.mean([search["pulls"] for search in searches]))
    if "hypervolume" in searches[0]:
        mean = intervals.student_t([search["hypervolume"] for search in searches])
        return PromptBanditsMeanRow(
            method=name,
            precision=precision,
            recall=recall,
            size=size,
            hypervolume=mean.value,
            pulls=pulls,
            low=mean.low,
            high=mean.high,
        )
    mean = intervals.student_t([search["reward"] for search in searches])
    return PromptBanditsMeanRow(
        method=name,
        precision=precision,
        recall=recall,
        size=size,
        reward=mean.value,
        pulls=pulls,
        low=mean.low,
        high=mean.high,
    )


def mean_rows(runs: list[SeedRun]) -> list[PromptBanditsMeanRow]:
    """Average each variant's searches over the seeds."""
    return [_mean_row(name, [run[name] for run in runs]) for name in AVERAGED]
