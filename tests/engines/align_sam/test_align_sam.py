import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load
from torch import nn
from torch.nn.utils import parameters_to_vector

import backend
from backend.core import recorded
from backend.core.contract.errors import InputError
from backend.core.data import labelled
from backend.core.data.labelled import Rows
from backend.engines.align_sam import AlignSAM, classifier, method, probes
from backend.engines.align_sam.experiments import landscape
from backend.engines.align_sam.spec import PAPER, AlignSamTrainSettings
from tests.engines.results import saved_file

DRAWS = torch.Generator().manual_seed(0)
X, Y = torch.randn(12, 3, generator=DRAWS).double(), torch.arange(12) % 2


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2)).double()


def loss(model, rows=slice(8)):
    return nn.functional.cross_entropy(model(X[rows]), Y[rows])


def sgd(model, rate=0.1):
    return torch.optim.SGD(model.parameters(), rate, 0.9, weight_decay=5e-4)


def weights_after(second, steps=3, **options):
    sam = AlignSAM(model := network(), sgd(model), **options)
    for _ in range(steps):
        sam.step(lambda: loss(model), (lambda: second(model)) if second else None)
    return parameters_to_vector(model.parameters())


def auxiliary_loss(model):
    return loss(model, slice(8, None))


def test_with_no_perturbation_it_is_the_base_optimiser():
    base = sgd(model := network())
    for _ in range(3):
        base.zero_grad()
        loss(model).backward()
        base.step()
    assert torch.equal(
        weights_after(auxiliary_loss, rho=0), parameters_to_vector(model.parameters())
    )
    torch.testing.assert_close(
        weights_after(loss, rho=0.3, weight=1), weights_after(auxiliary_loss, rho=0)
    )


@pytest.mark.parametrize(
    ("second", "radius"), [(None, 0.6), (lambda m: 0 * auxiliary_loss(m), 0.6), (loss, 0.3)]
)
def test_its_special_cases_are_pytorch_optimizers_sam(second, radius):
    from pytorch_optimizer import SAM

    model = network()
    sam = SAM(model.parameters(), torch.optim.SGD, radius, lr=0.1, momentum=0.9, weight_decay=5e-4)
    for _ in range(3):
        for step in (sam.first_step, sam.second_step):
            loss(model).backward()
            step(zero_grad=True)
    torch.testing.assert_close(
        weights_after(second, rho=0.3), parameters_to_vector(model.parameters())
    )


@given(st.integers(0, 999), st.floats(0.01, 1), st.floats(1, 4), st.floats(0.01, 100))
def test_the_perturbation_has_the_length_of_its_formula_at_any_loss_scale(seed, rho, weight, scale):
    main, second = np.random.default_rng(seed).normal(size=(2, 5))
    epsilon, cosine = method.perturbation(main, second, rho, weight), method.agreement(main, second)
    assert epsilon @ epsilon == pytest.approx(rho**2 * (weight**2 + 1 - 2 * weight * cosine))
    assert method.perturbation(scale * main, second / scale, rho, weight) == pytest.approx(
        epsilon, abs=1e-8
    )


@pytest.mark.parametrize("adaptive", [False, True])
def test_on_a_quadratic_the_gradient_gains_the_hessian_times_the_perturbation(adaptive):
    model, hessian, slope = nn.Linear(3, 1, bias=False).double(), X.T @ X, X[0]
    w = model.weight[0].detach().clone()
    sam = AlignSAM(model, torch.optim.SGD(model.parameters(), 0), 0.2, adaptive=adaptive)
    sam.step(lambda: model(X).square().sum() / 2, lambda: model(slope).sum())
    size, stretch = (w.abs() + 0.01, w * w) if adaptive else (1, 1)
    g = hessian @ w
    epsilon = 0.2 * stretch * (2 * g / (size * g).norm() - slope / (size * slope).norm())
    torch.testing.assert_close(model.weight.grad[0], g + hessian @ epsilon)
    assert torch.equal(model.weight[0], w)


def test_a_step_makes_three_passes_and_only_two_update_batch_norm():
    model = nn.Sequential(nn.BatchNorm1d(3), network()).double()
    calls = []
    model.register_forward_hook(lambda *_: calls.append(1))
    AlignSAM(model, sgd(model)).step(lambda: loss(model), lambda: auxiliary_loss(model))
    assert (len(calls), model[0].num_batches_tracked) == (3, 2)


def test_a_loss_that_fails_at_the_perturbed_point_leaves_the_weights():
    model, calls = network(), iter([loss])
    with pytest.raises(StopIteration):
        AlignSAM(model, sgd(model)).step(lambda: next(calls)(model))
    assert torch.equal(*(parameters_to_vector(m.parameters()) for m in (model, network())))
    with pytest.raises(InputError, match="memory must be"):
        AlignSAM(model, sgd(model), memory=1)


def test_it_resumes_from_its_state_with_the_running_mean():
    first = AlignSAM(model := network(), sgd(model), 0.3, memory=0.9)
    first.step(lambda: loss(model), lambda: auxiliary_loss(model))
    second = AlignSAM(model, sgd(model), 0.3, memory=0.9)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    second.step(lambda: loss(model), lambda: auxiliary_loss(model))
    found = parameters_to_vector(model.parameters())
    assert torch.equal(found, weights_after(auxiliary_loss, 2, rho=0.3, memory=0.9))
    assert not torch.allclose(found, weights_after(auxiliary_loss, 2, rho=0.3))


def test_sharpness_is_the_hessians_largest_eigenvalue():
    model = network()[:1]

    def loss_at(flat):
        return classifier.loss(X @ flat[:12].view(4, 3).T + flat[12:], Y)

    hessian = torch.autograd.functional.hessian(loss_at, parameters_to_vector(model.parameters()))
    largest = torch.linalg.eigvalsh(hessian)[-1].item()
    assert probes.sharpness(model, Rows(X, Y))[0] == pytest.approx(largest, rel=0.01)


def test_the_loss_aims_at_nine_tenths_on_the_label():
    target = torch.full((12, 3), 0.05).double().scatter(1, Y[:, None], 0.9)
    torch.testing.assert_close(classifier.loss(X, Y), -(target * X.log_softmax(1)).sum(1).mean())


@given(st.floats(-2.75, 2.75), st.floats(-1.75, 1.75))
def test_the_landscapes_gradient_is_that_of_its_loss(x, y):
    point, nudges = np.array([x, y]), 1e-6 * np.eye(2)
    slopes = (landscape.loss(point + nudges) - landscape.loss(point - nudges)) / 2e-6
    assert landscape.gradient(point) == pytest.approx(slopes, abs=1e-6)


def test_noise_changes_exactly_its_share_of_labels():
    task = labelled.digits()
    (noisy, wrong), (clean, _) = (
        classifier.with_label_noise(task, AlignSamTrainSettings(noise=n)) for n in (0.4, 0)
    )
    assert torch.equal(noisy.y != clean.y, wrong)
    assert wrong.sum() == 400


def test_a_users_table_is_learned_asked_and_downloaded():
    settings = {"input": PAPER.assets / "template.csv", "noise": 0, "updates": 20, "rho": 0.05}
    result = backend.run("align-sam.train", ask="180, 7.5, smooth", **settings)
    assert result.metrics["align_accuracy"] > 0.8
    assert all(row["answer"].startswith("apple") for row in result.tables["answers"])
    assert load(saved_file(result))["0.weight"].shape == (classifier.HIDDEN_UNITS, 4)
    with pytest.raises(InputError, match="must have 3 values parted by commas"):
        backend.run("align-sam.train", ask="180", **settings)


def test_the_recorded_claim_meets_the_floor():
    assert recorded.read(PAPER, "align-sam.claim").metrics["clean"] >= 0.9
