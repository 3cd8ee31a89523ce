import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pymoo.indicators.hv import HV
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting
from rouge_score.rouge_scorer import RougeScorer

import backend
from backend.engines.prompt_bandits import estimators, method, quality, score_tables, scoring
from backend.engines.prompt_bandits.variants import SearchPlan

ARMS = np.array([[0.9, 0.2], [0.6, 0.6], [0.2, 0.9], [0.5, 0.4], [0.1, 0.1]])
SEEDS, COUNTS = st.integers(0, 999), st.integers(2, 20)
TIED = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=12).map(
    np.array
)
SCHEDULES = st.sampled_from(["rejects", "halving", "uniform"])
WORDS = st.lists(st.sampled_from(["The", "cat", "sat,", "on", "a", "mat-2"]), max_size=9).map(
    " ".join
)


def searched(plan, means, features=None):
    """Run a search to its end, with pulls that have no noise."""
    search = plan.start(np.eye(len(means)) if features is None else features, 0)
    list(search.rounds(lambda arms: means[arms]))
    return search


def test_the_known_arms_and_schedule():
    assert method.gaps(ARMS) == pytest.approx([0.3, 0.1, 0.3, 0.1, 0.5])
    assert method.gaps(ARMS + np.array([0, 7])) == pytest.approx(method.gaps(ARMS))
    assert quality.hypervolume(ARMS, np.zeros(2)) == pytest.approx(0.48)
    assert searched(SearchPlan(100, threshold=0.5), ARMS).answer.tolist() == [1]
    assert searched(SearchPlan(100, threshold=-np.inf), ARMS).pulls.tolist() == [27, 27, 14, 18, 11]
    assert sum(pulls for pulls, _ in method.successive_rejects(100, 300)) == 247


@given(TIED)
def test_the_front_and_its_area_are_pymoos(means):
    front = NonDominatedSorting().do(-means.astype(float), only_non_dominated_front=True)
    assert np.flatnonzero(~method.dominated(means)).tolist() == sorted(front)
    expected = HV(ref_point=np.ones(2))(-means.astype(float))
    assert quality.hypervolume(means, -np.ones(2)) == pytest.approx(expected)


@given(SEEDS, COUNTS, SCHEDULES, st.integers(2, 12), st.sampled_from([None, 0.5, 2]))
def test_without_noise_the_answer_is_exact(seed, arms, schedule, per_arm, threshold):
    means = np.random.default_rng(seed).random((arms, 2))
    search = searched(SearchPlan(per_arm * arms, schedule, threshold=threshold), means)
    if threshold is None:
        expected = [i for i in range(arms) if not (means > means[i]).all(1).any()]
    else:
        feasible = [i for i in range(arms) if means[i, 1] > threshold]
        expected = [max(feasible, key=lambda i: means[i, 0]) if feasible else means[:, 1].argmax()]
    assert search.answer.tolist() == expected
    assert search.pulls.min() >= 1


@given(SEEDS, COUNTS, SCHEDULES, st.sampled_from(["mean", "linear", "mlp"]), st.integers(2, 12))
def test_no_search_overspends_or_returns_nothing(seed, arms, schedule, estimator, per_arm):
    rng = np.random.default_rng(seed)
    features = np.column_stack([np.ones(arms), rng.normal(size=(arms, seed % 8))])
    search = searched(
        SearchPlan(per_arm * arms, schedule, estimator), rng.random((arms, 2)), features
    )
    assert search.pulls.sum() <= per_arm * arms
    assert len(search.answer) > 0
    assert "active" not in search.states


@given(SEEDS)
def test_the_design_is_optimal_and_least_squares_sees_single_pulls(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(9, 3)) @ rng.normal(size=(3, 5))
    shares = method.g_optimal_design(x)
    variances = np.diag(x @ np.linalg.pinv(x.T * shares @ x, 1e-9) @ x.T)
    assert variances.max() == pytest.approx(3, rel=0.011)
    counts = method.apportion(shares, 40)
    assert counts.sum() == 40
    arms, scores = np.repeat(np.arange(9), counts + 1), rng.normal(size=(49, 2))
    means = np.array([scores[arms == arm].mean(0) for arm in range(9)])
    expected = x[:, :3] @ np.linalg.lstsq(x[arms, :3], scores)[0]
    assert estimators.linear(x[:, :3], counts + 1, means) == pytest.approx(expected)
    assert estimators.linear(np.eye(9), counts + 1, means) == pytest.approx(means)


def test_the_networks_gradient_is_torchs_and_it_fits():
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=shape) for shape in ((3, 4), (4, 2), (5, 3), (5, 2))]
    inner, outer, x, y = (torch.tensor(one, requires_grad=True) for one in arrays)
    decay = estimators.WEIGHT_DECAY * (inner.square().sum() + outer.square().sum())
    ((((x @ inner).relu() @ outer - y).square().sum() / 5 + decay) / 2).backward()
    for gradient, weight in zip(
        estimators.mlp_gradients(*arrays, np.full(5, 0.2)), (inner, outer), strict=True
    ):
        assert gradient == pytest.approx(weight.grad.numpy())
    fitted = estimators.MlpScoreEstimator(estimators.first_layer(5, rng))(
        np.eye(5), np.ones(5, int), ARMS
    )
    assert fitted == pytest.approx(ARMS, abs=0.05)


@given(WORDS, WORDS)
def test_rouge_is_the_reference_packages(answer, reference):
    expected = RougeScorer(["rougeL"]).score(reference, answer)["rougeL"].fmeasure
    assert scoring.rouge_l(answer, reference) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["passages", "scitldr"])
def test_the_recorded_tables_reach_the_floor(name):
    scores = score_tables.recorded(name)
    assert len(scores.prompts) == len(scores.rows) >= 30
    assert len(quality.true_answer(scores.truth, None)) >= 4
    assert scores.samples == [] or name == "passages"


def test_a_users_scores_in_other_units(tmp_path):
    rows = "a,0.9,-900\na,0.7,-700\nb,0.5,-100\nc,0.4,-300\nc,,-1\n"
    (file := tmp_path / "t.csv").write_text(f"Prompt,quality,minus cost\n{rows}")
    result = backend.run("prompt-bandits.replay", input=file)
    assert [row["chosen"] for row in result.tables["prompts"]] == [True, True, False]
    assert "cell is empty: 6" in " ".join(result.notes)
    brief = backend.run("prompt-bandits.replay", input=file, goal="feasible")
    assert (brief.metrics["threshold"], brief.metrics["reward"]) == (-450, 0.5)


def test_a_spreadsheets_total_is_no_prompt(tmp_path):
    (file := tmp_path / "t.csv").write_text("prompt,x,y\na,1,2\nb,2,1\nTotal,3,3\n")
    result = backend.run("prompt-bandits.replay", input=file)
    assert [row["chosen"] for row in result.tables["prompts"]] == [True, True]
    assert "totals or footnotes: 4." in " ".join(result.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prompt,x\na,1\nb,2", "two columns of scores"),
        ("prompt,x,y\na,1,2\na,2,3", "two prompts"),
        ("prompt,x,y\na,1,2\nb,1e300,3", "Row 3"),
        ("prompt,x,y\n" + "\n".join(f"p{i},1,2" for i in range(101)), "PAPERPLAY_MAX_PROMPTS"),
    ],
    ids=["one score", "one prompt", "huge", "too many"],
)
def test_a_bad_table_is_explained(tmp_path, text, message):
    (file := tmp_path / "t.csv").write_text(text)
    with pytest.raises(backend.InputError, match=message):
        backend.run("prompt-bandits.replay", input=file)
