from contextlib import closing

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

import backend
from backend.core import catalog
from components.server import uploads

TEMPLATE = catalog.paper("polyshap").assets / "template.csv"


@pytest.fixture(scope="module")
def client(server):
    with closing(Client(server.url, verbose=False, analytics_enabled=False)) as connected:
        yield connected


def test_the_endpoints_are_the_experiments(client):
    offered = client.view_api(return_format="dict")["named_endpoints"]
    assert set(offered) == {f"/{e.name}" for p in catalog.papers() for e in p.experiments}


def test_a_worker_gives_what_python_gives(client):
    for name, file in (
        ("moe.latency", None),
        ("npsq.question", None),
        ("polyshap.explain", TEMPLATE),
    ):
        served = client.predict(
            settings={"seed": 3}, input=file and handle_file(file), api_name=f"/{name}"
        )
        assert served["tables"] == backend.run(name, input=file, seed=3).tables
    assert client.predict(api_name="/moe.latency")["settings"]["seed"] == 0


def test_simultaneous_calls_get_what_each_would_get_alone(client):
    wishes = [{"vivid": w, "smooth": 1 - w, "images": 1, "steps": 2} for w in (0, 1)]
    calls = [client.submit(wish, api_name="/diffusion-blend.images") for wish in wishes]
    for wish, call in zip(wishes, calls, strict=True):
        assert call.result()["tables"] == backend.run("diffusion-blend.images", **wish).tables


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("moe.latency", {"gamma": 99}, "from 0.5 to 4"),
        ("moe.latency", "gamma", "must be an object"),
        ("moe.latency", {"<img>": 1}, "&lt;img&gt;"),
        ("npsq.question", {"model": "some/other"}, "must be one of"),
    ],
)
def test_calls_are_validated_like_the_page(client, name, settings, words):
    with pytest.raises(AppError, match=words):
        client.predict(settings, api_name=f"/{name}")


def test_only_uploaded_files_can_be_read(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(folder := tmp_path / "uploads"))
    folder.mkdir()
    for file in (folder / "mine.csv", tmp_path / "secret.csv"):
        file.write_text("a")
    assert uploads.locate({"path": str(folder / "mine.csv")}) == folder / "mine.csv"
    for path in (tmp_path / "secret.csv", folder / ".." / "secret.csv", folder / "expired.csv"):
        with pytest.raises(backend.InputError, match="not an uploaded file"):
            uploads.locate({"path": str(path)})
