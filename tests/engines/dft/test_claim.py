"""The word problems, the chance of a right answer, and the trainings on digit tasks."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import backend
from backend.core.models import digit_tasks, rollouts
from backend.core.models.continuations import PromptCompletion
from backend.core.stats.grid_search import GridSearch
from backend.engines.dft import evaluation, findings, word_problems
from backend.engines.dft.reinforcement import DigitTraining
from backend.engines.dft.spec import TUNINGS
from backend.engines.dft.word_problems import WordProblem


@given(st.lists(st.integers(1, 12), min_size=2, max_size=4), st.sampled_from("+-*/"))
def test_the_right_equations_are_those_that_python_finds(numbers, sign):
    equation = f"{numbers[0]} {sign} {numbers[1]}"
    problem = WordProblem(" and ".join(map(str, numbers)), equation, "")
    written = {f"{a} {s} {b}" for a, b in itertools.permutations(numbers, 2) for s in "+-*/"}
    right = [one for one in written if eval(one) == eval(equation)]
    assert sorted([equation, *word_problems.other_right_equations(problem)]) == sorted(right)


def test_only_one_operation_has_a_value_and_subtracting_ignores_the_words():
    assert [word_problems.value(x) for x in (" 7-2 ", "1 / 0", "1 + 2 + 3", "2 ** 3")] == [
        5,
        *[None] * 3,
    ]
    solved = [
        word_problems.subtracting_solves(WordProblem("3 of 8", e, "")) for e in ("8 - 3", "8 + 3")
    ]
    assert solved == [True, False]


def test_no_story_of_svamp_is_in_two_parts(real_data):
    problems = word_problems.svamp()
    parts = problems.train, problems.tuning, problems.test
    stories = [{problems.entries[row].story for row in part} for part in parts]
    assert len(set.union(*stories)) == sum(map(len, stories))
    assert [len(part) for part in parts] == [357, 60, 118]
    assert GridSearch.read(TUNINGS[findings.SAMPLED]).items == problems.tuning


def test_no_held_out_templated_problem_is_trained_on():
    problems = word_problems.templated()
    assert len({problem.question for problem in problems.entries}) == len(problems.entries)
    assert not set(problems.train) & set(problems.test)


def test_the_chance_of_a_right_answer_is_what_sampling_finds():
    model, questions = digit_tasks.load(), digit_tasks.questions(12, 0, np.random.default_rng(0))
    _, rewards = rollouts.roll_out(
        model, digit_tasks.TASK, questions, 300, rollouts.generator(0, "")
    )
    rows = evaluation.measures(model, [question.example for question in questions])
    assert rows[:, evaluation.ANSWER_SAMPLED] == pytest.approx(rewards.mean(1).numpy(), abs=0.1)


def test_right_answers_add_up_and_temperature_0_is_the_limit():
    model, right = digit_tasks.load(), digit_tasks.parse("add 12345").example
    first_tokens = [PromptCompletion(right.prompt, (i,)) for i in range(len(digit_tasks.TOKENS))]
    for temperature in (0, 0.5, 1):
        (row,) = evaluation.measures(
            model, first_tokens[:1], temperature, {first_tokens[0]: first_tokens[1:]}
        )
        assert row[[evaluation.ANSWER_SAMPLED, evaluation.ANSWER_TOP]] == pytest.approx(1)
    cold, greedy = (evaluation.measures(model, [right], t)[0] for t in (0.01, 0))
    assert cold[: evaluation.NATS] == pytest.approx(greedy[: evaluation.NATS], abs=1e-4)


def test_a_model_has_no_right_answer_of_its_own_to_a_task_that_it_never_saw():
    batch = next(DigitTraining(seed=0, steps=1, unseen=0.5).own_right_answers())
    assert {digit_tasks.TOKENS[example.prompt[0]] for example in batch} <= {"copy", "add", "rotate"}
    assert len(batch) > 20


@pytest.mark.parametrize(
    "pair",
    [(findings.OFFLINE_DFT, findings.OFFLINE_SFT), (findings.DFT_THEN_RL, findings.SFT_THEN_RL)],
)
def test_the_methods_differ_in_the_weight_exponent_alone(pair):
    def weights(name, power):
        model = digit_tasks.load()
        list(DigitTraining(0, 1, power=power).train(name, model, {"rate": 1e-3, "rl_rate": 1e-3}))
        return torch.cat([weight.flatten() for weight in model.weights])

    dft, sft = pair
    assert torch.equal(weights(dft, 0), weights(sft, 1))
    assert not torch.equal(weights(dft, 1), weights(sft, 1))


def test_the_comparison_with_rl_reports_every_methods_curve():
    result = backend.run("dft.reinforce", updates=2)
    ends = {row["method"]: row for rows in result.tables.values() for row in rows}
    assert [row["step"] for row in ends.values()] == [2, 2, 2, 4, 4]
    assert result.metrics["rl"] == ends[findings.RL]["sampled"]
    assert result.metrics["sft_then_rl"] == ends[findings.SFT_THEN_RL]["sampled"]
