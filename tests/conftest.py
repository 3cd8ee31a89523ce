import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from backend.core import catalog
from backend.core.contract import config
from backend.core.contract.results import finish
from backend.core.models import hub, language
from backend.core.runtime import worker
from benchmarks.server import serving

DATA = config.ROOT.parent / "shared" / "data"

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


# Two processes run the tests side by side, so their threads must not spin while they wait.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def served(item):
    return bool({"server", "browser", "firefox"} & set(getattr(item, "fixturenames", ())))


def group(item):
    """A file's tests stay together, for their shared models. So do a paper's shared checks."""
    paper = next((name for name in catalog.PAPERS if f"[{name}" in item.name), None)
    return paper or f"{item.path.parent.name}-{item.path.stem}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process has the server, and runs every test that needs it."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("server" if served(item) else group(item)))


def pytest_runtest_setup(item):
    """The server's long runs have low priority, and would starve beside the other process."""
    if os.environ.get("PYTEST_XDIST_WORKER") and not served(item):
        worker.lower_priority()


@pytest.fixture(scope="session", autouse=True)
def _no_operator_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("PAPERPLAY_") and name not in (
                "PAPERPLAY_REQUIRE_DATA",
                "PAPERPLAY_DEVICE",
            ):
                patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def cache_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("PAPERPLAY_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def real_data(monkeypatch):
    if not DATA.is_dir():
        stop = pytest.fail if os.environ.get("PAPERPLAY_REQUIRE_DATA") else pytest.skip
        stop("the real data is not in ../shared/data")
    monkeypatch.setenv("PAPERPLAY_DATA_DIR", str(DATA))
    return DATA


@pytest.fixture(scope="session")
def smollm():
    return finish(language.load(hub.SMOLLM2.name))


@pytest.fixture(scope="session")
def gpt2():
    return finish(language.load(hub.GPT2.name))


@pytest.fixture(scope="session")
def distilgpt2():
    return finish(language.load(hub.DISTILGPT2.name))


@pytest.fixture
def tiny_gpt2():
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    shape = {"vocab_size": 20, "n_embd": 16, "n_layer": 3, "n_head": 2, "initializer_range": 0.4}
    config = GPT2Config(bos_token_id=0, eos_token_id=0, **shape)
    return GPT2LMHeadModel(config).eval().requires_grad_(False)


@pytest.fixture(scope="session")
def server():
    language_models = (hub.SMOLLM2, hub.SMOLLM2_BASE, hub.GPT2, hub.DISTILGPT2)
    for model in (*language_models, hub.DDPM_CIFAR10, hub.RESNET50, hub.SENTIMENT, hub.MINILM):
        finish(hub.fetch(model))
    with serving([sys.executable, str(config.ROOT / "app.py")]) as running:
        yield running
        assert '  File "' not in running.log.read_text("utf-8")  # no traceback, ours or Gradio's
