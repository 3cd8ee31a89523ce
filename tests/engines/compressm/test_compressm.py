import io

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal

import backend
from backend.core import recorded
from backend.core.contract.errors import InputError
from backend.core.data import labelled
from backend.engines.compressm import method, reductions
from backend.engines.compressm.comparison import SizeComparison
from backend.engines.compressm.experiments.reduce import IMPULSE_STEPS, h_infinity_error
from backend.engines.compressm.findings import AFTER, FULL, SHRUNK, SMALL
from backend.engines.compressm.method import DiagonalSystem
from backend.engines.compressm.network import CausalConvolution, LruLayer, initial_system
from backend.engines.compressm.spec import PAPER, CompressmTrainSettings
from tests.engines.results import saved_file

RNG, CIRCLE = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 2000)


@st.composite
def systems(draw):
    rng, n = np.random.default_rng(draw(st.integers(0, 9999))), draw(st.integers(2, 8))
    b, c = rng.normal(size=(2, n, 2, 2)) @ [1, 1j]
    return DiagonalSystem(rng.uniform(0.1, 0.85, n) * np.exp(1j * rng.uniform(0, 6.28, n)), b, c.T)


def sigma(system):
    return method.hankel_singular_values(system)


def test_singular_values_and_ranks_agree_with_cases_worked_out_in_full():
    two_states = DiagonalSystem(np.array([0.5, -0.5]), np.ones((2, 1)), np.ones((1, 2)))
    assert sigma(two_states) == pytest.approx([32 / 15, 8 / 15])
    one_state = DiagonalSystem(np.array([0.6j]), np.array([[2.0]]), np.array([[3j]]))
    assert sigma(one_state) == pytest.approx([6 / 0.64])
    ranks = [method.rank(np.array([5.0, 3, 1, 1]), tau) for tau in (0, 0.15, 0.2, 0.6)]
    assert ranks == [4, 3, 2, 1]


@given(systems())
def test_the_gramians_solve_lyapunovs_equations(system):
    a, b, c = np.diag(system.poles), system.b, system.c
    p, q = method.gramians(system)
    assert p == pytest.approx(linalg.solve_discrete_lyapunov(a, b @ b.conj().T), abs=1e-11)
    assert q == pytest.approx(linalg.solve_discrete_lyapunov(a.conj().T, c.conj().T @ c), abs=1e-11)


@given(systems())
def test_the_singular_values_are_the_hankel_matrixs_however_the_states_are_scaled(system):
    poles, b, c = system
    powers, scale = poles ** np.arange(80)[:, None], np.arange(1, len(poles) + 1)
    hankel = np.vstack([c * p for p in powers]) @ np.hstack([p[:, None] * b for p in powers])
    assert sigma(system) == pytest.approx(linalg.svdvals(hankel)[: len(poles)], rel=1e-6, abs=1e-7)
    assert sigma(DiagonalSystem(poles, b * scale[:, None], c / scale)) == pytest.approx(
        sigma(system), rel=1e-6
    )


@given(systems(), st.data())
def test_a_cut_is_stable_and_its_error_is_between_the_bounds(system, data):
    states = data.draw(st.integers(1, len(system.poles) - 1))
    values, t_left, t_right = method.balance(system)
    assert t_left @ t_right == pytest.approx(np.eye(len(t_left)), abs=1e-7)
    cut = reductions.reduce(system, states, "largest", RNG)
    worst = np.linalg.norm(
        method.transfer_function(system, CIRCLE) - method.transfer_function(cut, CIRCLE), 2, (1, 2)
    ).max()
    lower, upper = method.error_bounds(values, states)
    assert lower <= worst <= upper
    assert h_infinity_error(system, cut) == pytest.approx(worst, rel=0.02)
    for keep in ("largest", "smallest", "random"):
        poles = reductions.reduce(system, states, keep, RNG).poles
        assert len(poles) == states
        assert (np.abs(poles) < 1).all()


@given(systems())
def test_dropping_no_state_or_an_uncontrollable_one_changes_nothing(system):
    poles, b, c = system
    wider = DiagonalSystem(
        np.append(poles, 0.9), np.vstack([b, [0, 0]]), np.column_stack([c, [1, 1]])
    )
    _, t_left, t_right = method.balance(system)
    for cut in (
        method.project(system, t_left, t_right),
        reductions.reduce(wider, len(poles), "largest", RNG),
    ):
        assert h_infinity_error(system, cut) < 1e-5


def test_the_layer_is_scipys_filter_both_ways_and_keeps_its_system():
    system, u = (
        initial_system(5, 0),
        torch.randn(2, 20, 8, generator=torch.Generator().manual_seed(0)),
    )
    driving_terms = u.numpy() @ system.b.T
    states = np.stack(
        [signal.lfilter([1], [1, -p], driving_terms[..., i]) for i, p in enumerate(system.poles)],
        -1,
    )
    layer = LruLayer(system)
    for found in (layer(u), layer.stepwise(u)):
        assert found.detach().numpy() == pytest.approx((states @ system.c.T).real, abs=1e-4)
    assert all(a == pytest.approx(b, abs=1e-5) for a, b in zip(layer.system, system, strict=True))


@pytest.mark.parametrize("length", [1, 2, 7])
def test_the_convolutions_gradient_is_that_of_finite_differences(length):
    rng = torch.Generator().manual_seed(length)
    u, kernel = (torch.randn(n, length, 3, generator=rng).double() for n in (2, 3))
    assert torch.autograd.gradcheck(
        CausalConvolution.apply, (u.requires_grad_(), kernel.requires_grad_())
    )


def compared(**settings):
    comparison = SizeComparison(
        labelled.digits(), CompressmTrainSettings(steps=20, states=16, **settings)
    )
    list(comparison.train())
    return comparison


def test_the_baselines_have_the_two_sizes_and_without_a_reduction_nothing_differs():
    sizes = {name: len(n.layer.nu) for name, n in compared(mode="fixed").networks.items()}
    assert sizes == {SHRUNK: 9, SMALL: 9, AFTER: 9, FULL: 16}  # 16, 14, 12, 10, 9
    same = SizeComparison(
        labelled.digits(), CompressmTrainSettings(steps=20, states=8, tolerance=0)
    )
    list(same.train())
    assert torch.equal(same.networks[SHRUNK].layer.b, same.networks[FULL].layer.b)


def test_the_pragmatic_mode_undoes_a_costly_cut_and_stops(monkeypatch):
    valid, accuracies = labelled.digits().valid, iter([0.5, 0.49, 0.4])
    monkeypatch.setattr(
        labelled, "accuracy", lambda _, rows: next(accuracies) if rows is valid else 0
    )
    comparison = compared(mode="pragmatic")
    assert (
        comparison.trainers[SHRUNK].states,
        comparison.trainers[SHRUNK].steps_done,
        len(comparison.compression.notes),
    ) == (14, 20, 1)


def reduced(tmp_path, tolerance=0.15, **arrays):
    np.savez(tmp_path / "mine.npz", **arrays)
    return backend.run("compressm.reduce", input=tmp_path / "mine.npz", tolerance=tolerance)


def test_a_full_matrix_keeps_its_impulse_response_and_the_reduced_system_opens_again(tmp_path):
    a, b, c = np.array([[0.5, 0.4], [-0.3, 0.6]]), np.array([1.0, 2]), np.array([1.0, -1])
    result = reduced(tmp_path, 0, A=a, B=b, C=c)
    echo = [c @ np.linalg.matrix_power(a, k) @ b for k in range(IMPULSE_STEPS)]
    assert [row["cut"] for row in result.tables["echo"]] == pytest.approx(echo)
    again = reduced(tmp_path, 0, **np.load(io.BytesIO(saved_file(result))))
    assert again.tables["values"] == result.tables["values"]


@pytest.mark.parametrize("poles", [[0.5, 0.2], [[0.5, 0.2]], [[0.5], [0.2]]])
def test_poles_may_be_a_row_or_a_column(tmp_path, poles):
    echo = reduced(tmp_path, 0, poles=poles, B=[1, 1], C=[1, 1]).tables["echo"]
    assert [row["cut"] for row in echo[:3]] == pytest.approx([2, 0.7, 0.29])


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"A": [0.5, 1.0]}, "not stable"),
        ({"A": [[0.5, 1], [0, 0.5]]}, "cannot be made diagonal"),
        ({"A": np.zeros(129)}, "PAPERPLAY_MAX_STATES"),
        ({"B": [1, 2, 3]}, "B is n x inputs"),
        ({"B": [0, 0]}, "nothing to keep"),
        ({"C": [1, np.nan]}, "NaN"),
        ({"C": np.array([{}, {}])}, "not a NumPy .npz file of numbers"),
    ],
)
def test_a_bad_system_names_its_fault(tmp_path, changed, cause):
    with pytest.raises(InputError, match=cause):
        reduced(tmp_path, **{"A": [0.5, 0.2], "B": [1, 1], "C": [1, 1]} | changed)


def test_the_recorded_claim_meets_the_floor():
    assert recorded.read(PAPER, "compressm.claim").metrics["full"] >= 0.8


def test_each_listed_size_is_the_reduction_that_its_tolerance_makes():
    ladder = backend.run("compressm.reduce").tables["ladder"]
    assert [row["states"] for row in ladder] == [2, 4, 8, 16, 32]
    for row in ladder:
        there = backend.run("compressm.reduce", tolerance=round(row["tolerance"], 6))
        assert there.metrics["states"] == row["states"]
        assert [row["cut"] for row in there.tables["echo"]] == pytest.approx(row["echo"])
