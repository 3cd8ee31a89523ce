"""`paperplay.methods`, as someone else's code would use it."""

import copy
import doctest
import io

import numpy as np
import pytest
import torch
from diffusers import DDIMPipeline, DDIMScheduler, UNet2DModel
from hypothesis import given
from hypothesis import strategies as st
from peft import LoraConfig, inject_adapter_in_model
from scipy import linalg
from torch import nn
from transformers import Trainer, TrainingArguments

from backend.engines.mgt import method as markov
from paperplay import InputError, methods


def test_it_offers_these_and_nothing_else():
    assert dir(methods) == sorted(methods.__all__) == sorted(methods._MODULES)
    assert len(methods.__all__) == 10
    for name in methods.__all__:
        assert doctest.DocTestParser().get_examples(getattr(methods, name).__doc__), name


def trained_by_trainer(model, texts, folder, batch, accumulated):
    arguments = TrainingArguments(
        folder,
        per_device_train_batch_size=batch,
        gradient_accumulation_steps=accumulated,
        max_steps=1,
        optim="sgd",
        learning_rate=0.5,
        max_grad_norm=0,
        use_cpu=True,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
    )
    Trainer(model, arguments, train_dataset=texts, compute_loss_func=methods.dft_loss).train()
    return model


@pytest.mark.parametrize(("batch", "accumulated"), [(4, 1), (1, 4)])
def test_trainer_takes_the_step_of_the_papers_formula(tiny_gpt2, tmp_path, batch, accumulated):
    for module in tiny_gpt2.requires_grad_().modules():
        if isinstance(module, nn.Dropout):
            module.p = 0
    ids = torch.randint(20, (4, 7), generator=torch.Generator().manual_seed(0))
    labels = ids.masked_fill(torch.arange(7) < torch.tensor([[1], [2], [3], [5]]), -100)
    texts = [{"input_ids": x, "labels": y} for x, y in zip(ids, labels, strict=True)]
    found = trained_by_trainer(copy.deepcopy(tiny_gpt2), texts, tmp_path, batch, accumulated)
    # The gradient of −sg(p)·log p is that of −p.
    p = tiny_gpt2(ids).logits[:, :-1].softmax(-1).gather(2, ids[:, 1:, None])[..., 0]
    (-p[labels[:, 1:] != -100].mean()).backward()
    for after, before in zip(found.parameters(), tiny_gpt2.parameters(), strict=True):
        torch.testing.assert_close(after, before - 0.5 * before.grad, atol=1e-5, rtol=1e-4)


def test_a_batch_with_no_labelled_token_has_no_loss():
    logits = torch.zeros(1, 3, 2, requires_grad=True)
    methods.dft_loss(logits, torch.full((1, 3), -100)).backward()
    assert not logits.grad.any()


@given(st.lists(st.tuples(st.floats(0, 9), st.floats(-5, 5)), min_size=1), st.integers(0, 4))
def test_the_filter_drops_the_hardest_unaligned_pairs_or_none(pairs, q):
    losses, margins = torch.tensor(pairs, dtype=torch.float64).T
    kept = methods.rappo_filter(losses.clone().requires_grad_(), margins, q)
    unaligned = margins <= 0
    assert kept[~unaligned].all()
    hardest = losses[unaligned].sort(descending=True).values[: q if unaligned.sum() > q else 0]
    assert sorted(losses[~kept].tolist()) == sorted(hardest.tolist())


def sam_with_scheduler():
    torch.manual_seed(0)
    model = nn.Linear(3, 1)
    base = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    optimiser = methods.AlignSAM(model, base, rho=0.1, memory=0.5)
    return model, optimiser, torch.optim.lr_scheduler.StepLR(optimiser, 2, gamma=0.5)


def train(model, optimiser, scheduler, steps):
    for _ in range(steps):
        optimiser.step(
            lambda: (model(torch.ones(2, 3)) - 5).square().mean(),
            lambda: (model(torch.eye(3)) - 4).square().mean(),
        )
        scheduler.step()


@pytest.mark.filterwarnings("error")
def test_the_optimiser_follows_a_scheduler_across_a_checkpoint():
    whole, first, resumed = (sam_with_scheduler() for _ in range(3))
    assert isinstance(whole[1], torch.optim.Optimizer)
    train(*whole, 7)
    train(*first, 3)
    torch.save([part.state_dict() for part in first], file := io.BytesIO())
    for part, state in zip(resumed, torch.load(io.BytesIO(file.getvalue())), strict=True):
        part.load_state_dict(state)
    train(*resumed, 4)
    assert resumed[1].base.param_groups[0]["lr"] == 0.1 * 0.5**3
    assert torch.equal(resumed[0].weight, whole[0].weight)


def test_the_optimiser_takes_torchs_closure_and_can_be_copied():
    model, optimiser, _ = sam_with_scheduler()
    twin, twins_optimiser = copy.deepcopy((model, methods.AlignSAM(model, optimiser.base, 0.1)))

    def closure():
        optimiser.zero_grad()
        (loss := model(torch.ones(2, 3)).square().mean()).backward()
        return loss

    optimiser.step(closure=closure)
    twins_optimiser.step(lambda: twin(torch.ones(2, 3)).square().mean())
    assert torch.equal(model.weight, twin.weight)
    with pytest.raises(InputError, match="takes a function"):
        optimiser.step()


@pytest.fixture
def pipeline():
    """A pipeline with two LoRAs, of which the second is switched on."""
    torch.manual_seed(0)
    blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"]}
    unet = UNet2DModel(8, block_out_channels=[32], layers_per_block=1, **blocks)
    for name in ("vivid", "smooth"):
        inject_adapter_in_model(
            LoraConfig(target_modules=["conv1"], init_lora_weights=False), unet, name
        )
    made = DDIMPipeline(unet.eval(), DDIMScheduler())
    made.set_progress_bar_config(disable=True)
    return made


def picture(pipeline):
    generator = torch.Generator().manual_seed(0)
    return pipeline(generator=generator, num_inference_steps=2, output_type="np").images


def with_only(unet, names):
    alone = copy.deepcopy(unet)
    for layer in alone.modules():
        if hasattr(layer, "lora_A"):
            layer.set_adapter(names)
    return alone


def test_the_blend_is_the_papers_sum_and_leaves_the_pipeline_as_it_was(pipeline):
    before, x = picture(pipeline), torch.randn(1, 3, 8, 8)
    trainable = [weight.requires_grad for weight in pipeline.unet.parameters()]
    base, vivid, smooth = (with_only(pipeline.unet, one) for one in ([], ["vivid"], ["smooth"]))
    wanted = 0.2 * base(x, 5).sample + 0.6 * vivid(x, 5).sample + 0.2 * smooth(x, 5).sample
    with methods.diffusion_blend(pipeline, ["vivid", smooth], [3, 1], strength=0.8):
        torch.testing.assert_close(pipeline.unet(x, 5).sample, wanted)
        torch.testing.assert_close(pipeline.unet(x, 5, return_dict=False), (wanted,))
        assert not np.allclose(picture(pipeline), before, atol=1e-4)
    assert np.array_equal(picture(pipeline), before)
    assert [weight.requires_grad for weight in pipeline.unet.parameters()] == trainable
    with (
        pytest.raises(InputError, match="no LoRA 'sharp'"),
        methods.diffusion_blend(pipeline, ["sharp"], [1]),
    ):
        pass


def test_npsq_is_the_shift_over_the_greatest_possible_one():
    found = methods.npsq_scores([[-1, -3], [0, -2]], [[-4, -2], [0, -2]])
    assert found.tolist() == [[0.75, -0.5], [-np.inf, 0]]
    with pytest.raises(InputError, match="at most 0"):
        methods.npsq_scores([0.7], [0.2])


def test_with_no_iteration_the_calibration_is_the_position_weighted_mean():
    rng, machine = np.random.default_rng(0), np.arange(20) % 2 == 0
    texts = [rng.normal(0 if one else 2, 1, 40 + i) for i, one in enumerate(machine)]
    found = (
        methods.MarkovCalibration(iterations=0).fit(texts, machine).score([t / 4 for t in texts])
    )
    weights = 1 / (1 + np.exp(markov.START - np.arange(60)))
    means = [np.average(text / 4, weights=weights[: len(text)]) for text in texts]
    assert np.corrcoef(found, means)[0, 1] == pytest.approx(-1)  # machines score lower here
    with pytest.raises(InputError, match="Call fit first"):
        methods.MarkovCalibration().score(texts)


def test_balanced_truncation_keeps_its_error_bound_by_scipys_gramians():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(8, 8)), rng.normal(size=(8, 20)), rng.normal(size=(2, 8))
    a *= 0.8 / np.abs(np.linalg.eigvals(a)).max()
    p, q = linalg.solve_discrete_lyapunov(a, b @ b.T), linalg.solve_discrete_lyapunov(a.T, c.T @ c)
    sigma = np.sort(np.sqrt(np.linalg.eigvals(p @ q).real))[::-1]
    poles, new_b, new_c = methods.balanced_truncation(a, b, c, states=4)
    errors = [
        np.linalg.norm(c @ np.linalg.solve(z * np.eye(8) - a, b) - new_c / (z - poles) @ new_b, 2)
        for z in np.exp(1j * np.linspace(-np.pi, np.pi, 400))
    ]
    assert sigma[4] <= max(errors) <= 2 * sigma[4:].sum()
    kept = len(methods.balanced_truncation(a, b, c, tolerance=0.2)[0])
    assert sigma[: kept - 1].sum() < 0.8 * sigma.sum() <= sigma[:kept].sum()
