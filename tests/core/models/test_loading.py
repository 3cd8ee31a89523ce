from collections import OrderedDict

import huggingface_hub
import pytest
import torch

from backend.core.contract.errors import InputError, UnavailableError
from backend.core.contract.needs import Checkpoint
from backend.core.contract.results import finish
from backend.core.models import hub, language, loading


def test_the_least_recently_used_model_is_evicted(tmp_path, monkeypatch):
    monkeypatch.setenv("PAPERPLAY_MAX_MODEL_MB", "250")
    monkeypatch.setattr(loading, "_loaded", OrderedDict())
    built = []

    def build(folder):
        built.append(folder.name)

    for name in "abacab":
        (tmp_path / name).mkdir(exist_ok=True)
        finish(loading.load(Checkpoint(str(tmp_path / name), memory_mb=100), build))
    assert built == list("abcb")


def test_what_is_derived_from_a_model_goes_with_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PAPERPLAY_MAX_MODEL_MB", "150")
    monkeypatch.setattr(loading, "_loaded", OrderedDict())

    def load(folder):
        return finish(loading.load(Checkpoint(str(folder), memory_mb=100), lambda _: [1]))

    model = load(tmp_path)
    kept = loading.derived(model, list)
    assert loading.derived(model, list) is kept
    load(tmp_path.parent)
    assert loading.derived(model, list) is not kept  # a job may still hold an evicted model


def test_a_model_that_cannot_be_fetched_says_what_to_do(monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    with pytest.raises(UnavailableError, match=r"nobody/nothing.*paperplay prepare"):
        finish(hub.fetch(Checkpoint("nobody/nothing")))


def test_an_interrupted_download_is_no_model_and_is_taken_up_again(tmp_path, monkeypatch):
    model = Checkpoint("some/model", "a" * 40, files=("config.json", "model.safetensors"))
    folder = tmp_path / "models--some--model" / "snapshots" / model.revision
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))

    def download(*args, **kwargs):
        if not folder.exists():
            folder.mkdir(parents=True)
            (folder / "config.json").write_text("{}")
            raise ConnectionResetError
        (folder / "model.safetensors").touch()
        return folder

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(UnavailableError, match="ConnectionResetError"):
        finish(hub.fetch(model))
    assert hub.local_folder(model) is None
    assert finish(hub.fetch(model)) == folder


def test_pickled_weights_are_never_opened(tmp_path, gpt2):
    gpt2.model.config.save_pretrained(tmp_path)
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(UnavailableError, match="safetensors"):
        finish(language.load(str(tmp_path)))


def test_an_unusable_device_is_named(monkeypatch):
    monkeypatch.setenv("PAPERPLAY_DEVICE", "abacus")
    with pytest.raises(InputError, match="PAPERPLAY_DEVICE is 'abacus'"):
        loading.device()


def library_log_p(scorer, ids, skip):
    """The sum over all but the first `skip` tokens, from transformers' own loss."""
    x = torch.tensor([ids], device=scorer.model.device)
    labels = x.clone()
    labels[:, :skip] = -100
    return -float(scorer.model(x, labels=labels).loss) * (len(ids) - skip)


def test_pieces_spell_the_text(gpt2):
    text = "naïve 🙂 <|endoftext|> 日本"
    assert "".join(gpt2.pieces(text)) == text
    assert gpt2.tokenizer.eos_token_id not in gpt2.encode(text)
