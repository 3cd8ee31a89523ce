import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import GraniteMoeConfig, GraniteMoeForCausalLM

import backend
from backend.core import language
from backend.core.results import finish
from backend.engines.moe import experiments, granite, latency, method, route

SIX = [
    [0.70, 0.10, 0.15, 0.05],
    [0.40, 0.35, 0.15, 0.10],
    [0.50, 0.30, 0.12, 0.08],
    [0.10, 0.20, 0.60, 0.10],
    [0.30, 0.25, 0.22, 0.23],
    [0.45, 0.05, 0.10, 0.40],
]
SCORES = st.builds(
    lambda tokens, seed: np.random.default_rng(seed).dirichlet(np.linspace(0.2, 2, 8), tokens),
    st.integers(1, 40),
    st.integers(0, 1000),
)


@pytest.mark.parametrize(
    ("policy", "kept"),
    [
        ("score", [[0, 2], [], [3], []]),
        ("order", [[0, 1], [], [3], []]),
        ("reverse", [[4, 5], [], [3], []]),
        ("expanded", [[0, 2], [1, 2], [3, 4], [4, 5]]),
    ],
)
def test_known_vector(policy, kept):
    assert [np.flatnonzero(c).tolist() for c in route(SIX, 1, 1, policy=policy).T] == kept


def test_capacity_survives_rounding_and_ties():
    assert method.capacity(1.1, 200, 2, 8) == 55
    assert route(np.full((8, 4), 0.25), 1, 1).sum() == 2


@given(SCORES, st.integers(1, 4), st.sampled_from([0.5, 1, 1.5, 3]))
def test_policies_leave_the_same_loads_and_score_keeps_the_most(scores, k, gamma):
    free = route(scores, k, math.inf)
    assert (free == (scores >= np.sort(scores)[:, [-k]])).all()
    best = route(scores, k, gamma)
    for policy in ("score", "order", "reverse", "random"):
        kept = route(scores, k, gamma, policy=policy)
        assert (
            kept.sum(0) == np.minimum(free.sum(0), math.ceil(gamma * k * len(scores) / 8))
        ).all()
        assert (kept <= free).all()
        assert scores[kept].sum() <= scores[best].sum() + 1e-9
    assert (best <= route(scores, k, gamma + 0.5)).all()


@given(SCORES, st.sampled_from([1, 2, 4, 8]))
def test_expanded_drop_adds_only_local_experts(scores, devices):
    plain, expanded = (
        route(scores, 2, 1, policy=p, devices=devices) for p in ("score", "expanded")
    )
    assert (expanded.sum(0) >= plain.sum(0)).all()
    assert (expanded <= route(scores, 2, math.inf) | method.local(len(scores), 8, devices)).all()


@pytest.mark.parametrize(
    "bad", [{"scores": [1]}, {"top_k": 5}, {"gamma": math.nan}, {"policy": "x"}, {"devices": 0}]
)
def test_route_names_a_bad_argument(bad):
    with pytest.raises(backend.InputError, match=f"^{next(iter(bad))} must"):
        route(**{"scores": SIX, "top_k": 1, "gamma": 1} | bad)


def test_the_view_counts_what_the_cap_does():
    result = backend.run("moe.latency", gamma=1.0)
    experts, m = result.tables["experts"], result.metrics
    assert all(
        e["kept"] == min(e["load"], m["capacity"]) == e["load"] - e["dropped"] for e in experts
    )
    assert m["layer_speed_up"] == max(e["load"] for e in experts) / m["capacity"]
    loose = backend.run("moe.latency", gamma=4).metrics
    assert (loose["dropped"], loose["speed_up"]) == (0, 1)


@pytest.fixture
def tiny(gpt2, monkeypatch):
    """Granite's architecture with random weights."""
    torch.manual_seed(0)
    shape = GraniteMoeConfig(
        vocab_size=50257,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_local_experts=32,
        num_experts_per_tok=8,
        initializer_range=0.5,
        logits_scaling=6.0,
    )
    scorer = language.Scorer(GraniteMoeForCausalLM(shape).eval(), gpt2.tokenizer)

    def load():
        yield from ()
        return scorer

    monkeypatch.setattr(granite, "load", load)
    return scorer


def test_with_no_cap_our_layer_is_the_librarys_and_leaves_no_trace(tiny):
    ids = tiny.encode(experiments.example("prose"))[:40]
    x = torch.tensor([ids])
    before = tiny.model(x, labels=x).loss.item()
    free, capped = granite.forward(
        tiny.model, ids, [granite.uncapped, granite.capped(0.5, "score", 1, False, 0)]
    )
    assert free.losses.mean() == pytest.approx(before, abs=1e-5)
    assert capped.losses.mean() != pytest.approx(before, abs=1e-5)
    assert tiny.model(x, labels=x).loss.item() == before


def test_the_long_experiments_run_on_the_same_architecture(tiny):
    loose = backend.run("moe.quality", gamma=4).metrics
    assert loose["perplexity"] == pytest.approx(loose["dropless_perplexity"])
    assert backend.run("moe.quality", gamma=1).metrics["dropped"] > 0
    assert backend.run("moe.claim", items=2).claim.n == 2


@pytest.mark.full
def test_the_shipped_trace_is_the_real_models():
    scorer, trace = finish(granite.load()), latency.read_trace("maths")
    ids = scorer.encode(experiments.example("maths"))[:32]
    (run,) = granite.forward(scorer.model, ids, [granite.uncapped])
    np.testing.assert_allclose(run.scores, trace.scores[:, :32], atol=2e-3)
