import base64
import io

import numpy as np
import pytest
import torch
from diffusers import StableDiffusionPipeline
from PIL import Image

import backend
from backend.core.contract.results import finish
from backend.core.runtime import execution
from backend.core.runtime.jobs import Job
from backend.engines.diffusion_blend import adapters, spec, train
from backend.engines.diffusion_blend.model_set import noise
from tests.engines.diffusion_blend import tiny


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("own")
    for prediction in ("epsilon", "v_prediction"):
        tiny.save_pipeline(made / prediction, prediction)
    for seed, name in enumerate(("ink", "oil")):
        tiny.save_lora(made / f"{name}.safetensors", seed)
    tiny.save_lora(made / "wide.safetensors", 0, width=32)
    (made / "pickle.safetensors").write_bytes(b"\x80\x04junk")
    return made


@pytest.fixture
def draw(monkeypatch):
    def pictures(pipeline, files, **values):
        monkeypatch.setenv("PAPERPLAY_DIFFUSION_MODEL", str(pipeline))
        monkeypatch.setenv("PAPERPLAY_DIFFUSION_ADAPTERS", ",".join(map(str, files)))
        (own,) = spec.own_experiments()
        job = Job(spec.PAPER, own, own.settings.parse({"own_steps": 4} | values))
        return {
            row["model"]: np.asarray(Image.open(io.BytesIO(base64.b64decode(row["png"]))), int)
            for row in finish(execution.execute(job)).tables["images"]
        }

    return pictures


@pytest.mark.parametrize("prediction", ["epsilon", "v_prediction"])
def test_one_slider_gives_the_librarys_picture_with_that_lora(folder, draw, prediction):
    files = [folder / "ink.safetensors", folder / "oil.safetensors"]
    pipe = StableDiffusionPipeline.from_pretrained(folder / prediction)

    def stock():
        options = {"latents": noise(0, (1, 4, 16, 16), "cpu"), "height": 16, "width": 16}
        picture = pipe("a kite", num_inference_steps=4, output_type="np", **options).images[0]
        return 255 * picture

    base = stock()
    pipe.load_lora_weights(files[1])
    for method in ("mpa", "ls", "soup"):
        ours = draw(folder / prediction, files, prompt="a kite", adapter_1=0, method=method)
        assert np.abs(ours["base"] - base).max() < 1
        assert np.abs(ours["blend"] - stock()).max() < 1
    assert np.abs(ours["blend"] - base).max() > 10


def test_a_blend_is_not_a_soup(folder, draw):
    files = [folder / "ink.safetensors", folder / "oil.safetensors"]
    blend, soup = (draw(folder / "epsilon", files, method=m)["blend"] for m in ("mpa", "soup"))
    assert (blend != soup).any()


def test_unusable_adapters_are_named_and_leave_the_pipeline_as_it_was(folder, draw):
    pipeline, ink = folder / "epsilon", folder / "ink.safetensors"
    before = draw(pipeline, [ink])
    for model, file, words in (
        (pipeline, folder / "wide.safetensors", "'wide.safetensors' was made for another model"),
        (pipeline, adapters.path("vivid"), "'vivid.safetensors' was made for another model"),
        (pipeline, folder / "pickle.safetensors", "not a safetensors file"),
        (pipeline, folder / "gone.safetensors", "does not exist"),
        ("", ink, "'ink.safetensors' was made for another model"),
    ):
        with pytest.raises(backend.InputError, match=words):
            draw(model, [ink, file])
    with pytest.raises(backend.InputError, match="this model reads 77"):
        draw(pipeline, [ink], prompt="a " * 80)
    assert (draw(pipeline, [ink])["blend"] == before["blend"]).all()


REWARDS = """
def blue(pictures):
    return 20 * (pictures[:, 2] - pictures[:, 0]).mean((1, 2))

def detached(pictures):
    return blue(pictures).detach()
"""


@pytest.mark.slow
def test_a_users_reward_trains_an_adapter_that_earns_it(tmp_path, draw):
    (tmp_path / "mine.py").write_text(REWARDS)
    out = tmp_path / "blue.safetensors"
    with torch.random.fork_rng([]):
        assert train.main([f"{tmp_path / 'mine.py'}:blue", "--out", str(out), "--steps", "8"]) == 0
    blueness = {k: (v[..., 2] - v[..., 0]).mean() for k, v in draw("", [out], own_steps=2).items()}
    assert blueness["blend"] > blueness["base"]


@pytest.mark.parametrize(
    ("reward", "words"),
    [("{}:detached", "gradient"), ("{}:red", "no function"), ("{}:blue", "--out"), ("x", "one of")],
)
def test_training_refuses_before_it_starts(tmp_path, capsys, reward, words):
    (tmp_path / "mine.py").write_text(REWARDS)
    assert train.main([reward.format(tmp_path / "mine.py")]) == 2
    assert words in capsys.readouterr().err
