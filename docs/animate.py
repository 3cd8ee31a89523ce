"""Makes the README's moving picture from the running app: `python -m docs.animate`."""

import io
import shutil
import sys
from collections.abc import Iterator

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from backend.core import catalog
from backend.core.contract import config
from benchmarks.opening import DRAWN
from benchmarks.server import serving

SCREEN, SHOWN = (1366, 768), (1024, 576)
PRESETS, FRAME_MS = 2, 1500


def _frames(page: Page, url: str) -> Iterator[Image.Image]:
    """Each of the first six tabs as it opens, and after each of its first presets."""
    for tab in catalog.GROUPS[""]:
        page.goto(f"{url}/?tab={tab}")
        for preset in (None, *catalog.paper(tab).presets[:PRESETS]):
            if preset:
                page.get_by_role("button", name=preset.label, exact=True).dispatch_event("click")
            page.wait_for_function(DRAWN, arg=tab)
            page.locator(".pp-view:visible", has_text="Computed on this server").first.wait_for()
            page.wait_for_timeout(300)
            yield Image.open(io.BytesIO(page.screenshot())).resize(SHOWN, Image.Resampling.LANCZOS)


if __name__ == "__main__":
    with sync_playwright() as playwright, serving([sys.executable, "app.py"]) as server:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        opened = browser.new_page(viewport={"width": SCREEN[0], "height": SCREEN[1]})
        opened.set_default_timeout(120_000)
        first, *others = _frames(opened, server.url)
    target = config.ROOT / "docs" / "demos.webp"
    first.save(target, save_all=True, append_images=others, duration=FRAME_MS, quality=80)
