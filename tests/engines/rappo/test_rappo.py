import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom
from sklearn.linear_model import LogisticRegression

import backend
from backend.core import recorded
from backend.core.contract.results import finish
from backend.core.models import hub, language
from backend.core.stats import pairing
from backend.engines.rappo import linear_policy, method, preferences, reference
from backend.engines.rappo.method import RappoRule
from backend.engines.rappo.spec import PAPER
from backend.engines.rappo.variants import AuthorsCodeRule, RandomDropping

POLICY, REFERENCE = np.array([1, -6, -3, -1, 2, 0.0]), np.array([2, 4, -1, -2, -0.5, 1])
BATCHES = st.builds(
    lambda size, seed: np.random.default_rng(seed).normal(0, 5, (2, size)),
    st.integers(5, 20),
    st.integers(0, 999),
)


class FixedPolicy:
    """A policy whose batch is its gains, and which only records the loss that it should descend."""

    def forward(self, batch, beta):
        self.losses = method.dpo_losses(batch, beta)
        return self.losses

    def descend(self, loss_weights):
        self.loss = loss_weights @ self.losses


def step(policy_margins, reference_margins, rule, beta=0.1):
    """The loss of one training step, and the indices of the pairs that it drops."""
    policy, gains = FixedPolicy(), policy_margins - reference_margins
    _, dropped = method.training_step(policy, gains, reference_margins, beta, rule)
    return policy.loss, np.flatnonzero(dropped).tolist()


@pytest.mark.parametrize(
    ("q", "paper", "code"),
    [
        (0, 0.803422, 0.803422),
        (1, 0.804478, 0.670399),
        (2, 0.844499, 0.562999),
        (3, 0.803422, 0.467009),
    ],
)
def test_the_known_vector(q, paper, code):
    found = [step(POLICY, REFERENCE, version(q))[0] for version in (RappoRule, AuthorsCodeRule)]
    assert found == pytest.approx([paper, code], abs=1e-6)


def test_an_aligned_pair_stays_however_large_its_loss_and_ties_go_to_the_first():
    assert step(POLICY, REFERENCE, RappoRule(1))[1] == [2]
    assert step(POLICY, REFERENCE, RappoRule(1, math.inf))[1] == [1]
    assert step(REFERENCE, REFERENCE, RappoRule(1)) == (pytest.approx(math.log(2)), [2])
    assert step(REFERENCE, REFERENCE, AuthorsCodeRule(1))[0] == pytest.approx(math.log(2) * 5 / 6)


def test_the_losses_are_trls():
    """The numbers are what `DPOTrainer.dpo_loss` of trl 0.24.0 gives at β = 0.3."""
    gain = np.subtract([-4, -9, -2], [-6, -3, -2.5]) - np.subtract([-5, -7, -1], [-5.5, -8, -4])
    assert method.dpo_losses(gain, 0.3) == pytest.approx([0.49324894, 2.21551967, 1.13687098])


@given(BATCHES, st.integers(0, 4), st.sampled_from([RappoRule, AuthorsCodeRule]))
def test_order_does_not_matter_and_the_control_drops_as_many(batch, q, version):
    policy_margins, margins = batch
    value, dropped = step(policy_margins, margins, version(q))
    assert step(policy_margins[::-1], margins[::-1], version(q))[0] == pytest.approx(value)
    assert (margins[dropped] <= 0).all()
    control = RandomDropping(version(q), np.random.default_rng(0))
    assert len(step(policy_margins, margins, control)[1]) == len(dropped)
    assert step(policy_margins, abs(margins), RappoRule(q)) == step(
        policy_margins, abs(margins), RappoRule(q=0)
    )


@given(BATCHES)
def test_the_gradients_are_autograds(batch):
    gain = torch.tensor(batch[0], requires_grad=True)
    torch.nn.functional.softplus(-0.3 * gain).sum().backward()
    np.testing.assert_allclose(method.dpo_gradients(batch[0], 0.3), gain.grad)


def test_unaligned_pairs_in_a_batch_are_hypergeometric():
    margins, batches = np.r_[-np.ones(10), np.ones(22)], pairing.batches(32, 8, 0)
    counts = [RappoRule(q=0).unaligned(margins[next(batches)]).sum() for _ in range(4000)]
    found = np.bincount(counts, minlength=9) / 4000
    np.testing.assert_allclose(found, hypergeom.pmf(range(9), 32, 10, 8), atol=0.02)


def test_dpo_on_the_linear_policy_is_logistic_regression():
    f = np.random.default_rng(0).normal(0.4, 1, (32, 3))
    features = linear_policy.PairFeatures(f, np.zeros(32), np.zeros(32))
    fit = linear_policy.fit(features, np.zeros(32, bool), RappoRule(q=0), 0.1, 32, 0, 2.0)
    other = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-9).fit(
        np.r_[f, -f], [1] * 32 + [0] * 32
    )
    np.testing.assert_allclose(0.1 * fit.policy.weights, other.coef_[0], atol=1e-3)


def test_the_recorded_features_are_the_models_and_no_prompt_is_in_both_parts():
    scorer, found = finish(language.load(hub.DISTILGPT2.name)), preferences.generated()
    assert not {p.prompt for p in found.train} & {p.prompt for p in found.test}
    pair, means, totals, per_token = found.train[0], [], [], []
    for one in reference.encode(scorer, [pair]):
        ids = torch.tensor([one.prompt + one.completion], device=scorer.model.device)
        start = len(one.prompt)
        out = scorer.model(ids, labels=ids.masked_fill(torch.arange(ids.numel()) < start, -100))
        means.append(scorer.model.transformer(ids).last_hidden_state[0, start:].mean(0).cpu())
        per_token.append(-out.loss.item())
        totals.append(-out.loss.item() * len(one.completion))
    for features in (
        linear_policy.recorded_features(),
        finish(reference.features(scorer, found.train[:2])),
    ):
        np.testing.assert_allclose(
            features.differences[0], means[0] - means[1], atol=0.01, rtol=2e-3
        )
        assert features.reference_margins[0] == pytest.approx(totals[0] - totals[1], abs=1e-3)
        assert features.token_margins[0] == pytest.approx(per_token[0] - per_token[1], abs=1e-3)


def test_with_nothing_dropped_all_four_are_one_and_start_at_ln_2():
    assert len({row["accuracy"] for row in backend.run("rappo.pairs", q=0).tables["methods"]}) == 1
    curve = backend.run("rappo.train", q=0, steps=2, batch=4, tested=4).tables["curve"]
    assert [row["loss"] for row in curve[:4]] == pytest.approx([math.log(2)] * 4, abs=1e-4)
    assert len({row["loss"] for row in curve[4:]}) == 1
    with pytest.raises(backend.InputError, match="less than “Batch size”"):
        backend.run("rappo.pairs", q=4, batch=4)


def test_dpo_reaches_its_floor():
    assert backend.run("rappo.pairs", noise=0).metrics["dpo"] >= 0.65
    assert recorded.read(PAPER, "rappo.claim").metrics["dpo"] >= 0.65


@pytest.mark.parametrize("step", [1, 77, 200])
def test_the_batch_that_is_shown_loses_its_hardest_unaligned_pairs(step):
    rows = backend.run("rappo.pairs", step=step, q=3, gate=2).tables["batch"]
    assert len(rows) == 16
    assert all((row["fate"] == "safe") == (row["reference"] > 2) for row in rows)
    dropped, kept = ([r["loss"] for r in rows if r["fate"] == fate] for fate in ("dropped", "kept"))
    assert len(dropped) == 3
    assert min(dropped) >= max(kept)
