import numpy as np
import pytest
import torch
from diffusers import DDIMScheduler
from hypothesis import given
from hypothesis import strategies as st
from peft import set_peft_model_state_dict

import backend
from backend.core import hub, models
from backend.core.results import finish
from backend.engines.diffusion_blend import adapters, method, plane, rewards, train
from backend.engines.diffusion_blend.mixture import Mixture

POINTS = np.random.default_rng(0).normal(size=(50, 2))


def gaussian(mean, variance):
    return Mixture(np.zeros(1), np.atleast_2d(mean).astype(float), variance)


def moments(model, steps):
    """Mean and variance after sampling at η = 1. Each step is affine, so they are exact."""
    times = method.even_times(steps)
    levels = [*method.ALPHA_BAR[times], 1.0]
    x, z = np.array([[0.0], [1], [0]]), np.array([[0.0], [0], [1]])
    mean, variance = 0.0, 1.0
    for j, t in enumerate(times):
        at_0, at_1, noisy = method.ddim_step(x, model(x, t), *levels[j : j + 2], z)[0][:, 0]
        mean, variance = (
            at_0 + (at_1 - at_0) * mean,
            (at_1 - at_0) ** 2 * variance + (noisy - at_0) ** 2,
        )
    return mean, variance


@pytest.mark.parametrize(
    ("basis", "steps", "expected"),
    [
        ([(2, 1), (-1, 1)], 50, (0.5, 0.8551)),
        ([(2, 1), (-1, 1)], 1000, (0.5, 0.9911)),
        ([(0, 1), (0, 1 / 9)], 1000, (0, 0.2712)),
    ],
)
def test_known_gaussian_vectors(basis, steps, expected):
    blend = method.blend(None, [gaussian(*b).denoise for b in basis], [1, 1])
    assert moments(blend, steps) == pytest.approx(expected, abs=1e-4)


def test_taking_turns_adds_the_known_variance():
    rng = np.random.default_rng(0)
    turns = method.take_turns([gaussian(m, 1).denoise for m in (2, -1)], [1, 1], rng)
    noises = rng.normal(size=(51, 60_000, 1))
    *_, (x, _) = method.sample(turns, noises[50], method.even_times(50), noises)
    assert (x.mean(), x.var()) == pytest.approx((0.5, 0.9459), abs=0.02)


@given(st.floats(0, 1), st.floats(0, 2), st.integers(0, 999))
def test_for_one_gaussian_the_blend_is_the_aligned_model(w, strength, t):
    base, slopes, weights = gaussian([1, -1], 0.5), np.array([[2.0, 0], [-1, 3]]), [w, 1 - w]
    blend = method.blend(base.denoise, [base.aligned(s).denoise for s in slopes], weights, strength)
    exact = base.aligned(strength * np.dot(weights, slopes))
    np.testing.assert_allclose(blend(POINTS, t), exact.denoise(POINTS, t), atol=1e-9)


def test_the_aligned_mixture_is_the_tilted_density():
    def log_density(m):
        distances = np.square(POINTS[:, None] - m.means).sum(2)
        return np.log(np.exp(-distances / (2 * m.variance)) @ m.weights)

    slope = np.array([0.7, -0.4])
    gap = log_density(plane.BASE.aligned(slope)) - log_density(plane.BASE) - POINTS @ slope
    assert np.ptp(gap) < 1e-9


@pytest.mark.parametrize(("eta", "clip"), [(0, False), (1, False), (0, True)])
def test_a_step_matches_diffusers(eta, clip):
    scheduler = DDIMScheduler(clip_sample=clip)
    scheduler.set_timesteps(10)
    x, eps, z = torch.randn(3, 2, 3, 4, 4, generator=torch.Generator().manual_seed(0))
    expected = scheduler.step(eps, 500, x, eta, use_clipped_model_output=clip, variance_noise=z)
    found, _ = method.ddim_step(x, eps, *method.ALPHA_BAR[[500, 400]], z if eta else None, clip)
    torch.testing.assert_close(found, expected.prev_sample, atol=1e-4, rtol=0)


@pytest.mark.parametrize("weights", [[0, 0], [-1, 2], [np.nan, 1]])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(backend.InputError, match="preference"):
        method.normalise(weights)


def test_our_merged_adapter_is_pefts_and_leaves_the_model_alone():
    unet = finish(models.load(hub.DDPM_CIFAR10, adapters.build_unet))
    x, factors = torch.randn(1, 3, 32, 32).to(unet.device), adapters.read("vivid")
    before = unet(x, 300).sample
    set_peft_model_state_dict(reference := train.with_lora(unet), factors)
    found = adapters.denoiser(unet, factors)(x, 300)
    torch.testing.assert_close(found, reference(x, 300).sample, atol=1e-4, rtol=0)
    assert not torch.allclose(found, before, atol=1e-3)
    assert torch.equal(unet(x, 300).sample, before)


def pictures(**values):
    result = backend.run("diffusion-blend.images", images=1, steps=4, **values)
    return {row["model"]: row for row in result.tables["images"]}


def test_one_preference_is_its_adapter_and_strength_zero_the_base():
    alone = [pictures(vivid=1, smooth=0, method=m)["blend"] for m in ("mpa", "ls", "soup")]
    assert alone[0] == alone[1] == alone[2]
    off = pictures(strength=0)
    assert off["blend"]["png"] == off["base"]["png"]
    assert alone[0]["colourfulness"] > off["base"]["colourfulness"]
    assert pictures(vivid=0, smooth=1)["blend"]["roughness"] < off["base"]["roughness"]


def test_rewards_on_plain_pictures():
    red = torch.tensor([1.0, -1, -1]).view(1, 3, 1, 1).expand(1, 3, 4, 4)
    stripes = torch.tensor([1.0, -1, 1, -1]).expand(1, 3, 4, 4)
    both = torch.cat([red, stripes])
    assert rewards.colourfulness(both).tolist() == pytest.approx([0.3 * 1.25**0.5, 0], abs=1e-4)
    assert rewards.roughness(both).tolist() == [0, 0.5]
