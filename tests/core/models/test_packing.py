"""Texts that share a row, labels as tokens, merged adapters and embeddings."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from peft import get_peft_model, set_peft_model_state_dict

from backend.core.contract.results import finish
from backend.core.models import adapters, embedding, generation, packing
from backend.core.models.verbalizer import Verbalizer


@pytest.mark.parametrize(
    "prompts", [[(1, 2, 3, 4), (1, 2, 5), (1, 2)], [(3,), (4, 5)], [(7, 8)] * 2]
)
def test_streamed_answers_are_those_of_generate(tiny_gpt2, prompts):
    *_, found = generation.stream_greedy(tiny_gpt2, prompts, 6, lambda ids: ids[-1] == 0)
    for prompt, answer in zip(prompts, found, strict=True):
        ids = torch.tensor([prompt])
        alone = tiny_gpt2.generate(ids, max_new_tokens=6, do_sample=False, pad_token_id=0)
        assert answer == tuple(alone[0, len(prompt) :].tolist())


@given(st.lists(st.integers(1, 500), min_size=1, max_size=12))
def test_rows_hold_every_text_once_and_stay_short(lengths):
    rows = [lengths[part] for part in packing.parts([[0] * n for n in lengths])]
    assert [n for row in rows for n in row] == lengths
    assert all(len(row) == 1 or sum(row) <= packing.ROW_TOKENS for row in rows)


def test_labels_that_begin_alike_get_different_tokens(distilgpt2):
    names = ["card_arrival", "card_linking", "card", "CARD", "汉", "汊", "_", "1"]
    labels = Verbalizer(distilgpt2, names)
    assert len(set(labels.tokens)) == len(names)
    assert labels.words[:3] == ["arrival", "linking", "card"]
    out = distilgpt2.model(torch.tensor([[464, 2657]]), output_hidden_states=True)
    torch.testing.assert_close(
        labels.logits(out.hidden_states[-1][0]), out.logits[0][:, labels.tokens]
    )


def test_merging_is_pefts_and_leaves_the_shared_model_alone(tiny_gpt2):
    ids = torch.tensor([[1, 2, 3]])
    before, theirs = tiny_gpt2(ids).logits, copy.deepcopy(tiny_gpt2)
    ours, config = adapters.lora(tiny_gpt2, 0, 2, ["c_attn"], range(1, 3))
    for weight in adapters.lora_weights(ours).values():
        weight.data.normal_()
    set_peft_model_state_dict(theirs := get_peft_model(theirs, config), adapters.lora_weights(ours))
    merged = adapters.merged(ours)(ids).logits
    torch.testing.assert_close(merged, theirs.merge_and_unload()(ids).logits)
    assert not torch.allclose(merged, before)
    assert torch.equal(tiny_gpt2(ids).logits, before)


def test_embeddings_follow_meaning_and_ignore_their_batch():
    texts = ["A dog barks.", "The puppy is barking at the postman again.", "Interest rates rose."]
    found = finish(embedding.embed(texts))
    assert np.linalg.norm(found, axis=1) == pytest.approx(1)
    assert found[0] @ found[1] > found[0] @ found[2] + 0.3
    assert finish(embedding.embed(texts[:1]))[0] == pytest.approx(found[0], abs=1e-5)
