"""Pictures as files, and a view inside another page."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.driving import copy_link, field, press, view

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("experiment", ["moe.latency", "diffusion-blend.images", "mgt.detect"])
def test_every_picture_downloads_with_something_on_it(visit, experiment):
    shown = view(visit(f"?tab={experiment.partition('.')[0]}"), experiment)
    press(shown, "Download")
    kinds = shown.locator(".pp-picture-files button").all_inner_texts()
    assert "PNG" in kinds
    for i, kind in enumerate(kinds):
        if not (button := shown.locator(".pp-picture-files button").nth(i)).is_visible():
            press(shown, "Download")
        with shown.page.expect_download() as started:
            button.click()
        if kind == "SVG":
            assert len(list(ElementTree.parse(started.value.path()).iter())) > 10
        else:
            assert np.asarray(Image.open(started.value.path()).convert("L")).std() > 8


def test_the_iframe_shows_one_view_with_its_controls_and_nothing_else(visit, server):
    page = visit("?tab=moe&devices=8")
    view(page, "moe.latency")
    copy_link(page)
    frame = page.locator(".pp-share:visible .pp-embedding textarea").input_value()
    address = re.search(r'src="([^"]+)"', frame)[1].replace("&amp;", "&")
    inner = visit(address.removeprefix(server.url + "/"))
    shown = view(inner, "moe.latency")
    expect(shown.locator(".pp-settings")).to_contain_text("Devices: 8")
    expect(inner.locator("[data-view]:visible")).to_have_count(1)
    expect(inner.get_by_role("tab")).to_have_count(0)
    field(inner, "moe", "gamma").fill("2")
    expect(shown.locator(".pp-settings")).to_contain_text("γ: 2")
