from contextlib import closing

import httpx
import pytest

from backend.core import catalog
from backend.core.runtime.runner import Runner
from components.server import scripts
from components.server.calls import ServerCalls


@pytest.fixture(scope="module")
def call():
    with closing(Runner()) as runner:
        calls = ServerCalls(runner)
        yield lambda name, **fields: calls.answer({"name": name, "window": "w" * 16, **fields})


def test_a_wrong_choice_is_named_by_the_words_on_the_buttons(call):
    frame = call("ask", experiment="moe.latency", values={"policy": "<b>"})
    assert (frame["state"], frame["picture"]) == ("error", None)
    assert all(
        label in frame["status"]
        for label in catalog.paper("moe").controls["policy"].options.values()
    )


def test_a_file_that_is_not_an_upload_is_never_read(call):
    file = {"path": str(catalog.paper("moe").assets / "template.json")}
    assert call("ask", experiment="moe.latency", files=[file])["expired"]
    assert call("reopen", saved=file)["expired"]


@pytest.mark.parametrize(
    ("name", "fields", "words"),
    [
        ("_result", {}, "another version"),
        ("ask", {"values": 3}, "another version"),
        ("tab", {"tab": "nothing"}, "no paper"),
        ("export", {"text": "PDF"}, "no export"),
        ("template", {"experiment": "moe.claim"}, "takes no input"),
    ],
)
def test_a_malformed_call_gets_a_message(call, name, fields, words):
    assert words in call(name, **fields)["fault"]


@pytest.mark.parametrize("paper", catalog.papers(), ids=lambda paper: paper.id)
def test_every_setting_has_a_control_and_one_of_them_has_the_plain_id(call, paper):
    page = call("tab", tab=paper.id)["html"]
    assert [name for name in paper.controls if page.count(f'id="{paper.id}-{name}"') != 1] == []


def test_the_page_is_small_and_its_scripts_are_compressed_and_kept(server):
    page = httpx.get(server.url)
    assert page.num_bytes_downloaded < 60_000
    plotly = scripts.head().rpartition('href="')[2].removesuffix('">')
    first, again = (httpx.get(f"{server.url}/{plotly}") for _ in range(2))
    assert "immutable" in again.headers["cache-control"]
    assert again.num_bytes_downloaded < len(again.content) / 2.5
    plain = httpx.get(f"{server.url}/{plotly}", headers={"Accept-Encoding": "identity"})
    assert first.content == again.content == plain.content
    assert httpx.get(f"{server.url}/scripts/nothing.js").status_code == 404


def test_the_kept_page_is_what_gradio_would_write_for_each_address(server):
    addresses = [{}, {"host": "class.test"}, {"x-forwarded-host": "a.test"}]
    addresses += [{"x-forwarded-proto": "https"}, {"x-gradio-server": "http://b.test"}]
    for headers in addresses * 2:
        kept = httpx.get(f"{server.url}/?tab=moe", headers=headers)
        written = httpx.get(f"{server.url}/?tab=emg&deep_link=", headers=headers)
        assert "cache-control" in kept.headers.keys() - written.headers.keys()
        assert kept.content == written.content
