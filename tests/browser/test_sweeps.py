"""The Sweep button of a view."""

import pandas as pd
from playwright.sync_api import expect

import paperplay
from tests.browser.driving import FITS, press, saved, state, view


def test_a_sweep_draws_the_rows_of_python_and_dims_when_another_setting_moves(visit):
    page = visit("?tab=rappo&beta=0.2", width=390)
    shown = view(page, "rappo.pairs")
    press(shown, "Sweep")
    box = shown.locator(".pp-sweep")
    box.get_by_label("Setting to sweep").select_option("q")
    box.get_by_label("Its values").fill("none")
    expect(box).to_contain_text("Type up to 12 numbers")
    box.get_by_label("Its values").fill("0, 2 99")
    box.get_by_label("Seeds").fill("2")
    expect(box).to_contain_text("6 runs, in about")
    press(box, "Start the sweep")
    expect(box).to_contain_text("6 of 6 runs are done")
    expect(box.locator(".pp-curve p")).to_contain_text("2 runs failed, the first at 99")
    expect(box.locator(".errorbar")).to_have_count(2)
    assert page.evaluate(FITS)
    rows = pd.read_csv(saved(page, "Download the runs")).dropna(thresh=4)
    wanted = paperplay.sweep("rappo.pairs", {"q": [0, 2]}, seeds=2, beta=0.2)
    pd.testing.assert_frame_equal(
        rows.sort_values(["q", "seed"], ignore_index=True)[wanted.columns],
        wanted,
        check_dtype=False,
    )

    state(shown, "current")
    page.locator("#rappo-q").get_by_role("slider").press("ArrowRight")
    expect(box.get_by_role("button", name="Download the runs")).to_be_enabled()
    page.locator("#rappo-noise").get_by_role("slider").press("ArrowRight")
    expect(box).to_contain_text("The dimmed curve was made with Label noise at 0.2")
    expect(box.get_by_role("button", name="Download the runs")).to_be_disabled()


def test_a_long_sweep_can_be_stopped(visit):
    page = visit("?tab=align-sam")
    shown = view(page, "align-sam.train")
    press(shown, "Sweep")
    press(shown, "Start the sweep")
    expect(shown.locator(".pp-sweep")).to_contain_text("Run 1 of 15")
    press(shown, "Stop the sweep")
    expect(shown.locator(".pp-sweep")).to_contain_text("Stopped.")
    state(shown, "current")
