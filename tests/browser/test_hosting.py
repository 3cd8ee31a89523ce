"""Serving others: two replicas behind the shipped proxy configuration, and a password."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import httpx
import pytest
from gradio_client import Client
from playwright.sync_api import expect

from backend.core.contract import config
from backend.engines.moe.spec import PAPER
from benchmarks.server import answers, free_port, serving
from tests.browser.driving import (
    control,
    copy_link,
    download,
    press,
    state,
    upload,
    view,
)

SECRET = "sésame ouvre-toi"


@pytest.fixture
def cluster(cache_dir):
    if not (haproxy := shutil.which("haproxy")):
        pytest.skip("haproxy is not installed")
    shared = {"GRADIO_ROOT_PATH": "/paperplay", "PAPERPLAY_CACHE_DIR": str(cache_dir)}
    with ExitStack() as stack:
        command, port = [sys.executable, str(config.ROOT / "app.py")], free_port()
        replicas = {name: stack.enter_context(serving(command, shared)) for name in ("one", "two")}
        places = {
            f"REPLICA_{n.upper()}": r.url.removeprefix("http://") for n, r in replicas.items()
        }
        proxy = subprocess.Popen(
            [haproxy, "-db", "-f", config.ROOT / "deploy" / "haproxy.cfg"],
            env=os.environ | places | {"LISTEN": f"127.0.0.1:{port}"},
        )
        stack.callback(proxy.wait), stack.callback(proxy.kill)
        while not answers(port, "/paperplay/health"):
            assert proxy.poll() is None
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/paperplay", replicas


def replica_of(page):
    return next(c["value"] for c in page.context.cookies() if c["name"] == "paperplay-replica")


@pytest.mark.full
def test_everything_works_under_a_sub_path_and_a_reload_survives_a_lost_replica(browser, cluster):
    url, replicas = cluster
    page, failed = browser.new_context().new_page(), []
    page.on("response", lambda answer: answer.status >= 400 and failed.append(answer.url))
    page.goto(f"{url}?tab=moe&gamma=2")
    shown = view(page, "moe.latency")
    first = download(shown, "JSON")
    assert first["settings"]["gamma"] == 2
    assert copy_link(page).input_value().startswith(f"{url}/?tab=moe&seed=0&gamma=2&")
    upload(page, "moe", "mine.json", (PAPER.assets / "template.json").read_bytes())
    expect(shown).to_contain_text("mine.json (yours)")
    with page.expect_download() as started:
        page.get_by_text("Download a template").first.click()
    assert started.value.path().read_bytes() == (PAPER.assets / "template.json").read_bytes()

    page.get_by_role("tab", name="NPSQ").click()
    claim = view(page, "npsq.claim")
    control(page, "npsq", "size").get_by_label("Quick").check()
    press(claim, "Run")
    expect(claim).to_contain_text("So far")
    press(claim, "Stop")
    client = Client(url, verbose=False, analytics_enabled=False)
    for _ in range(2):
        assert client.predict({"gamma": 2}, api_name="/moe.latency") == first
    client.close()
    page.go_back()
    press(shown, "Set it aside")
    state(shown, "current")
    assert failed == []

    lost = replica_of(page)
    replicas[lost].process.kill()
    page.reload()
    assert download(view(page, "moe.latency"), "JSON") == first  # its seconds too: the shared cache
    assert replica_of(page) != lost
    page.context.close()


def test_a_password_guards_all_but_health_and_the_log_holds_no_text(browser):
    command = [sys.executable, str(config.ROOT / "app.py")]
    with serving(command, {"PAPERPLAY_PASSWORD": SECRET}) as server:
        assert httpx.get(f"{server.url}/health").json()["status"] == "ok"
        for path in ("config", "gradio_api/info"):
            assert httpx.get(f"{server.url}/{path}").status_code == 401
        for path in ("queue/join", "upload", "component_server/"):
            assert (
                httpx.post(f"{server.url}/gradio_api/{path}", json={"data": []}).status_code == 401
            )
        wrong = httpx.post(f"{server.url}/login", data={"username": "a", "password": "sesame"})
        assert wrong.status_code == 400

        page = browser.new_context().new_page()
        page.goto(f"{server.url}/?tab=moe&gamma=2")
        page.locator("input[type=text]").fill("Anyone")
        page.locator("input[type=password]").fill(SECRET)
        page.keyboard.press("Enter")
        assert download(view(page, "moe.latency"), "JSON")["settings"]["gamma"] == 2

        malformed = {"fn_index": 0, "data": ["my diary"], "session_hash": "x"}
        page.request.post(f"{server.url}/gradio_api/queue/join", data=malformed)
        page.request.get(f"{server.url}/gradio_api/queue/data?session_hash=x")
        log = server.log.read_text("utf-8")
        assert ("Error" in log, "my diary" in log) == (True, False)
        page.context.close()
