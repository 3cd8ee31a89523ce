"""Scores the claim check's searches, on tables whose abstracts are drawn with replacement.

An item is one such table, whose own means are its truth. A seed is one search of every table. The
interval is the percentiles over the tables, so it counts the chance in the abstracts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Progress, Steps
from backend.core.stats import pairing
from backend.core.stats.design import Design, Metric, Scores, SeedValues, mean_of
from backend.core.stats.intervals import Estimate
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.prompt_bandits import batched_search, findings, method, quality, score_tables
from backend.engines.prompt_bandits.batched_search import SearchDraws
from backend.engines.prompt_bandits.method import Array
from backend.engines.prompt_bandits.score_tables import PromptScoreTable
from backend.engines.prompt_bandits.spec import (
    CLAIM_BUDGETS,
    CLAIM_THRESHOLD,
    REPORTED_ABSTRACTS,
    TUNING_ABSTRACTS,
)
from backend.engines.prompt_bandits.variants import VARIANTS, SearchPlan

# The measures of a search, which a row holds for each budget in turn. `VALUE` is the share of the
# hypervolume or the reward, and `STRICT` is the reward with no tolerance below the threshold.
MEASURES = VALUE, STRICT, PRECISION, RECALL, SIZE, PULLS = range(6)
_FIXED_BUDGETS = {findings.LARGE_BUDGET: 50, findings.ONE_PULL: 1}
_TABLES_PER_SETTING = 10_000


@dataclass(frozen=True)
class SearchSetting:
    """What is searched: a recorded `table` by its name, or a user's.

    With no `threshold`, it is the median of the prompts' brevities.
    """

    table: str | PromptScoreTable = "scitldr"
    abstracts: range = REPORTED_ABSTRACTS
    threshold: float | None = CLAIM_THRESHOLD
    resampled: bool = True
    same_order: bool = False  # every prompt meets the same abstracts, in the same order

    @property
    def whole(self) -> PromptScoreTable:
        """The table, with all of its abstracts."""
        return score_tables.recorded(self.table) if isinstance(self.table, str) else self.table

    @property
    def scores(self) -> Array:
        """The scores, of shape (prompts, abstracts, 2)."""
        return np.array(self.whole.rows)[:, self.abstracts]

    def threshold_of(self, goal: str) -> float | None:
        """τ, or None in a search for the Pareto set."""
        if goal == "pareto":
            return None
        return self.threshold or float(np.median(self.scores[..., 1].mean(1)))


SETTINGS = TUNING, REPORTED, FLAN_T5, AS_RECORDED, SAME_ORDER, LOOSE, TIGHT = (
    SearchSetting(abstracts=TUNING_ABSTRACTS),
    SearchSetting(),
    SearchSetting("scitldr-flan", threshold=None),
    SearchSetting(resampled=False),
    SearchSetting(same_order=True),
    SearchSetting(threshold=0.3),
    SearchSetting(threshold=0.7),
)


def metric(measure: int, budgets: Sequence[int] = CLAIM_BUDGETS) -> Metric:
    """A measure's mean over some of the budgets."""
    return mean_of(*(CLAIM_BUDGETS.index(budget) * len(MEASURES) + measure for budget in budgets))


@dataclass(frozen=True, kw_only=True)
class ResampledTables(Design):
    """A design whose items are bootstrap resamples already, of so many `abstracts`.

    A table's mean over few searches has noise of its own, which widens the percentiles. With
    `denoised`, the tables are drawn towards their mean until that part of the variance is gone.
    """

    abstracts: int
    denoised: bool = False

    def estimate(self, scores: Scores) -> Estimate:
        return self._percentiles(self._by_table(scores))

    def difference(self, first: Scores, second: Scores, without: int | None = None) -> Estimate:
        return self._percentiles(self._by_table(first) - self._by_table(second))

    def _by_table(self, scores: Scores) -> SeedValues:
        return self.metric(scores, np.eye(len(self.items)))

    def _percentiles(self, values: SeedValues) -> Estimate:
        (tables, searches), means = values.shape, values.mean(1)
        value, n = float(means.mean()), min(self.abstracts, tables)
        if tables < 2:
            return Estimate(value, None, None, n)
        if self.denoised and searches > 1 and means.var() > 0:
            noise = values.var(1, ddof=1).mean() / searches
            means = value + (means - value) * np.sqrt(max(1 - noise / means.var(ddof=1), 0))
        low, high = np.quantile(means, [0.025, 0.975]).tolist()
        return Estimate(value, low, high, n)


def design(
    setting: SearchSetting,
    seeds: Sequence[int],
    tables: int,
    among: Sequence[SearchSetting] = SETTINGS,
) -> Design:
    """So many tables of a setting, which is one of those that the scorer searches `among`.

    If they are not resampled, the searches hold all of the chance, and a quarter as many will do.
    """
    first = among.index(setting) * _TABLES_PER_SETTING
    items, value = range(first, first + tables), metric(VALUE)
    if not setting.resampled:
        return Design(seeds=seeds, items=items[::4], metric=value, fresh_items=True)
    return ResampledTables(seeds=seeds, items=items, metric=value, abstracts=len(setting.abstracts))


def judged(accepted: NDArray[np.bool_], truth: Array, threshold: float | None) -> Array:
    """The measures before `PULLS`, for answers of shape (searches, arms) and each one's truth."""
    if threshold is None:
        right = ~method.dominated(truth)
        found, whole = (
            quality.hypervolumes(scores) for scores in (truth * accepted[..., None], truth)
        )
        value = strict = np.divide(found, whole, out=np.ones_like(found), where=whole > 0)
    else:
        right = np.arange(truth.shape[1]) == method.rank_feasible(truth, threshold)[:, :1]
        chosen = truth[accepted]
        value = quality.soft_rewards(chosen, threshold)
        strict = np.where(chosen[:, 1] > threshold, chosen[:, 0], 0)
    hits, size = (accepted & right).sum(1), accepted.sum(1)
    return np.column_stack([value, strict, hits / size, hits / right.sum(1), size])


class TableSearches:
    """Searches for one goal. `seed` decides how the abstracts are resampled."""

    def __init__(self, goal: str, seed: int, among: Sequence[SearchSetting] = SETTINGS) -> None:
        self._goal, self._seed, self._among = goal, seed, among
        self._tables: dict[tuple[int, ...], Array] = {}

    def measures(self, request: ScoreRequest) -> Steps[Array]:
        """A row of measures for each table. All of a request's tables have one setting."""
        yield Progress(message=f"Searching with “{request.method}”")
        truth, columns = self._drawn(request.items).mean(2), []
        threshold = self._setting(request.items).threshold_of(self._goal)
        for accepted, pulls in self.answers(request):
            columns += [judged(accepted, truth, threshold), np.full(len(truth), pulls)]
        return np.column_stack(columns)

    def answers(self, request: ScoreRequest) -> list[tuple[NDArray[np.bool_], int]]:
        """At each budget, the arms that each table's search accepts, and the pulls of one."""
        setting, tables = self._setting(request.items), self._drawn(request.items)
        features = setting.whole.features
        variant = VARIANTS[findings.UNIFORM if request.method in _FIXED_BUDGETS else request.method]
        plans = [
            SearchPlan(
                len(features) * _FIXED_BUDGETS.get(request.method, budget),
                *variant,
                setting.threshold_of(self._goal),
            )
            for budget in CLAIM_BUDGETS
        ]
        rngs = [pairing.stream(request.seed, f"search of {item}") for item in request.items]
        depth = max(batched_search.most_pulls(plan, features) for plan in plans)
        draws = SearchDraws.of(rngs, features, (depth, *tables.shape[1:3]))
        if setting.same_order:
            draws = replace(draws, examples=draws.examples[..., :1].repeat(len(features), -1))
        return [batched_search.search(plan, features, tables, draws) for plan in plans]

    def _drawn(self, items: tuple[int, ...]) -> Array:
        """The items' tables: (items, prompts, abstracts, 2). Settings share their resamples."""
        if items not in self._tables:
            setting = self._setting(items)
            scores, count, tables = setting.scores, len(setting.abstracts), []
            for item in items:
                rng = pairing.stream(self._seed, f"table {item % _TABLES_PER_SETTING}")
                drawn = rng.integers(count, size=count) if setting.resampled else np.arange(count)
                tables.append(scores[:, drawn])
            self._tables[items] = np.array(tables)
        return self._tables[items]

    def _setting(self, items: Sequence[int]) -> SearchSetting:
        (place,) = {item // _TABLES_PER_SETTING for item in items}
        return self._among[place]
