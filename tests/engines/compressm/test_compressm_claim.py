"""The selective layer, the added-up times, and the claim check's scorer."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import backend
from backend.core.contract.results import finish
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.compressm import findings, scoring, step_times
from backend.engines.compressm.findings import AFTER, FULL, SHRUNK, SMALL
from backend.engines.compressm.network import CHANNELS, InputSelection, LruLayer, initial_system
from backend.engines.compressm.spec import RATE


def series(seed):
    return torch.randn(2, 7, CHANNELS, generator=torch.Generator().manual_seed(seed))


@given(st.integers(0, 999))
@torch.no_grad()
def test_the_selective_layer_is_its_recurrence(seed):
    layer, selection, u = LruLayer(initial_system(5, seed)), InputSelection(), series(seed)
    factors = np.logaddexp(0, selection.factors(u).numpy())
    factors /= factors.mean((0, 1))
    found, (poles, b, c) = selection(layer, u, training=True), layer.system
    for row, inputs, gates in zip(found.numpy(), u.numpy(), factors, strict=True):
        x = np.zeros(5, complex)
        for y, u_k, (step, *gate) in zip(row, inputs, gates, strict=True):
            write, read = np.split(np.array(gate), 2)
            x = abs(poles) ** step * poles / abs(poles) * x + b @ (write * u_k)
            assert y == pytest.approx(read * (c @ x).real, abs=1e-4)


@torch.no_grad()
def test_a_selection_that_ignores_its_input_leaves_the_average_system():
    layer, selection, u = LruLayer(initial_system(5, 0)), InputSelection(), series(0)
    selection.factors.weight.zero_()
    assert selection(layer, u, training=True) == pytest.approx(layer(u), abs=1e-4)


def test_a_selective_model_shrinks_and_learns():
    found = backend.run("compressm.train", selective=True, steps=150, states=16).metrics
    assert found["states"] < 16
    assert found["compressm"] > 2 * found["chance"]


def test_times_add_up_between_the_timed_sizes():
    times = step_times.StepTimes(
        states=[2, 4], stepwise=[10, 30], convolution=[1, 1], reduction=[100, 300]
    )
    assert times.seconds([4, 3, 2], [4], stepwise=True) == pytest.approx(0.36)
    assert times.seconds([4, 3, 2], [], stepwise=False) == pytest.approx(0.003)


@pytest.mark.parametrize("selective", [False, True])
def test_the_small_and_the_cut_model_have_compressms_final_size(selective):
    label = findings.SELECTIVE.get if selective else str
    scorer = scoring.SizeScorer(20, {label(SHRUNK): 0.01, label(FULL): 0.01})
    states = {
        name: finish(scorer.measures(ScoreRequest(label(name), 4, (0,), {RATE: 0.01})))[
            0, scoring.STATES
        ]
        for name in (SMALL, AFTER, SHRUNK, FULL)
    }
    assert states[SMALL] == states[AFTER] == states[SHRUNK] < states[FULL] == 64


def test_both_timed_trainings_are_reported_and_one_shrinks():
    tables = backend.run("compressm.timing", repeats=1).tables
    shrunk, full = tables["trainings"][-2:]
    assert len(tables["times"]) == 12
    assert (shrunk["step"], full["step"]) == (40, 40)
    assert shrunk["states"] < full["states"] == 64
