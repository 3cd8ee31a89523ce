"""A link to its first picture in a cold browser, against a bare Gradio page with one chart."""

import shutil
import statistics
import sys
import time
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

from backend.core import catalog
from backend.core.contract import config
from benchmarks.report import report
from benchmarks.server import serving

ROUNDS = 5
BARE = """
import gradio as gr
from plotly.graph_objects import Bar, Figure
with gr.Blocks(analytics_enabled=False) as demo:
    gr.Plot(Figure(Bar(y=[1, 3, 2])))
demo.launch(ssr_mode=False)
"""
BARE_DRAWN = "() => document.querySelector('.js-plotly-plot .bars path')"
DRAWN = """(tab) => {
    const views = [...document.querySelectorAll(`#tab-${tab} [data-view]`)]
        .filter((view) => view.offsetParent);
    return views.length && views.every((view) => view.dataset.state === 'current');
}"""


def visit(browser: Browser, url: str, drawn: str, tab: str = "") -> tuple[Page, float, float]:
    """Open an address with an empty cache. Gives the seconds and megabytes until it is `drawn`."""
    page, sizes = browser.new_page(viewport={"width": 1366, "height": 768}), list[float]()

    def arrived(event: dict[str, Any]) -> None:
        sizes.append(event["encodedDataLength"])

    network = page.context.new_cdp_session(page)
    network.on("Network.loadingFinished", arrived)
    network.send("Network.enable")
    began = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function(drawn, arg=tab)
    return page, time.perf_counter() - began, sum(sizes) / 1e6


def _links(browser: Browser, bare: str, ours: str) -> None:
    """The six first tabs and the bare page in turn. The first round only warms the servers."""
    visits = {"bare": (bare, BARE_DRAWN)}
    visits |= {tab: (f"{ours}/?tab={tab}", DRAWN) for tab in catalog.GROUPS[""]}
    found: dict[str, list[list[float]]] = {name: [] for name in visits}
    for _ in range(ROUNDS + 1):
        for name, (url, drawn) in visits.items():
            page, *figures = visit(browser, url, drawn, name)
            found[name].append(figures)
            page.close()
    medians = {n: [*map(statistics.median, zip(*f[1:], strict=True))] for n, f in found.items()}
    least_seconds, least_size = medians.pop("bare")
    print(f"the bare page: {least_seconds:.2f} s and {least_size:.2f} MB")
    for name, (seconds, size) in medians.items():
        report(f"a link to {name}, {seconds:.2f} s", seconds / least_seconds, 1.3, "x")
        report(f"a link to {name}, {size:.2f} MB", size / least_size, 1.3, "x")


def _other_tabs(browser: Browser, url: str) -> None:
    """From the first tab to each of the others, which this server has never shown."""
    first, *others = catalog.PAPERS
    page, times = visit(browser, f"{url}/?tab={first}", DRAWN, first)[0], {}
    for tab in others:
        page.wait_for_timeout(1000)
        began = time.perf_counter()
        page.locator(f'[role=tab][data-tabs="{tab}"]').dispatch_event("click")
        page.wait_for_function(DRAWN, arg=tab)
        times[tab] = time.perf_counter() - began
    page.close()
    slowest = max(times, key=lambda tab: times[tab])
    print(", ".join(f"{tab} {seconds:.2f}" for tab, seconds in times.items()))
    print(f"another tab, at the median: {statistics.median(times.values()):.2f} s")
    report(f"another tab, worst: {slowest}", times[slowest], 1, "s")


def main() -> None:
    """Measure on a server that was never prepared."""
    with (
        sync_playwright() as playwright,
        serving([sys.executable, "-c", BARE]) as bare,
        serving([sys.executable, str(config.ROOT / "app.py")]) as ours,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        _other_tabs(browser, ours.url)
        _links(browser, bare.url, ours.url)
