import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import backend
from backend.engines.dft import data, method

LOGITS = st.lists(st.floats(-12, 12), min_size=3, max_size=12).map(torch.tensor)


def test_the_losses_and_the_gradient_of_a_known_vector():
    z = torch.tensor([2.0, 1, 0], requires_grad=True)
    log_p = z.log_softmax(0)
    found = [method.loss(log_p[[target]], power) for target in (0, 2) for power in (0, 1)]
    assert [x.item() for x in found] == pytest.approx(
        [0.407606, 0.271156, 2.407606, 0.216758], abs=1e-6
    )
    found[1].backward()
    assert z.grad.tolist() == pytest.approx([-0.222695, 0.162803, 0.059892], abs=1e-6)


def test_it_is_trls_loss():
    """The number is what `dft_loss` of trl 0.24.0 gives for these logits and labels."""
    logits = torch.arange(40.0).view(2, 4, 5).sin() * 3
    labels = torch.tensor([[-100, -100, 3, 1], [-100, 4, 0, -100]])[:, 1:]
    log_p = logits[:, :-1][labels >= 0].log_softmax(-1)[range(4), labels[labels >= 0]]
    assert method.loss(log_p).item() == pytest.approx(0.09962708503007889)


@given(LOGITS, st.floats(0, 2), st.floats(0, 0.5))
def test_the_gradient_is_that_of_minus_p_and_the_drawn_gradient_is_the_real_one(z, power, floor):
    log_p = z.requires_grad_().log_softmax(0)[:1]

    def gradient(value):
        return torch.autograd.grad(value, z, retain_graph=True)[0]

    torch.testing.assert_close(gradient(method.loss(log_p)), gradient(-log_p.exp().mean()))
    actual = -gradient(method.loss(log_p, power, floor))[:1]
    torch.testing.assert_close(method.logit_gradient(log_p, power, floor), actual)
    assert 0 <= method.loss(log_p) <= min(method.loss(log_p, 0), 1 / math.e) + 1e-6


def test_uniform_logits_and_an_empty_batch():
    assert method.loss(torch.full((3,), -math.log(50))).item() == pytest.approx(math.log(50) / 50)
    assert method.loss(torch.empty(0)) == 0


@pytest.mark.parametrize(
    ("power", "best"), [(0, [0.6, 0.3, 0.1]), (0.5, [36 / 46, 9 / 46, 1 / 46]), (1, [1, 0, 0])]
)
def test_mixed_labels_are_matched_by_sft_and_sharpened_by_dft(power, best):
    z, labels = torch.zeros(3, requires_grad=True), [0] * 6 + [1] * 3 + [2]
    optimiser = torch.optim.Adam([z], 0.1)
    for _ in range(400):
        optimiser.zero_grad()
        method.loss(z.log_softmax(0)[labels], power).backward()
        optimiser.step()
    assert z.softmax(0).tolist() == pytest.approx(best, abs=0.01)


def test_the_rate_warms_up_and_decays():
    shares = [method.schedule(step, 40) for step in range(40)]
    assert (shares[:5], shares[22], method.schedule(0, 1)) == ([0.25, 0.5, 0.75, 1, 1], 0.5, 1)


def test_the_view_shows_the_librarys_probabilities(smollm):
    result = backend.run("dft.weights", prompt="Name a colour.", response="Deep blue")
    stem, tail = smollm.encode("Question: Name a colour.\nAnswer:"), smollm.encode(" Deep blue")
    ids = torch.tensor([stem + tail], device=smollm.model.device)
    loss = smollm.model(
        ids, labels=ids.masked_fill(torch.arange(ids.numel()) < len(stem), -100)
    ).loss
    assert result.metrics["sft_loss"] == pytest.approx(loss.item(), abs=1e-4)
    assert [row["token"] for row in result.tables["tokens"]] == [" Deep", " blue"]
    for bad, cause in ((" ", "Fill in both"), ("word " * 300, "EXAMPLE_TOKENS")):
        with pytest.raises(backend.InputError, match=cause):
            backend.run("dft.weights", response=bad)


def test_held_out_sums_are_right_and_never_trained_on_in_either_order(smollm):
    def sums(examples):
        lines = (smollm.decode(e.prompt + e.completion).splitlines()[1].split() for e in examples)
        return [(int(w[0]), int(w[2]), int(w[4])) for w in lines if w[0].isdigit()]

    task = data.sums_and_facts(smollm, noise=0.4, facts=0.25, seed=0)
    trained_on, held = sums(task.train), sums(task.tests["sums"])
    assert all(a + b == total for a, b, total in held)
    assert not {frozenset(s[:2]) for s in trained_on} & {frozenset(s[:2]) for s in held}
    assert sum(a + b != total for a, b, total in trained_on) / len(trained_on) == pytest.approx(
        0.4, abs=0.1
    )
    assert len(trained_on) / len(task.train) == pytest.approx(0.75, abs=0.01)


def test_gsm8k_loses_its_calculator_notes(smollm, real_data):
    task = data.gsm8k(smollm, 20, 20)
    assert not any("<<" in smollm.decode(e.completion) for e in task.train)
    assert not set(task.train) & set(task.tests["solutions"])


@pytest.mark.slow
def test_at_power_0_the_two_runs_are_one_and_a_new_question_trains_nothing(monkeypatch):
    values = {"steps": 2, "power": 0, "facts": 0}
    first = backend.run("dft.train", **values)
    assert first.tables["scores"][1] | {"method": "DFT"} == first.tables["scores"][2]
    monkeypatch.setattr(data, "load", None)
    asked = backend.run("dft.train", ask="2 + 2 =", **values).tables
    assert (asked["answers"][0]["answer"], asked["files"]) == ("4", first.tables["files"])


@pytest.mark.slow
def test_dft_resists_wrong_sums_and_sft_learns_new_facts():
    m = backend.run("dft.train").metrics
    assert m["dft_sums_answer_sampled"] > m["sft_sums_answer_sampled"] + 0.1
    assert m["sft_facts_answer_sampled"] > m["dft_facts_answer_sampled"] + 0.1
