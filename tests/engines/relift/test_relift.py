import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import backend
from backend.core import recorded
from backend.core.models import digit_tasks, grpo, rollouts
from backend.core.models.continuations import PromptCompletion
from backend.engines.relift import baselines, digit_training, evaluation, method
from backend.engines.relift.questions import final_answer
from backend.engines.relift.spec import PAPER, ReliftTrainSettings

REWARDS = st.lists(st.lists(st.booleans(), min_size=4, max_size=4), min_size=1, max_size=6)


def test_the_known_advantages_and_tiers():
    rewards = torch.tensor([[1.0, 0, 0, 0, 0, 0, 0, 1]])
    assert grpo.advantages(rewards)[0, :2].tolist() == [0.75, -0.25]
    assert grpo.advantages(rewards, True)[0, :2].tolist() == pytest.approx(
        [1.62018, -0.54006], abs=1e-5
    )
    tiers = [evaluation.tier(right) for right in (0, 1, 2, 3, 5, 6, 8)]
    assert tiers == ["Hardest", "Hard", "Hard", "Medium", "Medium", "Easy", "Easy"]


@given(REWARDS, st.booleans())
def test_advantages_sum_to_0_and_vanish_where_all_agree(rows, normalise):
    found = grpo.advantages(torch.tensor(rows).float(), normalise)
    assert found.sum(1).abs().max() < 1e-5
    assert (~found.any(1)).tolist() == [len(set(row)) == 1 for row in rows]


@pytest.mark.parametrize(
    ("tokens", "trl"), [(9, -0.006333927158266306), (12, -0.004750445485115051)]
)
def test_the_rl_loss_is_trls(tokens, trl):
    """The numbers are from `GRPOTrainer` of trl 0.24.0, as `bnpo` and as `dr_grpo`."""
    grid = torch.arange(12.0).view(4, 3)
    log_p, advantage = -(grid.cos() + 1.5), torch.tensor([[0.75], [-0.25], [-0.25], [-0.25]])
    real = torch.tensor([[1, 1, 1], [1, 1, 0], [1, 0, 0], [1, 1, 1]]).bool()
    parts = (log_p, log_p + grid.sin() * 0.4, advantage.expand(4, 3))
    assert grpo.token_loss(*(p[real] for p in parts), tokens).item() == pytest.approx(trl, rel=1e-4)


def test_the_ft_loss_is_cross_entropy_less_the_bonus():
    logits, targets = torch.arange(12.0).view(3, 4).sin(), torch.tensor([0, 3, 1])
    found = torch.distributions.Categorical(logits=logits)
    plain = method.ft_loss(found.log_prob(targets), found.entropy(), 0)
    torch.testing.assert_close(plain, torch.nn.functional.cross_entropy(logits, targets))
    assert method.ft_loss(found.log_prob(targets), found.entropy(), 0.1) < plain


def test_a_question_is_buffered_as_often_as_all_its_rollouts_fail():
    rewards = torch.rand(20_000, 8, generator=torch.Generator().manual_seed(0)) < 0.1
    assert method.hardest(rewards).float().mean() == pytest.approx(0.4305, abs=0.01)


@given(st.lists(st.integers(0, 9), max_size=12), st.integers(1, 6))
def test_the_buffer_loses_nothing_and_serves_the_newest(arrivals, threshold):
    buffer, steps = method.DemonstrationBuffer(threshold), 0
    for when, count in enumerate(arrivals):
        buffer.add([when] * count)
        taken = buffer.take()
        steps += bool(taken)
        assert min(taken, default=99) >= max(buffer.items, default=0)
    assert sum(arrivals) == threshold * steps + len(buffer.items)


def test_an_rl_step_is_reinforce_with_the_groups_mean():
    batch = digit_tasks.questions(8, 0.25, np.random.default_rng(0))
    recipe = method.ReliftRecipe(rollouts=8, threshold=99, rl_learning_rate=0, ft_learning_rate=0)
    learner = baselines.SftThenRlLearner(
        digit_tasks.load(), digit_tasks.TASK, recipe, 0, sft_iterations=0
    )
    learner.iterate(batch)
    plain = digit_tasks.load()
    outputs, rewards = rollouts.roll_out(
        plain, digit_tasks.TASK, batch, 8, rollouts.generator(0, "rollouts")
    )
    found = plain.score(
        [PromptCompletion(batch[i // 8].prompt, ids) for i, ids in enumerate(outputs)]
    )
    advantages = (rewards - rewards.mean(1, keepdim=True)).flatten()
    (-(found.summed(found.log_p) * advantages).sum() / len(found.log_p)).backward()
    torch.nn.utils.clip_grad_norm_(plain.weights, grpo.GRADIENT_CLIP)
    assert advantages.any()
    torch.testing.assert_close(*([w.grad for w in m.weights] for m in (learner.model, plain)))


@pytest.mark.parametrize("never", [{"threshold": 128}, {"errors": 1.0, "threshold": 4}])
def test_with_no_supervised_step_it_is_rl_to_the_last_digit(never):
    *_, (_, learners, _) = digit_training.train(
        ReliftTrainSettings(iterations=3, **never), ("relift", "rl")
    )
    assert all(map(torch.equal, *(one.model.weights for one in learners.values())))
    assert not torch.equal(learners["rl"].model.weights[0], digit_tasks.load().weights[0])
    assert bool(learners["relift"].buffer.items) == ("errors" not in never)


def test_the_tasks_and_their_verifier():
    asked = [digit_tasks.parse(f"{name} 12390") for name in ("Copy", "add", "rotate", "reverse")]
    assert [q.answer for q in asked] == ["12390", "23401", "23901", "09321"]
    assert digit_tasks.as_text(asked[0].demonstration[:-1]) == "12390?"
    rng = np.random.default_rng(0)
    for split in ("training", "held out", "unfamiliar"):
        numbers = [q.text[-5:] for q in digit_tasks.questions(200, 0.25, rng, split)]
        assert {number[0] == number[1] for number in numbers} == {split == "unfamiliar"}
        if split != "unfamiliar":
            assert {int(number) % 7 == 3 for number in numbers} == {split == "held out"}
    with pytest.raises(backend.InputError, match="reverse 12345"):
        backend.run("relift.train", ask="sort 321")


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        (" 3 * 7 = 21\n", "21"),
        ("1,200.50", "1200.5"),
        ("100.0", "100"),
        ("5 - 8 = -3", "-3"),
        (" Paris.", "paris"),
        ("10-3", "3"),
    ],
)
def test_the_verifier_reads_the_last_number(output, answer):
    assert final_answer(output) == answer


def test_the_floors_and_the_shipped_models():
    scores = {r["method"]: r for r in recorded.read(PAPER, "relift.claim").tables["scores"]}
    assert scores["RL"]["medium"] > scores["Untrained"]["medium"] + 0.2
    assert scores["SFT"]["hardest"] > scores["Untrained"]["hardest"] + 0.2
    reverse = [
        backend.run("relift.rollouts", stage=s).metrics["reverse"] for s in ("base", "rl", "relift")
    ]
    assert max(reverse[:2]) < 0.1 < 0.8 < reverse[2]
