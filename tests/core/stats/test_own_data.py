"""Splitting a user's file, tuning on it, and saying how much more of it would decide."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.core.contract.findings import FindingSpec
from backend.core.contract.results import Source, finish
from backend.core.contract.settings import ClaimSettings
from backend.core.stats import decisions, power
from backend.core.stats.design import Design
from backend.core.stats.own_data import FileSplit, OwnDataCheck, TunedOption
from backend.core.stats.power import HeldOutSample
from backend.core.stats.scorebook import Scorebook

SPEC = FindingSpec(
    id="better",
    statement="A is better.",
    kind="superiority",
    metric="score",
    unit="row",
    method="A",
    baselines=("B",),
    margin=0.01,
    control=("B", "Untrained"),
    theirs="",
    scale="",
)


@given(
    st.lists(st.integers(0, 40), min_size=3).filter(lambda k: len(set(k)) > 2), st.integers(0, 9)
)
def test_a_split_uses_every_row_once_and_keeps_a_key_in_one_part(keys, seed):
    split = FileSplit.of(keys, "prompt", ClaimSettings(seed=seed), quick=5)
    parts = (split.train, split.tuning, split.test)
    assert sorted(row for part in parts for row in part) == list(range(len(keys)))
    assert all(parts)
    assert sum(len({keys[row] for row in part}) for part in parts) == len(set(keys))
    assert split.sample.tested == len(set(split.groups_of(split.test))) <= 5


@given(st.floats(-3, 3))
def test_seven_trials_come_near_an_optimum_within_three_steps_of_the_usual_value(steps):
    option, tried = TunedOption("rate", 0.01), {}
    for _ in range(7):
        value = option.next_trial(tried)
        tried[value] = -abs(math.log(value / 0.01, 3) - steps)
    assert len(tried) == 7
    assert max(tried.values()) > -0.3


def checked(rows, lead, spread, seed=0):
    """A check in which A leads B by `lead`, give or take `spread` from row to row."""
    gaps = np.random.default_rng(seed).normal(lead, spread, rows)

    def scorer(request):
        yield from ()
        scores = {"A": 1 + gaps, "B": np.ones(rows), "Untrained": np.zeros(rows)}[request.method]
        return scores[list(request.items), None]

    sample = HeldOutSample("row", rows, 0.2, 5 * rows)
    check = OwnDataCheck(ClaimSettings(), Source(name="mine.csv", kind="user"), sample, [])
    study = check.study(Scorebook(scorer), check.design(range(rows)))
    return finish(check.test({SPEC: study})), gaps


def test_the_rows_that_are_asked_for_decide_about_four_times_in_five():
    outcome, gaps = checked(40, lead=0.06, spread=0.3, seed=3)
    (finding,), (needed,) = outcome.claims, outcome.tables["needed"]
    assert finding.outcome == "undecided"
    assert needed["seeds"] == 5
    design, decided = Design(seeds=range(5), items=range(needed["held_out"])), []
    for seed in range(40):
        more = np.random.default_rng(seed).normal(gaps.mean(), gaps.std(ddof=1), len(design.items))
        effect = design.estimate(np.tile(more, (5, 1)))
        decided.append(decisions.decide("superiority", 0.01, effect, True) != "undecided")
    assert 0.65 <= np.mean(decided) <= 0.97


def test_twenty_tied_rows_do_not_show_that_an_effect_is_too_small_to_matter():
    few, _ = checked(20, lead=0, spread=0)
    assert (few.claims[0].outcome, few.claims[0].high) == ("undecided", pytest.approx(3 / 20))
    enough, _ = checked(few.tables["needed"][0]["held_out"], lead=0, spread=0)
    assert enough.claims[0].outcome == "too small to matter"
    assert enough.tables["needed"] == []


@given(st.floats(0.01, 1), st.floats(0, 1), st.floats(0.001, 1))
def test_the_growth_reaches_the_wanted_width(whole, share, wanted):
    items, seeds = power.growth(whole, share * whole, wanted)
    reached = whole**2 * ((1 - share**2) / items + share**2 / seeds)
    assert reached <= wanted**2 * (1 + 1e-6)
    assert min(items, seeds) >= 1
    assert whole <= wanted or reached == pytest.approx(wanted**2)
