import sys

import pytest
from playwright.sync_api import expect

from backend.core.contract import config
from benchmarks.server import serving
from tests.browser.driving import (
    download,
    element,
    run,
    state,
    view,
)
from tests.engines.diffusion_blend import tiny

pytestmark = pytest.mark.slow


def test_pictures_start_by_themselves_and_the_last_move_wins(visit):
    page = visit("?tab=diffusion-blend&images=1&steps=6")
    shown = view(page, "diffusion-blend.images")
    box = page.locator("#diffusion-blend-vehicle").get_by_role("spinbutton")
    box.fill("0.5")
    expect(shown).to_contain_text("So far")
    box.fill("1")
    state(shown, "current")
    assert download(shown, "JSON")["settings"]["vehicle"] == 1
    expect(page.locator(".pp-more .pp-film img")).to_have_count(12)


def test_the_operators_pipeline_gets_a_prompt_and_a_slider_per_adapter(visit, tmp_path):
    files = [tiny.save_lora(tmp_path / f"{n}.safetensors", i) for i, n in enumerate(("ink", "oil"))]
    own = {
        "PAPERPLAY_DIFFUSION_MODEL": str(tiny.save_pipeline(tmp_path / "pipeline")),
        "PAPERPLAY_DIFFUSION_ADAPTERS": ",".join(map(str, files)),
    }
    with serving([sys.executable, str(config.ROOT / "app.py")], own) as server:
        page = visit("?tab=diffusion-blend&adapter_2=0.9&own_steps=3", url=server.url)
        shown = element(page, "diffusion-blend.own")
        expect(page.locator("#diffusion-blend-adapter_2")).to_contain_text("oil")
        page.locator("#diffusion-blend-prompt textarea").fill("a boat")
        expect(run(shown).locator("img")).to_have_count(2)
        settings = download(shown, "JSON")["settings"]
        assert (settings["prompt"], settings["adapter_2"]) == ("a boat", 0.9)
        page.close()
