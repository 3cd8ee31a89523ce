"""A file of each stored format, as commit 3fb5076 wrote it, gives what it gave then.

Its saved results are opened in `tests/components/export/test_formats.py`.
"""

import json
import os
import subprocess
import sys
import zipfile

import pytest
import torch
from peft import PeftModel

import backend
from backend.core.contract import config
from backend.core.models import adapters, hub
from backend.engines.align_sam import AlignSAM
from tests.promises.interface import FOLDER

STORED = FOLDER / "3fb5076"
TEXT = (
    "The committee met on Tuesday to discuss the new library, and after a long debate about the "
    "cost of the roof, the members agreed to ask the town for a second estimate before they would "
    "vote on the plan in the spring of next year. Nobody was pleased, but nobody left early "
    "either, and the coffee ran out at nine."
)


def test_a_trace_in_format_1_alone_and_inside_its_result(tmp_path):
    with zipfile.ZipFile(STORED / "results.zip") as archive:
        result = archive.extract("moe.quality.json", tmp_path)
    for file in (STORED / "trace.json", result):
        metrics = backend.run("moe.latency", input=file).metrics
        assert (metrics["tokens"], metrics["capacity"]) == (11, 5)
        assert (metrics["speed_up"], metrics["dropped"]) == pytest.approx((1.725, 0.111742), 1e-5)


def test_a_calibration_in_format_1():
    saved = {"scorer": hub.GPT2.name, "calibration": STORED / "calibration.json"}
    metrics = backend.run("mgt.detect", text=TEXT, **saved).metrics
    assert (metrics["score"], metrics["threshold"]) == pytest.approx((-1.64207, -0.62421), 1e-3)


def test_a_reduced_state_space_system():
    metrics = backend.run("compressm.reduce", input=STORED / "reduced.npz").metrics
    assert (metrics["full_states"], metrics["states"]) == (16, 7)
    assert metrics["error"] == pytest.approx(139.231, 1e-3)


def test_a_diffusion_adapter():
    adapter = str(STORED / "diffusion-adapter.safetensors")
    variables = {"PAPERPLAY_DIFFUSION_ADAPTERS": adapter, "PAPERPLAY_DTYPE": "float32"}
    arguments = ["run", "diffusion-blend.own", "--set", "own_steps=2", "--json"]
    printed = subprocess.check_output(
        [sys.executable, "-m", "components.cli", *arguments],
        env=os.environ | variables,
        cwd=config.ROOT,
    )
    assert json.loads(printed)["metrics"]["drift"] == pytest.approx(0.0672, 1e-2)


def test_a_language_models_adapter(distilgpt2, tmp_path):
    with zipfile.ZipFile(STORED / "rappo-adapter.zip") as archive:
        archive.extractall(tmp_path)
    ids = torch.tensor([distilgpt2.encode("This film was")], device=distilgpt2.model.device)
    copy = adapters.private_copy(distilgpt2.model)
    tuned = PeftModel.from_pretrained(copy, tmp_path / "rappo-adapter")
    assert not torch.allclose(tuned(ids).logits, distilgpt2.model(ids).logits)


def test_the_state_of_align_sam():
    model = torch.nn.Linear(2, 1, bias=False)
    model.weight.data = torch.tensor([[1.4347, 1.8694]])
    base = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    momentum = {0: {"momentum_buffer": torch.tensor([[-4.3472, -8.6944]])}}
    state = {"base": base.state_dict() | {"state": momentum}, "mean": torch.tensor([-6.0, 0.0])}
    (optimiser := AlignSAM(model, base, memory=0.5)).load_state_dict(state)

    def loss(x):
        return lambda: (model(torch.tensor(x)) - 5).square().mean()

    optimiser.step(loss([1.0, 2.0]), loss([0.0, 1.0]))
    assert model.weight[0].tolist() == pytest.approx([1.72517, 2.45034], abs=1e-3)
