import re

import pytest
from playwright.sync_api import expect

from backend.engines.emg.spec import PAPER
from tests.browser.driving import (
    download,
    press,
    run,
    state,
    upload,
    view,
)

pytestmark = pytest.mark.slow


def test_playing_scrubbing_and_posing(visit):
    page = visit("?tab=emg&moment=0")
    shown = view(page, "emg.explore")
    hand, scrubber = shown.locator("pp-hand").last, shown.get_by_label("Scrub through")
    start = hand.get_attribute("joints")
    press(shown, "Play")
    page.wait_for_function("(range) => range.value > 5", arg=scrubber.element_handle())
    press(shown, "Pause")
    expect(hand).not_to_have_attribute("joints", start)
    frame = int(scrubber.input_value())
    expect(shown.locator(".pp-settings")).to_contain_text(re.compile(r"Window shown: 0\.0*[1-9]"))
    assert download(shown, "JSON")["metrics"]["window"] == frame

    outline = hand.locator("path").last.get_attribute("d")
    hand.press("ArrowLeft")
    expect(hand.locator("path").last).not_to_have_attribute("d", outline)
    press(shown, "Cut off electrode 7")
    expect(shown.get_by_label("Cut off electrode 7")).to_have_attribute("aria-pressed", "true")

    finger = page.locator(".pp-poser input[name=index]")
    finger.press("End")
    expect(shown.locator(".pp-votes")).to_contain_text("your pose")
    press(page, "Have the simulated forearm make it")
    expect(shown.locator(".pp-hands")).to_contain_text("True: your pose")
    expect(hand.locator("svg")).to_be_visible()
    press(page, "Reset tab")
    expect(shown.locator(".pp-votes")).not_to_contain_text("your pose")
    expect(finger).to_have_value("0")
    expect(scrubber).to_have_value(str(download(shown, "JSON")["metrics"]["window"]))


def test_an_uploaded_recording_waits_for_its_button(visit):
    page = visit("?tab=emg&steps=20")
    shown = view(page, "emg.zero-shot")
    upload(page, "emg", "me.mat", (PAPER.assets / "template.mat").read_bytes())
    expect(shown.get_by_role("status")).to_contain_text("A run takes about")
    expect(run(state(shown, "stale"))).to_contain_text("me.mat (yours)")
    expect(page.locator('[data-more="emg.zero-shot"]')).to_contain_text("Linear probe")
