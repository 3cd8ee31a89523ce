import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load
from scipy import sparse, stats

import backend
from backend.core import recorded
from backend.core.contract.errors import InputError
from backend.engines.hadola import digits, linear_model, method, reports, texts, votes
from backend.engines.hadola.findings import ALL, HADOLA, PLAIN, SEED
from backend.engines.hadola.learners import SeedLearner
from backend.engines.hadola.spec import PAPER, HadolaLoopSettings
from tests.engines.results import saved_file

SEEDS, TEMPLATE = st.integers(0, 9999), PAPER.assets / "template.csv"


def annotated_item(*cast):
    tally = method.tally(cast)
    return votes.from_tallies(np.ones((1, 1)), [tally], list(tally))


def test_the_measures_agree_with_a_question_worked_out_in_full():
    item = annotated_item(*[("red", 0.99)] * 6, *[("pink", 0.5)] * 3, ("rose", 0.01))
    assert item.tier.tolist() == [1]
    assert item.human_distribution[0] == pytest.approx([0.66, 0.3333, 0.0067], abs=1e-4)
    assert item.hu_accuracy[0] == pytest.approx([0.99, 0.5, 0.00333], abs=1e-5)
    assert annotated_item(*[(str(i), 0.99) for i in range(10)]).tier.tolist() == [0]
    assert method.tiers(np.array([0.66, 0.65, 0.34, 0.33])).tolist() == [0, 1, 1, 2]


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from([0.01, 0.5, 0.99])),
        min_size=10,
        max_size=10,
    )
)
def test_hu_accuracy_is_below_vqas_and_kl_is_scipys(cast):
    item = annotated_item(*cast)
    assert (item.hu_accuracy <= 0.99 * np.minimum(item.counts / 3, 1) + 1e-6).all()
    humans, model = np.append(item.human_distribution[0], 0), np.append(item.counts[0], 10) / 20
    assert method.kl(humans, model) == pytest.approx(stats.entropy(humans, model), abs=1e-6)


def problem(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(5, 4)), rng.normal(size=(4, 3)), rng.integers(3, size=5), rng


@given(SEEDS, st.sampled_from([0, 0.3]), st.sampled_from([0, 0.7]))
def test_the_gradient_is_autograds_of_the_papers_loss(seed, beta, lambda_):
    x, weights, labels, rng = problem(seed)
    reference, humans = torch.tensor(rng.dirichlet(np.ones(3), (2, 5)))
    log_p = (torch.tensor(x) @ (w := torch.tensor(weights, requires_grad=True))).log_softmax(1)

    def kl(p, log_q):
        return torch.nn.functional.kl_div(log_q, p, reduction="batchmean")

    loss = torch.nn.functional.nll_loss(log_p, torch.tensor(labels)) + beta * kl(reference, log_p)
    (loss + lambda_ * (kl(humans, log_p) - kl(humans, reference.log()))).backward()
    targets = method.soft_targets(
        np.eye(3)[labels], reference.numpy(), humans.numpy(), beta, lambda_
    )
    assert linear_model.gradient(x, weights, targets) == pytest.approx(w.grad.numpy())


@given(SEEDS, st.sampled_from([np.array, sparse.csr_array]))
def test_each_items_alignment_is_that_of_its_own_gradient(seed, kind):
    x, weights, labels, rng = problem(seed)
    slope = torch.func.grad(lambda w, row, label: -(label * (row @ w).log_softmax(0)).sum())
    each = torch.func.vmap(slope, (None, 0, 0))(
        *map(torch.tensor, (weights, x, np.eye(3)[labels]))
    ).flatten(1)
    other = torch.tensor(rng.normal(size=12))
    products, cosines = linear_model.gradient_alignment(
        kind(x), weights, np.eye(3)[labels], other.view(4, 3).numpy()
    )
    assert products == pytest.approx((each @ other).numpy())
    assert cosines == pytest.approx((each @ other / each.norm(dim=1) / other.norm()).numpy())


def test_the_window_and_the_trigger_set_their_thresholds_by_the_seed():
    scores = np.array([3.0, 3, 1, 1])
    assert method.window(scores, np.array([0, 0, 1, 1]), 0.5) == (0.5, 3.5)
    assert method.window(scores, np.zeros(4, int), 1) == (1, 3)
    cosines, influences, seed = np.array([0, 5, 5, 5]), np.array([5, 0, 5, 10]), np.arange(11)
    for reverse, expected in (
        (False, [False, True, True, False]),
        (True, [False, False, True, True]),
    ):
        trigger = method.error_trigger(cosines, influences, seed, seed, reverse)
        assert trigger.passed.tolist() == expected


@pytest.mark.parametrize("name", [HADOLA, PLAIN])
def test_scrambling_the_pools_votes_changes_nothing(name):
    task, settings = digits.task(1.0, 0.5), HadolaLoopSettings(rounds=3)
    first = SeedLearner(name, task, settings)
    drawn = np.concatenate([finished.drawn for finished in first.rounds()])
    order = np.arange(len(task.train))
    order[drawn] = np.roll(drawn, 1)
    scrambled = dataclasses.replace(task.train[order], x=task.train.x)
    second = SeedLearner(name, dataclasses.replace(task, train=scrambled), settings)
    list(second.rounds())
    assert np.array_equal(first.weights, second.weights)


def test_a_round_that_keeps_nothing_is_survived(monkeypatch):
    monkeypatch.setattr(method, "window", lambda *_: (2, 1))
    run = SeedLearner(HADOLA, digits.task(1.0, 0.5), HadolaLoopSettings(rounds=2))
    assert [finished.kept.sum() for finished in run.rounds()] == [0, 0]
    assert np.isfinite(run.weights).all()


def test_vqa_questions_fall_into_tiers_of_the_known_sizes(real_data):
    tallies = [tally for _, tally in texts.vqa_items("train", 0.5)]
    assert np.bincount(votes.from_tallies(None, tallies, []).tier) == pytest.approx(
        [42957, 4859, 245], abs=3
    )


def test_a_users_votes_are_learned_asked_and_downloaded():
    result = backend.run(
        "hadola.train", input=TEMPLATE, share=0.3, rounds=2, ask="My parcel is late"
    )
    opinions = [row for row in result.tables["opinions"] if row["method"] == HADOLA]
    assert max(opinions, key=lambda row: row["share"])["answer"] == "delivery"
    assert load(saved_file(result))["weights"].shape[1] == 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace(",maybe", ",perhaps"), "confidence 'perhaps'"),
        (lambda text: text[:900], "takes 40 items"),
        (lambda text: text.replace("answer,", "reply,", 1), "no column for the answer"),
    ],
)
def test_bad_votes_name_their_fault(tmp_path, change, cause):
    (tmp_path / "mine.csv").write_text(change(TEMPLATE.read_text()).rpartition("\n")[0])
    with pytest.raises(InputError, match=cause):
        backend.run("hadola.train", input=tmp_path / "mine.csv")


def test_the_recorded_claim_meets_the_floor():
    metrics = recorded.read(PAPER, "hadola.claim").metrics
    assert metrics["seed_accuracy"] > metrics["commonest_accuracy"] + 0.1


@pytest.mark.parametrize("trigger", ["paper", "reversed", "off"])
def test_each_digits_fate_follows_from_the_signals_that_are_shown(trigger):
    tables = backend.run("hadola.funnel", trigger=trigger, shown=3).tables
    (limits,), side = tables["limits"], -1 if trigger == "reversed" else 1
    for row in tables["drawn"]:
        inside = limits["low"] <= row["score"] <= limits["high"]
        passes = trigger == "off" or (
            row["cosine"] >= limits["cosine"] and side * row["trace"] <= side * limits["trace"]
        )
        assert row["fate"] == ("outside" if not inside else "kept" if passes else "triggered")


def test_any_digit_of_the_largest_round_can_be_followed():
    most = len(backend.run("hadola.funnel", share=0.02, draw=0.05).tables["drawn"])
    assert backend.run("hadola.funnel", picked=most).settings["picked"] == most


def test_the_funnels_shared_baselines_are_those_of_its_own_settings():
    values = {"share": 0.2, "width": 2.0, "trigger": "reversed", "beta": 0.7, "rounds": 3}
    curve = backend.run("hadola.funnel", **values).tables["curve"]
    settings = HadolaLoopSettings(**values)
    for name in (PLAIN, SEED, ALL):
        learner = SeedLearner(name, digits.task(settings.doubt, settings.maybe), settings)
        alone, _ = reports.train_with_curve(learner)
        assert [row for row in curve if row["method"] == name] == alone
