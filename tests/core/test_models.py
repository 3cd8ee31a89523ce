from collections import OrderedDict

import huggingface_hub
import numpy as np
import pytest
import torch

from backend.core import hub, language, models
from backend.core.errors import InputError, UnavailableError
from backend.core.results import finish

TEXT = "The tide came in over the flats, and the birds moved up the beach ahead of it."


def test_the_least_recently_used_model_is_evicted(tmp_path, monkeypatch):
    monkeypatch.setenv("PAPERPLAY_MAX_MODEL_MB", "250")
    monkeypatch.setattr(models, "_loaded", OrderedDict())
    built = []

    def build(folder):
        built.append(folder.name)

    for name in "abacab":
        (tmp_path / name).mkdir(exist_ok=True)
        finish(models.load(hub.Model(str(tmp_path / name), memory_mb=100), build))
    assert built == list("abcb")


def test_what_is_derived_from_a_model_goes_with_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PAPERPLAY_MAX_MODEL_MB", "150")
    monkeypatch.setattr(models, "_loaded", OrderedDict())

    def load(folder):
        return finish(models.load(hub.Model(str(folder), memory_mb=100), lambda _: [1]))

    model = load(tmp_path)
    kept = models.derived(model, list)
    assert models.derived(model, list) is kept
    load(tmp_path.parent)
    assert models.derived(model, list) is not kept  # a job may still hold an evicted model


def test_a_model_that_cannot_be_fetched_says_what_to_do(monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    with pytest.raises(UnavailableError, match=r"nobody/nothing.*paperplay prepare"):
        finish(hub.fetch(hub.Model("nobody/nothing")))


def test_pickled_weights_are_never_opened(tmp_path, gpt2):
    gpt2.model.config.save_pretrained(tmp_path)
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(UnavailableError, match="safetensors"):
        finish(language.load(str(tmp_path)))


def test_an_unusable_device_is_named(monkeypatch):
    monkeypatch.setenv("PAPERPLAY_DEVICE", "abacus")
    with pytest.raises(InputError, match="PAPERPLAY_DEVICE is 'abacus'"):
        models.device()


def library_log_p(scorer, ids, skip):
    """The sum over all but the first `skip` tokens, from transformers' own loss."""
    x = torch.tensor([ids], device=scorer.model.device)
    labels = x.clone()
    labels[:, :skip] = -100
    return -float(scorer.model(x, labels=labels).loss) * (len(ids) - skip)


def test_token_scores_match_torch(gpt2):
    ids = gpt2.encode(TEXT)
    found = finish(language.token_scores(gpt2, ids))
    logits = gpt2.model(torch.tensor([ids], device=gpt2.model.device)).logits[0, :-1].cpu()
    ranks = [
        row.argsort(descending=True).tolist().index(i) + 1
        for row, i in zip(logits, ids[1:], strict=True)
    ]
    assert found.log_p.sum() == pytest.approx(library_log_p(gpt2, ids, 1), abs=1e-3)
    assert found.rank.tolist() == ranks
    entropy = torch.distributions.Categorical(logits=logits).entropy()
    np.testing.assert_allclose(found.entropy, entropy, atol=1e-3)


def test_a_long_text_is_scored_whole_in_windows(gpt2, monkeypatch):
    monkeypatch.setenv("PAPERPLAY_MAX_TOKENS", "8")
    ids = gpt2.encode(TEXT)
    found = finish(language.token_scores(gpt2, ids)).log_p
    assert len(found) == len(ids) - 1
    assert found[7:13].sum() == pytest.approx(library_log_p(gpt2, ids[6:14], 2), abs=1e-3)


def test_pieces_spell_the_text(gpt2):
    text = "naïve 🙂 <|endoftext|> 日本"
    assert "".join(gpt2.pieces(text)) == text
    assert gpt2.tokenizer.eos_token_id not in gpt2.encode(text)
