"""The claim check gives each hybrid what it says, and pools the tiers rightly."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from backend.core.contract.results import finish
from backend.core.models import digit_tasks, grpo
from backend.core.stats.design import Design
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.relift import baselines, comparison, findings, method
from backend.engines.relift.comparison import ReliftBudget, ReliftComparison
from backend.engines.relift.spec import TUNING

OPTIONS = {"rl_rate": 3e-4, "sft_rate": 2e-3, "sft_weight": 0.3}
EQUAL_DEMONSTRATIONS = findings.AT_EQUAL_DEMONSTRATIONS.baselines


class CountingLearner:
    """Counts the steps that it is told to take, and takes none."""

    rl_steps = sft_steps = demonstrations = 0
    recipe = SimpleNamespace(threshold=comparison.THRESHOLD)

    def rl_step(self, questions):
        self.rl_steps += 1

    def ft_step(self, questions):
        self.sft_steps += bool(questions)
        self.demonstrations += len(questions)

    def mixed_step(self, questions, shown):
        self.rl_step(questions)
        self.ft_step(shown)

    def iterate(self, questions):
        self.mixed_step(questions, questions)


@given(st.lists(st.booleans(), min_size=4, max_size=80))
def test_each_hybrid_spends_what_relift_did(supervised):
    budget = ReliftBudget(tuple(supervised))
    for name, train in comparison.HYBRIDS.items():
        batches = iter(lambda: [None] * comparison.BATCH_QUESTIONS, None)
        train(learner := CountingLearner(), batches, batches, budget)
        if name in EQUAL_DEMONSTRATIONS:
            assert learner.rl_steps == len(supervised)
            assert learner.demonstrations == comparison.THRESHOLD * sum(supervised)
        else:
            time = learner.rl_steps + comparison.SFT_STEP_TIME * learner.sft_steps
            assert time == pytest.approx(budget.time, abs=0.7)


def test_a_hybrid_has_relifts_demonstrations_whatever_was_scored_before():
    def measures(scorer, name):
        return finish(scorer.measures(ScoreRequest(name, 0, (2,), OPTIONS)))[0]

    scorer = ReliftComparison(3, OPTIONS)
    ours, after = measures(scorer, findings.RELIFT), measures(scorer, findings.RANDOM_EQUAL_DEMOS)
    assert after == measures(ReliftComparison(3, OPTIONS), findings.RANDOM_EQUAL_DEMOS)
    assert after[comparison.DEMONSTRATIONS] == ours[comparison.DEMONSTRATIONS] > 0
    by_tier = sum(ours[measure] for measure in comparison.TIER_RIGHT.values())
    assert by_tier == pytest.approx(ours[comparison.ACCURACY])


def test_the_mixed_loss_has_the_gradient_of_rl_plus_that_of_cross_entropy():
    batch = digit_tasks.questions(8, 0.25, np.random.default_rng(0))
    start = digit_tasks.TASK, method.ReliftRecipe(8, 99, 0, 0), 0
    mixed = baselines.MixedLossLearner(digit_tasks.load(), *start, sft_weight=0.5)
    mixed.iterate(batch)
    plain = method.ReliftLearner(digit_tasks.load(), *start)
    ids = torch.tensor([q.prompt + q.demonstration for q in batch])
    labels = ids.masked_fill(torch.arange(ids.shape[1]) < len(batch[0].prompt), -100)
    (plain.rl_loss(batch)[0] + 0.5 * plain.model.model(ids, labels=labels).loss).backward()
    torch.nn.utils.clip_grad_norm_(plain.model.weights, grpo.GRADIENT_CLIP)
    torch.testing.assert_close(*([w.grad for w in one.model.weights] for one in (mixed, plain)))


def test_tiers_are_pooled_by_their_questions():
    scores = np.zeros((1, 2, 11))  # 30 easy questions with 27 right, and 10 medium ones with 3
    scores[0, 0, [comparison.TIER_SHARE["Easy"], comparison.TIER_RIGHT["Easy"]]] = 0.3, 0.27
    scores[0, 1, [comparison.TIER_SHARE["Medium"], comparison.TIER_RIGHT["Medium"]]] = 0.1, 0.03
    design = Design(seeds=[0], items=[0, 1], metric=comparison.in_tiers("Easy", "Medium"))
    assert design.value(scores) == pytest.approx(30 / 40)


def test_every_method_had_equally_many_trials_and_none_ended_at_an_edge():
    tuning = GridSearch.read(TUNING)
    names = [findings.RELIFT, findings.RL, findings.SFT, *comparison.HYBRIDS]
    assert len({sum(trial.method == name for trial in tuning.trials) for name in names}) == 1
    assert not tuning.edges()
