import base64
import copy
import functools
import io
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from peft import PeftModel, PrefixTuningConfig, get_peft_model, initialize_kv_prefix_from_text
from safetensors.torch import load
from scipy.stats import ks_2samp
from torch.nn.functional import cross_entropy, elu
from torch.nn.functional import scaled_dot_product_attention as attend

import backend
from backend.core import recorded
from backend.core.contract.settings import Upload
from backend.core.models import adapters, hub
from backend.engines.prefix_memory import data, few_shot, findings, method, spec
from backend.engines.prefix_memory.tuners import (
    LoraTuner,
    MemoryTuner,
    PrefixTuner,
    Tuner,
)
from tests.engines.prefix_memory.small import small_llama

PROMPTS = [(1, 2, 3), (4,), (5, 6, 7, 8)]


assert_close = functools.partial(torch.testing.assert_close, atol=1e-4, rtol=1e-4)


@pytest.fixture
def tiny_llama():
    return small_llama(vocabulary=20)


@pytest.fixture(params=["tiny_gpt2", "tiny_llama"])
def tiny(request):
    return request.getfixturevalue(request.param)


def disturbed(tuner):
    """The tuner with random weights, which half precision holds exactly."""
    for weight in tuner.weights:
        weight.data = (torch.randn_like(weight) / 4).half().float()
    return tuner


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
    method.attach_memory(layer.c_attn, layer.c_proj, memory, lambda q: q)
    added = queries @ torch.block_diag(*memory) @ layer.c_proj.weight
    torch.testing.assert_close(layer(x)[0] - before, added, atol=1e-4, rtol=1e-4)


def test_in_a_llama_the_term_reads_the_queries_before_their_rotation(tiny_llama):
    memory = torch.zeros(3, 4, 4, 4)
    memory[0] = torch.randn(4, 4, 4)
    plain, tuned = (
        tuner.trace(PROMPTS, tuner.past, [0] * 3)
        for tuner in (Tuner(tiny_llama), MemoryTuner(tiny_llama, "elu", memory))
    )
    block, tokens = tiny_llama.model.layers[0], torch.tensor([prompt[-1] for prompt in PROMPTS])
    queries = block.self_attn.q_proj(block.input_layernorm(tiny_llama.model.embed_tokens(tokens)))
    added = elu(queries) @ torch.block_diag(*memory[0])
    assert_close(tuned.head_outputs[0] - plain.head_outputs[0], added)


def test_an_empty_memory_changes_nothing_and_can_learn(tiny):
    tuner = MemoryTuner(tiny, "elu")
    assert torch.equal(last_logits(tuner.model), last_logits(tiny))
    tuner.states(PROMPTS)[:, 0].sum().backward()
    assert all(weight.grad.abs().sum() > 0 for weight in tuner.weights)


def test_with_a_memory_packing_caching_and_filler_change_no_answer(tiny):
    before = last_logits(tiny)
    tuner = disturbed(MemoryTuner(tiny, "gelu"))
    found = tiny.lm_head(tuner.states(PROMPTS, tuner.past_of([9, 10])))
    assert_close(found, last_logits(tuner.model, [(9, 10, *prompt) for prompt in PROMPTS]))
    earlier = tuner.model(torch.tensor([[1, 2, 3, 11]])).logits[0, 2]
    assert_close(earlier, last_logits(tuner.model)[0])
    assert torch.equal(last_logits(tiny), before)


def test_a_cached_hint_is_its_text_read_first(tiny):
    hint = Tuner(tiny).past_of([11, 12])
    wanted = last_logits(tiny, [(11, 12, *prompt) for prompt in PROMPTS])
    for tuner in (Tuner(tiny, hint), MemoryTuner(tiny, "elu", hint=hint), LoraTuner(tiny, 0, hint)):
        assert_close(tiny.lm_head(tuner.states(PROMPTS)), wanted)


def opened_by_peft(model, tuner, folder):
    file = tuner.download({"model": "tiny"})
    zipfile.ZipFile(io.BytesIO(base64.b64decode(file["base64"]))).extractall(folder)
    return PeftModel.from_pretrained(
        copy.deepcopy(model), folder / file["name"].removesuffix(".zip")
    )


@pytest.mark.parametrize("name", ["prefix", "hinted prefix", "lora"])
def test_peft_opens_the_download_and_agrees(tiny, tmp_path, name):
    past = Tuner(tiny).past_of([11, 12, 13]).half().float()
    hint = past[:2] if name == "hinted prefix" else None
    tuner = disturbed(LoraTuner(tiny, 0) if name == "lora" else PrefixTuner(tiny, past, hint))
    wanted = last_logits(opened_by_peft(tiny, tuner, tmp_path))
    assert_close(tiny.lm_head(tuner.states(PROMPTS)), wanted)


def test_peft_agrees_with_a_hinted_lora_once_the_base_model_has_read_the_hint(tiny_llama, tmp_path):
    tuner = disturbed(LoraTuner(tiny_llama, 0, Tuner(tiny_llama).past_of([11, 12])))
    peft_model = opened_by_peft(tiny_llama, tuner, tmp_path)
    with peft_model.disable_adapter():
        cache = peft_model(input_ids=torch.tensor([[11, 12]]), use_cache=True).cache
    wanted = peft_model(input_ids=torch.tensor(PROMPTS[:1]), cache=cache).logits[:, -1]
    assert_close(tiny_llama.lm_head(tuner.states(PROMPTS[:1])), wanted)


def test_a_prefix_trains_as_pefts_own_does(tiny):
    config = PrefixTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=4)
    peft_model = get_peft_model(copy.deepcopy(tiny), config).eval()
    (table,) = (weight for weight in peft_model.parameters() if weight.requires_grad)
    tuner, labels = PrefixTuner(tiny, table.detach()), torch.tensor([3, 1, 4])

    def losses(weights, logits):
        return list(
            method.train(weights, lambda _: cross_entropy(logits(), labels), range(4), 0.1, 4, 1)
        )

    ours = losses(tuner.weights, lambda: tiny.lm_head(tuner.states(PROMPTS)))
    assert ours == pytest.approx(losses([table], lambda: last_logits(peft_model)), abs=1e-3)
    assert ours[-1] < ours[0]


@pytest.mark.slow
def test_on_smollm2_both_starts_of_a_prefix_are_pefts(smollm):
    task = data.intents(smollm, 1, 0)
    text = smollm.encode(few_shot.instruction(task))
    config = PrefixTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=len(text))
    peft_model = get_peft_model(adapters.private_copy(smollm.model), config).eval()
    (table,) = (weight for weight in peft_model.parameters() if weight.requires_grad)
    drawn = few_shot.new_prefix(smollm, task, len(text), "random", 0).prefix.flatten(1)
    assert drawn.shape == table.shape
    assert ks_2samp(drawn.detach().ravel(), table.detach().ravel()).statistic < 0.01

    initialize_kv_prefix_from_text(
        peft_model, smollm.tokenizer, text=few_shot.instruction(task), use_chat_template=False
    )
    tuner, prompts = few_shot.new_prefix(smollm, task, len(text), "text", 0), [task.test[0].prompt]
    assert_close(tuner.prefix.flatten(1), table, atol=1e-3)
    assert_close(
        smollm.model.lm_head(tuner.states(prompts)), last_logits(peft_model, prompts), atol=1e-3
    )


def test_the_drawn_shares_are_the_models_attention_weights(tiny):
    past = Tuner(tiny).past_of([14, 11, 12])
    tuner = PrefixTuner(tiny, past[1:], hint=past[:1])
    trace = tuner.trace([(1, 2)] * 2, tuner.past_of([9, 10, 13]), [0, 3])
    tiny.set_attn_implementation("eager")
    for i, filler in enumerate([[], [9, 10, 13]]):
        out = tiny(torch.tensor([[14, 11, 12, *filler, 1, 2]]), output_attentions=True)
        weights = torch.cat(out.attentions)[:, :, -1].mean(1)
        assert_close(trace.prefix_share[:, i], weights[:, 1:3].sum(1))
        assert_close(trace.filler_share[:, i], weights[:, 3:-2].sum(1))


@given(st.integers(1, 200))
def test_the_rate_rises_to_its_peak_and_falls_without_reaching_zero(steps):
    warm_up = round(few_shot.EQUAL_HINTS.warm_up * steps)
    shares = [method.rate_share(step, steps, warm_up) for step in range(steps)]
    assert shares[: warm_up + 1] == pytest.approx(np.linspace(0, 1, warm_up + 2)[1:])
    assert shares[warm_up:] == pytest.approx(np.linspace(1, 0, steps - warm_up + 1)[:-1])


def test_all_three_train_as_many_weights_and_leave_the_model_alone(distilgpt2):
    before, task = last_logits(distilgpt2.model), data.intents(distilgpt2, 2, 0)
    for name, tuner in few_shot.new_tuners(distilgpt2, task, 0).items():
        assert sum(weight.numel() for weight in tuner.weights) == 294_912
        rate = few_shot.learning_rate(hub.DISTILGPT2.name, name)
        next(few_shot.train(tuner, task, rate, 2, 0, few_shot.PLAIN))
        if name == findings.MEMORY:
            saved = load(base64.b64decode(tuner.download({"model": "tiny"})["base64"]))["memory"]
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
