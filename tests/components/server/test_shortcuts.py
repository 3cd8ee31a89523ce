import gradio as gr
import httpx
from gradio.blocks import BlocksConfig
from gradio.state_holder import StateHolder

from backend.core.runtime.runner import Runner
from components.server import shell, shortcuts


def test_the_page_that_is_described_once_is_the_one_that_gradio_would_describe():
    page = shell.build(Runner())
    _, url, _ = page.launch(prevent_thread_lock=True, quiet=True, ssr_mode=False)
    try:
        assert httpx.get(url).is_success
        afresh = BlocksConfig.get_config(page.default_config)
        assert {name: page.config[name] for name in afresh} == afresh
    finally:
        page.close(verbose=False)


def test_each_visitor_gets_addresses_under_their_own_root(server):
    assert httpx.head(server.url).is_success
    for host in ("one.test", "two.test"):
        config = httpx.get(f"{server.url}/config", headers={"x-forwarded-host": host}).json()
        buttons = [c["props"] for c in config["components"] if c["type"] == "downloadbutton"]
        assert {httpx.URL(button["value"]["url"]).host for button in buttons} == {host}
        assert all(button["value"]["url"].count("http") == 1 for button in buttons)


def test_a_new_visitor_costs_no_description_and_shares_no_value(monkeypatch):
    monkeypatch.setattr("gradio.state_holder.SessionState", shortcuts._Session)
    with gr.Blocks() as page:
        box, kept = gr.Textbox("ours"), gr.State([])
    (sessions := StateHolder()).set_blocks(page)
    sessions["one"]._update_value_in_config(box._id, "private")
    sessions["one"][kept._id].append("private")
    assert (list(sessions["two"].components), sessions["two"][kept._id]) == ([], [])
    assert box.value == "ours"
