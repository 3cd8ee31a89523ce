"""The static edition's targets. `python -m benchmarks.site DIR` measures one that is written."""

import gzip
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from backend.core import catalog
from backend.core.contract.results import finish
from backend.core.contract.settings import Number
from benchmarks.opening import BARE, BARE_DRAWN, DRAWN, visit
from benchmarks.report import report, timed
from benchmarks.server import serving
from benchmarks.static_host import PlainHost, hosting
from components.page import placement
from components.page.placement import PlacedView
from components.site import building

ROUNDS, MOVES = 3, 20
# From a slider's event to the frame after its picture is drawn.
MOVE = """async ([view, slider, value]) => {
    const began = performance.now();
    Object.assign(slider, { value }).dispatchEvent(new Event("input", { bubbles: true }));
    do await new Promise(requestAnimationFrame);
    while (!["current", "error"].includes(view.dataset.state));
    return performance.now() - began;
}"""


def _compressed_mb(files: list[Path]) -> float:
    """What a host that compresses would send."""
    contents = (file.read_bytes() for file in set(files) if file.is_file())
    return sum(min(len(content), len(gzip.compress(content, 6))) for content in contents) / 1e6


def _links(browser: Browser, bare: str, host: PlainHost) -> None:
    times: dict[str, list[float]] = {name: [] for name in ("bare", *catalog.GROUPS[""])}
    sizes = {}
    for _ in range(ROUNDS + 1):
        for name, taken in times.items():
            host.sent.clear()
            url, drawn = (
                (bare, BARE_DRAWN) if name == "bare" else (f"{host.url}/?tab={name}", DRAWN)
            )
            page, seconds, _ = visit(browser, url, drawn, name)
            before_python = [f for f in host.sent if not {"python", "pyodide"} & _words(f)]
            page.close()
            taken.append(seconds)
            sizes[name] = _compressed_mb(before_python)
    medians = {name: statistics.median(taken[1:]) for name, taken in times.items()}
    print(f"the bare page: {(least := medians.pop('bare')):.2f} s")
    for name, seconds in medians.items():
        report(f"a link to {name}, {seconds:.2f} s", seconds / least, 0.5, "x")
        report(f"a link to {name}, compressed", sizes[name], 1, "MB")


def _words(file: Path) -> set[str]:
    return {part.partition("-")[0] for part in file.parts[-3:]}


def _moves(page: Page, placed: PlacedView) -> list[float]:
    """Move each of a view's sliders in turn, to a value that it has not had."""
    controls, rng = placed.experiment.settings.controls(), np.random.default_rng(0)
    sliders = {
        name: rng.permutation(np.arange(control.low, float(control.high) + 1e-9, control.step))
        for name in (*placed.controls, *controls)
        if isinstance(control := controls.get(name), Number) and control.step
    }
    names = [name for name in sliders if name in placed.controls] or list(sliders)
    view, found = page.locator(f"#{placed.id}").element_handle(), []
    for i in range(MOVES if names else 0):
        name = names[i % len(names)]
        slider = page.locator(f'.pp-block:has(#{placed.id}) [data-setting="{name}"] [type=range]')
        if not slider.count():
            slider = page.locator(f'[data-setting="{name}"] [type=range]')
        value = float(sliders[name][i // len(names) % len(sliders[name])])
        found.append(page.evaluate(MOVE, [view, slider.first.element_handle(), value]))
    return found


def _live(browser: Browser, host: PlainHost, placed: PlacedView) -> None:
    host.sent.clear()
    page, name = browser.new_page(viewport={"width": 1366, "height": 768}), placed.experiment.name
    began = time.perf_counter()
    page.goto(f"{host.url}/?tab={name.partition('.')[0]}&seed=12345")
    page.locator(f'[data-place="{placed.place}"]').click()
    page.locator(f"#{placed.id}", has_text="Computed in your browser").wait_for(timeout=120_000)
    print(f"{name} is live after {time.perf_counter() - began:.1f} s")
    if moves := _moves(page, placed):
        label = f"a control of {name} (median {np.median(moves):.0f}), p95"
        report(label, float(np.percentile(moves, 95)), 300, "ms")
    report(f"all that {name} downloads, compressed", _compressed_mb(host.sent), 20, "MB")
    page.close()


def measure(folder: Path) -> None:
    """Print each figure beside its target."""
    sizes = [file.stat().st_size / 1e6 for file in folder.rglob("*") if file.is_file()]
    report(f"the whole site, of {len(sizes):,} files", sum(sizes), 300, "MB")
    report("its largest file", max(sizes), 10, "MB")
    with sync_playwright() as playwright, hosting(folder.resolve()) as host:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with serving([sys.executable, "-c", BARE]) as bare:
            _links(browser, bare.url, host)
        for placed in (view for paper in catalog.PAPERS for view in placement.views(paper)):
            if placed.experiment.lane == "instant":
                _live(browser, host, placed)


def main() -> None:
    """Write the whole site, and measure it."""
    with tempfile.TemporaryDirectory() as name:
        _, taken = timed(finish, building.write(folder := Path(name, "site")))
        print(f"Writing it took {taken / 60:.1f} min.")
        measure(folder)


if __name__ == "__main__":
    measure(Path(sys.argv[1]))
