"""DPO, IPO and SimPO, against their formulas in torch and against closed forms."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import logsigmoid

import backend
from backend.core.models.tuning import FrozenBlocks
from backend.engines.rappo import linear_policy, preferences, reference
from backend.engines.rappo.lora_policy import EncodedPairs, LoraPreferencePolicy
from backend.engines.rappo.losses import LOSSES
from backend.engines.rappo.method import RappoRule
from tests.engines.words import pictured, said

FORMULAS = {
    "dpo": lambda margins, beta: -logsigmoid(beta * margins),
    "ipo": lambda margins, beta: (margins - 1 / (2 * beta)) ** 2,
    "simpo": lambda margins, beta: -logsigmoid(2.5 * margins - 0.5),
}


@given(st.sampled_from(list(LOSSES)), st.integers(0, 999), st.floats(0.05, 1))
def test_each_loss_has_its_formula_its_gradient_and_no_more_than_its_curvature(name, seed, beta):
    margins, loss = np.random.default_rng(seed).normal(0, 3, 8), LOSSES[name]
    tensor = torch.tensor(margins, requires_grad=True)
    values = FORMULAS[name](tensor, beta)
    (first,) = torch.autograd.grad(values.sum(), tensor, create_graph=True)
    (second,) = torch.autograd.grad(first.sum(), tensor)
    np.testing.assert_allclose(loss.values(margins, beta), values.detach(), atol=1e-9)
    np.testing.assert_allclose(loss.gradients(margins, beta), first.detach(), atol=1e-9)
    assert second.max() <= loss.curvature(beta) + 1e-9


def test_ipo_on_the_linear_policy_is_least_squares():
    f = np.random.default_rng(0).normal(0.4, 1, (32, 3))
    features = linear_policy.PairFeatures(f, np.zeros(32), np.zeros(32))
    clean, ipo = np.zeros(32, bool), LOSSES["ipo"]
    fit = linear_policy.fit(features, clean, RappoRule(q=0), 0.1, 32, 0, 1.0, ipo)
    np.testing.assert_allclose(fit.policy.weights, np.linalg.lstsq(f, np.full(32, 5.0))[0])


def test_simpo_starts_from_the_untrained_margin_per_token_and_a_flip_negates_it():
    features = linear_policy.PairFeatures(np.ones((2, 1)), np.full(2, 9.0), np.ones(2))
    flipped = np.array([False, True])
    policy = linear_policy.LinearPreferencePolicy(features, flipped, 0.1, LOSSES["simpo"])
    assert policy.forward(np.arange(2), 0.1) == pytest.approx(np.log1p(np.exp([-2, 3])))


@pytest.mark.slow
@pytest.mark.parametrize("name", LOSSES)
def test_the_lora_policy_descends_the_gradient_of_the_pairs_that_stay(name, distilgpt2):
    pairs = [
        *preferences.generated().train[:2],
        preferences.PreferencePair("It", " won", " is bad"),
    ]
    answers, frozen = reference.encode(distilgpt2, pairs), FrozenBlocks(distilgpt2.model, 1)
    policy = LoraPreferencePolicy(frozen, 0, LOSSES[name], rate=0.0)
    batch = EncodedPairs(answers, np.array([1.0, -2.0, 0.5]))
    scores = policy.model.score(answers)
    totals = scores.summed(scores.log_p)
    if name == "simpo":
        means = totals / totals.new_tensor([len(one.completion) for one in answers])
        margins = means[::2] - means[1::2]
    else:
        margins = totals[::2] - totals[1::2] - totals.new_tensor(batch.reference_margins)
    losses = FORMULAS[name](margins, 0.3)
    wanted = torch.autograd.grad(losses[[0, 2]].mean(), policy.model.weights)

    assert policy.forward(batch, 0.3) == pytest.approx(losses.tolist(), rel=1e-2, abs=1e-3)
    policy.descend(np.array([0.5, 0, 0.5]))
    wanted = torch.cat([gradient.flatten() for gradient in wanted])
    found = torch.cat([weight.grad.flatten() for weight in policy.model.weights])
    torch.testing.assert_close(found, wanted / wanted.norm().clamp(min=1), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("loss", "name"), [("ipo", "IPO"), ("simpo", "SimPO")])
def test_the_chosen_loss_names_the_baseline(loss, name):
    result = backend.run("rappo.pairs", loss=loss)
    assert result.tables["methods"][1]["method"] == name
    assert result.metrics["dpo"] == result.tables["methods"][1]["accuracy"]
    assert f"plain {name}" in said(result)
    assert "DPO" not in said(result) + pictured(result)
