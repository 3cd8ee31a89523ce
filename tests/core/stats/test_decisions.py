import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.core.stats.decisions import decide
from backend.core.stats.intervals import Estimate

KINDS = ("superiority", "non-inferiority", "equivalence", "identity")


@pytest.mark.parametrize(
    ("kind", "low", "effect", "high", "outcome"),
    [
        ("superiority", 0.1, 1, 2, "supported"),
        ("superiority", 0, 1, 2, "undecided"),
        ("superiority", 0.1, 0.9, 2, "undecided"),
        ("superiority", -2, -1, -0.1, "contradicted"),
        ("superiority", -2, -1, 0, "too small to matter"),
        ("superiority", -2, -0.9, -0.1, "too small to matter"),
        ("superiority", 0.1, 0.5, 0.9, "too small to matter"),
        ("superiority", 0.1, 0.5, 1, "undecided"),
        ("non-inferiority", -0.9, -0.5, -0.1, "supported"),
        ("non-inferiority", 2, 3, 4, "supported"),
        ("non-inferiority", -1, 0, 1, "undecided"),
        ("non-inferiority", -3, -2, -1.1, "contradicted"),
        ("non-inferiority", -3, -2, -1, "undecided"),
        ("equivalence", -0.9, 0, 0.9, "supported"),
        ("equivalence", -1, 0, 0.9, "undecided"),
        ("equivalence", -0.9, 0, 1, "undecided"),
        ("equivalence", 1, 2, 3, "undecided"),
        ("equivalence", 1.1, 2, 3, "contradicted"),
        ("equivalence", -3, -2, -1.1, "contradicted"),
        ("identity", -0.9, 0, 0.9, "supported"),
        ("identity", -1, 0, 0.9, "contradicted"),
        ("identity", 0, 0, 1, "contradicted"),
    ],
)
def test_the_decision_table_at_a_margin_of_one(kind, low, effect, high, outcome):
    assert decide(kind, 1, Estimate(effect, low, high, 5), controlled=True) == outcome


@pytest.mark.parametrize("kind", KINDS)
def test_controls_come_first_and_then_the_size_of_the_sample(kind):
    assert decide(kind, 1, Estimate(9, 8, 10, 4), controlled=False) == "not testable here"
    assert decide(kind, 1, Estimate(9, 8, 10, 50), controlled=False) == "not testable here"
    assert decide(kind, 1, Estimate(9, 8, 10, 4), controlled=True) == "undecided"
    assert decide(kind, 1, Estimate(9, None, None, 50), controlled=True) == "undecided"


@given(st.sampled_from(KINDS), st.floats(-3, 3), st.floats(0, 2), st.floats(0, 2))
def test_a_wider_interval_supports_nothing_new(kind, effect, reach, more):
    narrow, wide = (
        decide(kind, 1, Estimate(effect, effect - half, effect + half, 10), controlled=True)
        for half in (reach, reach + more)
    )
    assert wide != "supported" or narrow == "supported"
