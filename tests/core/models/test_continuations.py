import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import LlamaConfig, LlamaForCausalLM

from backend.core.contract.results import finish
from backend.core.models import continuations, hub, language, loading
from backend.core.models.continuations import PromptCompletion
from tests.core.models.test_loading import library_log_p

PROMPTS = ["Question: Who swims?\nAnswer:", "Question: Who sinks?\nAnswer:", ""]
OPTIONS = [" fish", " a heavy grey stone", " a heavy coat", " fish"]
IDS = st.lists(st.integers(0, 2), min_size=1, max_size=5).map(tuple)


@pytest.mark.parametrize("name", ["smollm", "gpt2"])
def test_a_decoder_matches_the_librarys_loss_with_the_tree_and_without(name, request, monkeypatch):
    scorer = request.getfixturevalue(name)
    requests = [r for prompt in PROMPTS for r in continuations.encode(scorer, prompt, OPTIONS)]
    assert requests[-1] == PromptCompletion(
        (scorer.tokenizer.bos_token_id,), tuple(scorer.encode(" fish"))
    )
    expected = [library_log_p(scorer, [*r.prompt, *r.completion], len(r.prompt)) for r in requests]
    assert continuations.log_probabilities(scorer, requests) == pytest.approx(expected, abs=1e-3)
    monkeypatch.setattr(continuations, "_TREE_FAMILIES", ())
    found = continuations.log_probabilities(scorer, requests[:2])
    assert found == pytest.approx(expected[:2], abs=1e-3)


def test_an_encoder_decoder_matches_the_librarys_loss():
    scorer = finish(language.load(hub.FLAN_T5.name))
    inputs = scorer.tokenizer(PROMPTS[0], return_tensors="pt").to(scorer.model.device)
    # Some share a row of the decoder with another, and one is so long that it is batched apart.
    options = [*OPTIONS, " red", " red wine", " red apple", " very" * 20]
    tails = [torch.tensor([scorer.encode(o)], device=scorer.model.device) for o in options]
    expected = [-float(scorer.model(**inputs, labels=t).loss) * t.numel() for t in tails]
    found = continuations.log_probabilities(
        scorer, continuations.encode(scorer, PROMPTS[0], options)
    )
    assert found == pytest.approx(expected, abs=1e-3)
    assert found[0] > -15  # its output layer is its own, not a copy of the embeddings


@pytest.fixture(scope="module")
def tiny():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=3, num_hidden_layers=2, initializer_range=0.5, **sizes)
    return language.Scorer(LlamaForCausalLM(config).eval().requires_grad_(False), None)


@given(st.lists(st.tuples(IDS, IDS), min_size=1, max_size=8), st.integers(1, 12), st.booleans())
def test_any_tree_in_any_passes_equals_one_at_a_time(tiny, pairs, tokens, shared):
    prefix = (1, 2, 0) if shared else ()
    requests = [PromptCompletion(prefix + prompt, completion) for prompt, completion in pairs]
    expected = [library_log_p(tiny, [*r.prompt, *r.completion], len(r.prompt)) for r in requests]
    prefixes = continuations._prefix_cache(tiny)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loading, "derived", lambda *_: prefixes)
        for name, value in {
            "PASS_TOKENS": tokens,
            "MIN_CACHED_PREFIX": 2,
            "VOCABULARY_CHUNK": 2,
        }.items():
            patch.setattr(continuations, name, value)
        first, again = (continuations.log_probabilities(tiny, requests) for _ in range(2))
    assert first == pytest.approx(expected, abs=1e-3)
    assert (first == again).all()
