import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import backend
from backend.engines.moe import method, route
from backend.engines.moe.queues import consecutive_blocks
from backend.engines.moe.rules import RoutingRule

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
    dropless = route(scores, k, math.inf)
    assert (dropless == (scores >= np.sort(scores)[:, [-k]])).all()
    best = route(scores, k, gamma)
    for policy in ("score", "order", "reverse", "random"):
        kept = route(scores, k, gamma, policy=policy)
        assert (
            kept.sum(0) == np.minimum(dropless.sum(0), math.ceil(gamma * k * len(scores) / 8))
        ).all()
        assert (kept <= dropless).all()
        assert scores[kept].sum() <= scores[best].sum() + 1e-9
    assert (best <= route(scores, k, gamma + 0.5)).all()


@given(SCORES, st.sampled_from([1, 2, 4, 8]))
def test_expanded_drop_adds_only_local_experts(scores, devices):
    plain, expanded = (
        route(scores, 2, 1, policy=p, devices=devices) for p in ("score", "expanded")
    )
    assert (expanded.sum(0) >= plain.sum(0)).all()
    assert (
        expanded <= route(scores, 2, math.inf) | method.local_pairs(len(scores), 8, devices)
    ).all()


@pytest.mark.parametrize(
    "bad",
    [
        {"scores": [1]},
        {"top_k": 5},
        {"gamma": math.nan},
        {"policy": "x"},
        {"devices": 0},
        {"limit": "x"},
    ],
)
def test_route_names_a_bad_argument(bad):
    with pytest.raises(backend.InputError, match=f"^{next(iter(bad))} must"):
        route(**{"scores": SIX, "top_k": 1, "gamma": 1} | bad)


def brute_force_routing(scores, k, gamma, policy, devices, limit):
    """Token Drop and Expanded Drop, written with lists and loops."""
    t, n = scores.shape
    candidates = {
        (i, j) for i in range(t) for j in sorted(range(n), key=lambda j: -scores[i, j])[:k]
    }
    source, expert_device = (
        [i * devices // t for i in range(t)],
        [j * devices // n for j in range(n)],
    )
    if policy == "expanded":
        candidates |= {(i, j) for i in range(t) for j in range(n) if source[i] == expert_device[j]}
    group = expert_device if limit == "device" else list(range(n))
    rank = {"order": lambda p: p[0], "reverse": lambda p: -p[0]}.get(policy, lambda p: -scores[p])
    kept = np.zeros((t, n), bool)
    for s in set(source):
        for h in set(group):
            capacity = math.ceil(Fraction(str(gamma)) * k * source.count(s) * group.count(h) / n)
            queue = sorted(p for p in candidates if (source[p[0]], group[p[1]]) == (s, h))
            for pair in sorted(queue, key=rank)[:capacity]:
                kept[pair] = True
    return kept


@pytest.mark.parametrize("limit", ["expert", "device"])
@pytest.mark.parametrize("policy", ["score", "order", "reverse", "expanded"])
@given(SCORES, st.integers(1, 4), st.sampled_from([0.5, 1.1, 2]), st.integers(1, 8), st.booleans())
def test_routing_is_brute_force_with_ties_and_uneven_devices(
    policy, limit, scores, k, gamma, devices, tied
):
    scores = scores.round(1).astype(np.float32) if tied else scores
    kept = route(scores, k, gamma, policy=policy, devices=devices, limit=limit)
    assert (kept == brute_force_routing(scores, k, gamma, policy, devices, limit)).all()


def test_the_known_vector_with_two_local_experts():
    scores = np.array(SIX)
    candidates = method.dropless(scores, 1) | [True, True, False, False]
    kept = method.drop_over_capacity(candidates, scores, 1, 1, sources=1, expert_groups=4)
    assert [np.flatnonzero(c).tolist() for c in kept.T] == [[0, 2], [1, 2], [3], []]


@given(SCORES, st.integers(1, 4), st.randoms())
def test_score_ignores_order_and_a_wide_cap_drops_nothing(scores, k, random):
    order = random.sample(range(len(scores)), len(scores))
    assert (route(scores[order], k, 1) == route(scores, k, 1)[order]).all()
    assert (route(scores, k, 8 / k + 1e-3) == route(scores, k, math.inf)).all()


@given(SCORES, st.integers(1, 8))
def test_expanded_drop_fills_local_experts_and_does_not_tend_to_dropless(scores, devices):
    local = method.local_pairs(len(scores), 8, devices)
    kept = route(scores, 2, 1, policy="expanded", devices=devices)
    for device in range(devices):
        on_device = consecutive_blocks(len(scores), devices) == device
        loads = kept[on_device][:, consecutive_blocks(8, devices) == device].sum(0)
        assert (loads == math.ceil(on_device.sum() / 4)).all()
    plain = route(scores, 2, 1, devices=devices)
    assert ((scores * kept).sum(0) >= (scores * plain).sum(0) - 1e-12).all()
    wide = route(scores, 2, math.inf, policy="expanded", devices=devices)
    assert (wide == route(scores, 2, math.inf) | local).all()


@pytest.mark.parametrize(("experts", "skipped"), [(8, 1), (32, 3), (64, 6)])
def test_expert_drop_skips_the_quietest_tenth_and_leaves_the_straggler(experts, skipped):
    scores = np.random.default_rng(0).dirichlet(np.linspace(1, 2, experts), 4000)
    before, after = (route(scores, 2, math.inf, policy=p).sum(0) for p in ("score", "expert"))
    assert sorted(after) == [0] * skipped + sorted(before)[skipped:]


def test_gates_lose_a_dropped_share_unless_renormalised():
    scores, chosen = np.array([[0.5, 0.3, 0.2]] * 2), np.array([[True, True, False]] * 2)
    kept = np.array([[True, False, False], [False] * 3])
    assert RoutingRule().gates(scores, chosen, kept).tolist() == [[0.625, 0, 0], [0, 0, 0]]
    renormalised = RoutingRule(renormalise=True).gates(scores, chosen, kept)
    assert renormalised.tolist() == [[1, 0, 0], [0, 0, 0]]
