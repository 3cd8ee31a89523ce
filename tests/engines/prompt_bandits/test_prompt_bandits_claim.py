import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend.core.contract.results import finish
from backend.core.stats import pairing
from backend.core.stats.design import mean
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.prompt_bandits import batched_search, estimators, findings, quality, spec
from backend.engines.prompt_bandits import resampled_tables as resampled
from backend.engines.prompt_bandits.batched_search import SearchDraws
from backend.engines.prompt_bandits.variants import VARIANTS, SearchPlan


def searched_alone(plan, features, table, seed, examples):
    """The paper's search, whose n-th pull of an arm meets the example that the batch's meets."""
    search, made = plan.start(features, seed), np.zeros(len(table), int)

    def pull(arms):
        scores = []
        for arm in arms:
            scores.append(table[arm, examples[made[arm], arm]])
            made[arm] += 1
        return np.reshape(scores, (-1, 2))

    list(search.rounds(pull))
    return search


@pytest.mark.parametrize("name", VARIANTS)
@settings(max_examples=6)
@given(st.integers(0, 999), st.integers(5, 12), st.integers(2, 9), st.sampled_from([None, 0.5]))
def test_a_batch_is_its_searches_run_alone(name, seed, arms, per_arm, threshold):
    rng = np.random.default_rng(seed)
    tables = rng.random((2, arms, 50, 2))
    features = np.column_stack([np.ones(arms), rng.normal(size=(arms, 3))])
    plan = SearchPlan(per_arm * arms, *VARIANTS[name], threshold)
    rngs = [pairing.stream(i, "search") for i in range(len(tables))]
    starts = [estimators.first_layer(4, rng) for rng in rngs if plan.estimator == "mlp"]
    draws = SearchDraws(
        np.array([rng.permutation(arms) for rng in rngs]),
        np.array(starts),
        rng.integers(50, size=(len(tables), batched_search.most_pulls(plan, features), arms)),
    )
    accepted, pulls = batched_search.search(plan, features, tables, draws)
    judged = resampled.judged(accepted, tables.mean(2), threshold)
    for i, table in enumerate(tables):
        alone = searched_alone(plan, features, table, i, draws.examples[i])
        assert np.flatnonzero(accepted[i]).tolist() == alone.answer.tolist()
        wanted = quality.judge(alone, table.mean(1), threshold)
        value = wanted["hypervolume" if threshold is None else "reward"]
        assert judged[i, resampled.VALUE] == pytest.approx(value)
        assert [*judged[i, resampled.PRECISION :], pulls] == pytest.approx(
            [wanted[key] for key in ("precision", "recall", "size", "pulls")]
        )


def test_the_interval_is_the_spread_of_the_tables_and_can_shed_the_searches_noise():
    rng = np.random.default_rng(0)
    scores = rng.normal(3, 1, 1000) + rng.normal(0, 2, (4, 1000))  # a mean of four has variance 2
    shape = {"seeds": range(4), "items": range(1000), "metric": mean, "abstracts": 40}
    for denoised, deviation in ((False, 2**0.5), (True, 1)):
        found = resampled.ResampledTables(**shape, denoised=denoised).estimate(scores)
        wanted = [3 - 1.96 * deviation, 3 + 1.96 * deviation, 40]
        assert [found.low, found.high, found.n] == pytest.approx(wanted, abs=0.25)


@pytest.mark.parametrize("goal", findings.BY_GOAL)
def test_other_abstracts_and_seeds_chose_the_bandit(goal):
    tuning = GridSearch.read(spec.TUNINGS[goal])
    assert tuning.best(*findings.BANDITS).method == findings.BY_GOAL[goal].method
    assert tuning.items == list(resampled.design(resampled.TUNING, [0], len(tuning.items)).items)
    for setting in resampled.SETTINGS:
        if setting != resampled.TUNING:
            assert not set(setting.abstracts) & set(resampled.TUNING.abstracts)
            tuning.require_apart_from(resampled.design(setting, pairing.seeds(0, 50), 1000))


def test_a_score_does_not_depend_on_what_else_is_searched():
    used, fresh = (resampled.TableSearches("pareto", 0) for _ in range(2))
    finish(used.measures(ScoreRequest(findings.UNIFORM, 1, (0, 1, 2))))
    among_others = finish(used.measures(ScoreRequest(findings.HALVING_MLP, 2, (0, 1, 2))))
    alone = finish(fresh.measures(ScoreRequest(findings.HALVING_MLP, 2, (2,))))
    assert among_others[2:] == pytest.approx(alone)
