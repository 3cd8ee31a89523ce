"""The group of tabs on data and people: what their pictures let a visitor do."""

import json

import pytest
from playwright.sync_api import expect

from backend.core import catalog
from tests.browser.driving import (
    press,
    run,
    saved,
    upload,
    view,
)

pytestmark = pytest.mark.slow


def test_hadola_learns_a_users_votes_and_answers_their_text(visit):
    page = visit("?tab=hadola&rounds=2&ask=<b>My parcel")
    shown = view(page, "hadola.train")
    upload(
        page, "hadola", "mine.csv", (catalog.paper("hadola").assets / "template.csv").read_bytes()
    )
    run(shown)
    expect(page.locator("#tab-hadola .pp-item").last).to_contain_text("<b>My parcel")
    assert b"delivery" in saved(page, "Download HaDola's model").read_bytes()


def test_hadola_follows_the_digit_that_is_clicked(visit):
    shown = view(visit("?tab=hadola"), "hadola.funnel")
    shown.locator(".pp-gates g:has(> rect[fill='#a06be0'])").last.dispatch_event("click")
    expect(shown.locator(".pp-tests")).to_contain_text("So it is stopped by the trigger")
    expect(shown.locator(".pp-tests")).to_contain_text("Fails. Trigger")


def test_a_finding_or_the_menu_lights_its_boxes(visit):
    page = visit("?tab=cxr-qba")
    press(shown := view(page, "cxr-qba.report"), "mild cardiomegaly")
    expect(shown.locator(".pp-chest rect title")).to_have_text(["Mild cardiomegaly (heart)."])
    shown.get_by_label("Question").select_option(label="Where is the pleural effusion? (A++)")
    expect(shown.locator(".pp-chest li").first).to_contain_text("In the left pleura.")
    assert json.loads(saved(page, "Download the graph and its questions").read_text())[
        "observations"
    ]


def test_a_visitor_is_warned_plays_a_round_and_is_debriefed(visit):
    shown = view(visit("?tab=team-trust"), "team-trust.play")
    expect(shown).to_contain_text("the assistant may be unreliable")
    shown.locator(".pp-seat button").first.click()
    press(shown, "All alike")
    press(shown, "Stop, and debrief me")
    expect(shown).to_contain_text("chooses when to be wrong")
