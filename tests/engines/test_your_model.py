"""The tuning experiments with another model, learning rate, rank and batch size."""

import io
import json
import zipfile

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

import paperplay
from backend.core import catalog
from backend.core.models import hub
from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import FrozenBlocks, LoraModel
from backend.core.runtime.jobs import Job
from backend.engines.perfit import lora
from backend.engines.perfit.method import LowRankEdit
from backend.engines.perfit.split_model import SplitDecoder
from tests.engines.results import saved_file
from tests.engines.test_contract import drawn

TUNINGS = ("dft.train", "rappo.train", "relift.arithmetic", "prefix-memory.train", "perfit.train")
PROMPTS = [(1, 2, 3, 4), (5, 6), (7, 8, 9)]
QUICKEST = ("perfit.train", "prefix-memory.train")
SOME_IN_CI = [
    pytest.param(name, marks=pytest.mark.slow if name in QUICKEST else pytest.mark.full)
    for name in TUNINGS
]


def tiny(family):
    torch.manual_seed(0)
    shape = {"vocab_size": 20, "hidden_size": 16, "intermediate_size": 32, "head_dim": 8}
    heads = {"num_hidden_layers": 12, "num_attention_heads": 2, "num_key_value_heads": 1}
    described = AutoConfig.for_model(family, **shape, **heads, initializer_range=0.3)
    return AutoModelForCausalLM.from_config(described).eval().requires_grad_(False)


def final_states(model):
    return torch.stack(
        [model.base_model(torch.tensor([p])).last_hidden_state[0, -1] for p in PROMPTS]
    )


@pytest.mark.parametrize("family", ["llama", "mistral", "qwen2", "qwen3"])
def test_an_adapter_on_the_top_blocks_is_the_whole_adapted_model(family):
    adapted = LoraModel(FrozenBlocks(tiny(family), 4), 0, rank=2)
    for weight in adapted.weights:
        torch.nn.init.normal_(weight, std=0.1)
    found = adapted.evaluate([PromptCompletion((1, 2, 3), (4, 5))]).log_p
    wanted = adapted.model(torch.tensor([[1, 2, 3, 4]])).logits[0].log_softmax(-1)[[2, 3], [4, 5]]
    torch.testing.assert_close(found, wanted.detach(), atol=1e-4, rtol=1e-4)


def test_perfit_edits_a_llama_after_so_many_sixths_of_its_blocks():
    model, edit = tiny("llama"), LowRankEdit(2, 16, 0)
    torch.nn.init.normal_(edit.b)
    plain, found = final_states(model), SplitDecoder(model, 2).final_states(PROMPTS, [edit])
    packed = lora.LoraClassifier(FrozenBlocks(model, lora.BLOCKS), 0).final_states(PROMPTS)
    torch.testing.assert_close(packed.detach(), plain, atol=1e-4, rtol=1e-4)
    model.base_model.layers[3].register_forward_hook(
        lambda _, __, h: torch.cat([h[:, :-1], edit(h[:, -1:])], 1)
    )
    torch.testing.assert_close(found, final_states(model).detach(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", TUNINGS)
def test_a_visitor_chooses_only_from_the_operators_list(name, monkeypatch):
    chosen = {"model": hub.SMOLLM2_360M.name}
    assert hub.SMOLLM2_360M in Job.create(name, chosen).needs.models
    with pytest.raises(paperplay.InputError, match="must be one of"):
        Job.create(name, chosen, trusted=False)
    monkeypatch.setenv("PAPERPLAY_MODELS", hub.SMOLLM2_360M.name)
    assert Job.create(name, chosen, trusted=False).settings.model == hub.SMOLLM2_360M.name


def test_a_model_of_another_family_is_refused():
    with pytest.raises(paperplay.InputError, match=r"family llama or .* is 't5'"):
        paperplay.run("dft.train", model=hub.FLAN_T5.name)


def lora_config(result):
    for which, row in enumerate(result.tables["files"]):
        if row["name"].endswith(".zip") and row["name"] != "prefix.zip":
            with zipfile.ZipFile(io.BytesIO(saved_file(result, which))) as archive:
                return json.loads(archive.read(archive.namelist()[0]))
    return None


@pytest.mark.parametrize("name", SOME_IN_CI)
def test_smollm2_360m_is_tuned(name):
    smoke = catalog.find(name)[1].smoke
    result = paperplay.run(name, **{**smoke, "model": hub.SMOLLM2_360M.name, "rank": 3, "batch": 4})
    assert result.provenance.models[0]["name"] == hub.SMOLLM2_360M.name
    assert drawn(result)
    if name != "perfit.train":  # whose file holds edits
        described = lora_config(result)
        assert (described["r"], described["base_model_name_or_path"]) == (3, hub.SMOLLM2_360M.name)


@pytest.mark.parametrize("name", SOME_IN_CI)
def test_the_learning_rate_and_the_batch_size_change_the_weights(name):
    smoke = {**catalog.find(name)[1].smoke, "model": hub.DISTILGPT2.name}
    smoke |= {"method": "sft"} if name == "relift.arithmetic" else {}
    changes = ({}, {"learning_rate": 0.02}, {"batch": 5})
    assert len({saved_file(paperplay.run(name, **smoke | one)) for one in changes}) == 3
