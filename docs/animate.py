"""Records the moving picture of Home and the README: `python -m docs.animate`."""

import io
import shutil
import sys
from collections.abc import Iterator

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from backend.core import catalog
from benchmarks.opening import DRAWN
from benchmarks.server import serving
from components.page.resources import MOVING_PICTURE

SCREEN, SHOWN = (1280, 700), (1024, 560)
PRESETS, FRAME_MS = 2, 1200
# Small print cannot be read in the picture, so the tab's question is enlarged in its place.
LEGIBLE = """.pp-top, .pp-parts-row, .pp-about, .pp-fold { display: none !important; }
#pp-pages h2 { font-size: 30px !important; }"""


def _frames(page: Page, url: str) -> Iterator[Image.Image]:
    """Each of the first six tabs as it opens, and after each of its first presets."""
    for tab in catalog.GROUPS[""]:
        page.goto(f"{url}/?tab={tab}")
        page.add_style_tag(content=LEGIBLE)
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
    first.save(MOVING_PICTURE, save_all=True, append_images=others, duration=FRAME_MS, quality=65)
