import base64
import copy
import io
import zipfile

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from peft import PeftModel
from safetensors.torch import load
from torch.nn.functional import elu
from torch.nn.functional import scaled_dot_product_attention as attend

import backend
from backend.core import recorded
from backend.core.contract.settings import Upload
from backend.engines.prefix_memory import data, few_shot, method, spec
from backend.engines.prefix_memory.tuners import (
    Gpt2LoraTuner,
    Gpt2MemoryTuner,
    Gpt2PrefixTuner,
    Gpt2Tuner,
)

PROMPTS = [(1, 2, 3), (4,), (5, 6, 7, 8)]


def draws(seed, *shapes):
    generator = torch.Generator().manual_seed(seed)
    return [torch.randn(shape, generator=generator, dtype=torch.float64) for shape in shapes]


def last_logits(model, prompts=PROMPTS):
    """Each prompt's last logits, from the library's own forward pass of that prompt alone."""
    return torch.stack([model(input_ids=torch.tensor([p])).logits[0, -1] for p in prompts])


@given(st.integers(0, 99), st.integers(1, 5), st.integers(1, 6))
def test_the_share_splits_attention_exactly(seed, p, n):
    q, k, v = draws(seed, (2, n, 4), (2, p + n, 4), (2, p + n, 4))
    visible = torch.ones(n, p + n, dtype=torch.bool).tril(p)
    alpha = method.prefix_share(method.attention_weights(q, k, visible), p)[..., None]
    over_input = attend(q, k[:, p:], v[:, p:], is_causal=True)
    over_prefix = attend(q, k[:, :p], v[:, :p])
    torch.testing.assert_close(
        (1 - alpha) * over_input + alpha * over_prefix, attend(q, k, v, visible)
    )
    even = method.prefix_share(method.attention_weights(0 * q, k, visible), p)[0]
    assert even.tolist() == pytest.approx([p / (p + i) for i in range(1, n + 1)])


@given(st.integers(0, 99))
def test_the_term_is_linear_attention_and_its_gradient_an_outer_product(seed):
    q, k, v, upstream = draws(seed, (5, 4), (3, 4), (3, 4), (5, 4))
    memory = (elu(k).T @ v)[None].requires_grad_()
    torch.testing.assert_close(term := method.memory_term(q, memory, elu), elu(q) @ elu(k).T @ v)
    torch.testing.assert_close(
        torch.autograd.grad(term, memory, upstream)[0][0], elu(q).T @ upstream
    )


def test_a_prefix_spans_its_values_and_a_memory_the_whole_head():
    q, k, v, memory = draws(0, (20, 8), (2, 8), (2, 8), (1, 8, 8))
    assert torch.linalg.matrix_rank(attend(q, k, v)) == 2
    term = method.memory_term(q, memory, elu)
    assert torch.linalg.matrix_rank(term) == 8
    values = torch.linalg.eigvalsh(term.T.cov()).flip(0)
    torch.testing.assert_close(method.shift_spectrum(term), values / values.sum())


def test_the_term_enters_head_by_head_before_the_projection(tiny_gpt2):
    layer, memory, x = tiny_gpt2.transformer.h[0].attn, torch.randn(2, 8, 8), torch.randn(1, 3, 16)
    before, queries = layer(x)[0], layer.c_attn(x)[..., :16]
    method.attach_memory(layer, memory, lambda q: q)
    added = queries @ torch.block_diag(*memory) @ layer.c_proj.weight
    torch.testing.assert_close(layer(x)[0] - before, added, atol=1e-4, rtol=1e-4)


def test_an_empty_memory_changes_nothing_and_can_learn(tiny_gpt2):
    tuner = Gpt2MemoryTuner(tiny_gpt2, "elu")
    assert torch.equal(last_logits(tuner.model), last_logits(tiny_gpt2))
    tuner.states(PROMPTS)[:, 0].sum().backward()
    assert all(weight.grad.abs().sum() > 0 for weight in tuner.weights)


def test_with_a_memory_packing_caching_and_filler_change_no_answer(tiny_gpt2):
    before = last_logits(tiny_gpt2)
    tuner = Gpt2MemoryTuner(tiny_gpt2, "gelu", torch.randn(3, 2, 8, 8) / 4)
    found = tiny_gpt2.lm_head(tuner.states(PROMPTS, tuner.past_of([9, 10])))
    wanted = last_logits(tuner.model, [(9, 10, *prompt) for prompt in PROMPTS])
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-4)
    earlier = tuner.model(torch.tensor([[1, 2, 3, 11]])).logits[0, 2]
    torch.testing.assert_close(earlier, last_logits(tuner.model)[0], atol=1e-4, rtol=1e-4)
    assert torch.equal(last_logits(tiny_gpt2), before)


@pytest.mark.parametrize("name", ["prefix", "lora"])
def test_peft_opens_the_download_and_agrees(tiny_gpt2, tmp_path, name):
    tuner = (
        Gpt2PrefixTuner(tiny_gpt2, torch.randn(4, 96))
        if name == "prefix"
        else Gpt2LoraTuner(tiny_gpt2, 0)
    )
    for weight in tuner.weights:
        weight.data = (torch.randn_like(weight) / 4).half().float()
    zipfile.ZipFile(io.BytesIO(base64.b64decode(tuner.download({})["base64"]))).extractall(tmp_path)
    peft_model = PeftModel.from_pretrained(copy.deepcopy(tiny_gpt2), tmp_path / name)
    found = tiny_gpt2.lm_head(tuner.states(PROMPTS))
    torch.testing.assert_close(found, last_logits(peft_model), atol=1e-4, rtol=1e-4)


def test_the_drawn_shares_are_the_models_attention_weights(tiny_gpt2):
    tuner = Gpt2PrefixTuner(tiny_gpt2, Gpt2Tuner(tiny_gpt2).past_of([11, 12]))
    trace = tuner.trace([(1, 2)] * 2, tuner.past_of([9, 10, 13]), [0, 3])
    tiny_gpt2.set_attn_implementation("eager")
    for i, filler in enumerate([[], [9, 10, 13]]):
        out = tiny_gpt2(torch.tensor([[11, 12, *filler, 1, 2]]), output_attentions=True)
        weights = torch.cat(out.attentions)[:, :, -1].mean(1)
        torch.testing.assert_close(trace.prefix_share[:, i], weights[:, :2].sum(1))
        torch.testing.assert_close(trace.filler_share[:, i], weights[:, 2:-2].sum(1))


def test_all_three_train_as_many_weights_and_leave_the_model_alone(distilgpt2):
    before, task = last_logits(distilgpt2.model), data.intents(distilgpt2, 2, 0)
    for name, tuner in few_shot.new_tuners(distilgpt2, task, 0).items():
        assert sum(weight.numel() for weight in tuner.weights) == 294_912
        next(few_shot.train(tuner, task, few_shot.LEARNING_RATES[name], 2, 0))
        if name == spec.MEMORY:
            saved = load(base64.b64decode(tuner.download({})["base64"]))["memory"]
            assert torch.equal(saved, torch.stack(tuner.weights).half())
    assert torch.equal(last_logits(distilgpt2.model), before)


def test_no_test_text_is_trained_on(distilgpt2, real_data):
    for task in (data.banking(distilgpt2, 4, 1000, 96), data.intents(distilgpt2, 32, 0)):
        assert not {e.text for e in task.train} & {e.text for e in task.test}
        assert {e.label for e in task.test} == set(range(len(task.labels.names)))


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("a,x\nb,x\nc,x\nd,x", "2 to 10 labels; the table has 1"),
        ("a,x\nb,x\nc,y\nc,y", "'y' has one text"),
    ],
)
def test_a_bad_table_is_explained(distilgpt2, rows, said):
    with pytest.raises(backend.InputError, match=said):
        data.uploaded(
            distilgpt2,
            Upload("t.csv", f"text,label\n{rows}".encode()),
            spec.PrefixMemoryTrainSettings(),
        )


def test_a_label_is_one_in_any_form_of_unicode(distilgpt2):
    labels = ("café noir", "cafe\u0301\u00a0noir", "tea")
    rows = ["text,label", *(f"text {i},{labels[i % 3]}" for i in range(12))]
    task = data.uploaded(
        distilgpt2, Upload("t.csv", "\n".join(rows).encode()), spec.PrefixMemoryTrainSettings()
    )
    assert sorted(task.labels.names) == ["café noir", "tea"]


def test_the_recorded_floor():
    found = recorded.read(spec.PAPER, "prefix-memory.claim").metrics
    assert found["lora"] >= 3 * found["chance"]


@pytest.mark.parametrize("layer", [0, 4])
def test_the_tokens_attention_adds_up_to_the_shares(layer):
    result = backend.run("prefix-memory.attention", prefix=4, filler=32, layer=layer)
    tokens = result.tables["tokens"]
    assert result.settings["text"] in "".join(row["token"] for row in tokens[36:])
    for kind in ("prefix", "request"):
        share = sum(row["attention"] for row in tokens if row["kind"] == kind)
        assert share == pytest.approx(result.metrics[f"{kind}_share"], abs=1e-3)
