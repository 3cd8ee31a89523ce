"""The main paths in an ordinary Firefox, through Mozilla's Marionette."""

import functools
import json

import pytest
from marionette_driver import Wait
from marionette_driver.keys import Keys

from backend.engines.moe.spec import PAPER
from tests.browser import firefox_driving

pytestmark = pytest.mark.slow
CURRENT = '[data-view="moe.latency"][data-state="current"]'


def test_a_link_a_move_an_upload_an_export_a_reload_a_tour_and_a_run(firefox, server, tmp_path):
    find = functools.partial(firefox_driving.find, firefox)

    def press(words):
        find("button", words).click()

    firefox.navigate(f"{server.url}/?tab=moe&devices=8")
    find(f"{CURRENT} .pp-about", "Devices: 8")
    find(f"{CURRENT} .js-plotly-plot .bars")
    find("#moe-gamma [type=range]").send_keys(Keys.END)
    find(f"{CURRENT} .pp-about", "γ: 4")

    press("Your data")
    find('#tab-moe [data-input="0"] input').send_keys(str(PAPER.assets / "template.json"))
    find(CURRENT, "template.json (yours)")
    firefox.refresh()
    find(CURRENT, "template.json (yours)")
    find(f"{CURRENT} [data-does=menu]").click()
    press("JSON")
    file = tmp_path / "moe.latency.json"
    Wait(firefox, 30).until(lambda _: file.exists() and file.stat().st_size)
    assert json.loads(file.read_bytes())["settings"].items() >= {"gamma": 4, "devices": 8}.items()

    press("Take the tour")
    press(PAPER.tour.steps[0].answer)
    find(".pp-why", "Right.")
    find(".pp-step [data-does=closeTour]").click()
    find(CURRENT, "template.json (yours)")
    press("Copy link")
    assert "gamma=4" in find(".pp-link input").get_property("value")
    find(".pp-qr")

    press("How it works")
    find("math")
    press("NPSQ")
    find('[data-view="npsq.question"][data-state="current"]')
    press("The claims")
    find("#view-npsq-claim[data-state=current] .pp-run").click()
    find("#view-npsq-claim [data-does=run]", "Yes, start it")
    find("#npsq-size label", "Quick").click()
    find("#view-npsq-claim[data-state=stale] .pp-run", "Run").click()
    find("#view-npsq-claim[data-state=running] [data-does=stop]").click()
    find("#view-npsq-claim", "Stopped.")
    firefox.go_back()
    find("#tab-moe math")
    (tmp_path / "firefox.png").write_bytes(firefox.screenshot(format="binary", full=False))
