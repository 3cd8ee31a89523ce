import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect, sync_playwright

from benchmarks.server import free_port

PATIENCE_MS = 90_000
# What the browser itself logs when a test cuts the network or stops the server.
DROPPED = ("ERR_INTERNET_DISCONNECTED", "ERR_CONNECTION_", "ERR_EMPTY_RESPONSE")
DROPPED += ("ERR_CONTENT_LENGTH_MISMATCH", "ERR_INCOMPLETE_CHUNKED_ENCODING")
# A closed page's run waits half a minute to be rejoined, and would hold up the next test.
STOP_RUNS = """() => {
    const stops = [...document.querySelectorAll('[data-does=stop]:not([hidden])')];
    stops.forEach((stop) => stop.click());
    return stops.length && new Promise((done) => setTimeout(done, 300));
}"""
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
        if not found and not Path(playwright.chromium.executable_path).exists():
            subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
        yield playwright.chromium.launch(executable_path=found, args=["--disable-gpu"])


@pytest.fixture
def firefox(tmp_path):
    if not (found := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not installed")
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    # Every host but loopback is reached through a proxy of ours, which accepts nothing.
    (wall := socket.socket()).bind(("127.0.0.1", 0))
    prefs["network.proxy.type"] = 1
    for scheme in ("http", "ssl"):
        prefs[f"network.proxy.{scheme}"], prefs[f"network.proxy.{scheme}_port"] = wall.getsockname()
    driver = Marionette(
        bin=found, port=free_port(), headless=True, prefs=prefs, gecko_log=str(tmp_path / "log")
    )
    driver.start_session({"strictFileInteractability": False})
    driver.set_window_rect(width=1366, height=900)
    yield driver
    driver.quit()
    driver.instance.close(clean=True)
    wall.close()


@pytest.fixture
def visit(browser, server):
    """Opens an address as a new visitor. Any console error or outside request fails the test."""
    contexts, faults = [], []

    def note(line):
        if line.type == "error" and not any(words in line.text for words in DROPPED):
            faults.append(line.text)

    def open_page(query="", url=server.url, width=1366):
        def block(route):
            faults.append(route.request.url)
            route.abort()

        contexts.append(browser.new_context(viewport={"width": width, "height": 768}))
        contexts[-1].grant_permissions(["clipboard-read", "clipboard-write"])
        contexts[-1].route(lambda address: not address.startswith(url), block)
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", note)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(f"{url}/{query}")
        return page

    yield open_page
    seen = list(faults)
    for context in contexts:
        for page in context.pages:
            page.evaluate(STOP_RUNS)
        context.close()
    assert seen == []
