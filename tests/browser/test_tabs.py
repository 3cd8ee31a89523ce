import pytest
from playwright.sync_api import expect

from backend.core import catalog
from backend.core.contract.settings import Choice
from components.page import placement
from components.tabs import tabs
from tests.browser.driving import (
    FITS,
    PICTURE,
    control,
    go,
    press,
    state,
    view,
)

MOVES = {"npsq": "plant", "mgt": "iterations", "emg": "noise", "polyshap": "model", "dft": "power"}
MOVES |= {"diffusion-blend": "strength"}
MOVES |= {"cxr-qba": "fault", "compressm": "keep", "perfit": "shown", "prefix-memory": "prefix"}


@pytest.mark.slow
@pytest.mark.parametrize("group", catalog.GROUPS)
def test_each_tab_opens_whole_follows_a_control_and_fits_a_phone(visit, subtests, group):
    page = visit()
    for tab in (tab for tab in tabs() if tab.paper.id in catalog.GROUPS[group]):
        with subtests.test(tab.paper.id):
            try_out(page, group, tab)


def try_out(page, group, tab):
    page.set_viewport_size({"width": 1366, "height": 768})
    page.evaluate("scrollTo(0, 0)")
    for name in filter(None, (group, tab.paper.short)):
        page.get_by_role("tab", name=name, exact=True).click()
    shown = [view(page, v.experiment.name) for v in tab.views]
    own = page.locator(f"#tab-{tab.paper.id}")
    for above_the_fold in (own.locator(".pp-presets"), *shown):
        box = above_the_fold.bounding_box()
        assert box["y"] + box["height"] <= 768
    for placed in placement.views(tab.paper.id):
        state(view(page, placed.experiment.name), "current")
        if placed.place.startswith("explore"):
            assert (
                sum(map(own.bounding_box().get, ("y", "height"))) + page.evaluate("scrollY")
                <= 2 * 768
            )
    expect(view(page, f"{tab.paper.id}.claim")).to_contain_text("In this full run")
    expect(control(page, tab.paper.id, "size").get_by_label("Full")).to_be_checked()
    go(page, tab.paper.id, "explore")

    before = [(v.evaluate(PICTURE), v.locator(".pp-sentence p").inner_text()) for v in shown]
    name = MOVES.get(tab.paper.id, tab.controls[0])
    moved = page.locator(f"#{tab.paper.id}-{name}")
    if isinstance(tab.paper.controls[name], Choice):
        moved.get_by_role("radio", checked=False).first.check()
    else:
        moved.get_by_role("slider").press("Home" if tab.paper.defaults[name] else "End")
    for one, (picture, sentence) in zip(shown, before, strict=True):
        changed = f"([view, before]) => ({PICTURE})(view) !== before"
        page.wait_for_function(changed, arg=[one.element_handle(), picture])
        expect(one.locator(".pp-sentence p")).not_to_have_text(sentence)

    go(page, tab.paper.id, "how")
    expect(own.locator("math").first).to_be_visible()
    expect(own.locator(".pp-code")).to_contain_text("ICLR 2026")
    expect(own.locator('[data-state="error"]')).to_have_count(0)
    go(page, tab.paper.id, "explore")

    page.set_viewport_size({"width": 390, "height": 768})
    page.wait_for_function(FITS)


def test_home_leads_to_a_preset_and_back(visit):
    page = visit()
    expect(page.locator(".pp-card")).to_have_count(len(tabs()))
    page.wait_for_function("document.querySelector('.pp-demos img').naturalWidth === 1024")
    page.locator(".pp-route a", has_text="NPSQ").click()
    expect(view(page, "npsq.question")).to_contain_text("fools")
    press(page, "Reset tab")
    expect(view(page, "npsq.question")).not_to_contain_text("fools")
    page.go_back()
    expect(page.locator(".pp-card").first).to_be_visible()
