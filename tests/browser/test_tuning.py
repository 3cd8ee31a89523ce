"""The group of tabs on tuning, and what each lets a visitor take away."""

import zipfile

from playwright.sync_api import expect

from tests.browser.driving import press, upload, view


def saved(page, label):
    with page.expect_download() as started:
        press(page, label)
    return started.value.path()


def trained(page, experiment):
    shown = view(page, experiment)
    press(shown, "Train")
    expect(shown.locator(".pp-done")).to_be_visible()
    return shown


def test_a_group_keeps_its_place_and_the_address_follows(visit):
    page = visit("?tab=rappo&q=3")
    expect(view(page, "rappo.pairs").locator(".pp-settings")).to_contain_text("q: 3")
    for name, tab in (("ReLIFT", "relift"), ("Home", "home"), ("Tuning LLMs", "relift")):
        page.get_by_role("tab", name=name).click()
        page.wait_for_url(f"**/?tab={tab}")
    view(page, "relift.rollouts")


def test_dft_trains_answers_and_explains_a_bad_upload(visit):
    page = visit("?tab=dft&steps=2&ask=4 %2B 4 =")
    shown = trained(page, "dft.train")
    expect(page.locator("#tab-dft .pp-answers")).to_contain_text("Untrained8")
    assert (
        "dft-adapter/adapter_config.json"
        in zipfile.ZipFile(saved(page, "Download the DFT adapter")).namelist()
    )
    upload(page, "dft", "mine.csv", b"prompt,reply\na,b\n")
    expect(shown.get_by_role("alert")).to_contain_text("no column for the response")


def test_rappo_continues_the_visitors_opening(visit):
    page = visit("?tab=rappo&steps=1&batch=4&tested=4&ask=The soup was")
    trained(page, "rappo.train")
    expect(page.locator("#tab-rappo")).to_contain_text("How it continues “The soup was”")
    assert zipfile.is_zipfile(saved(page, "Download the RAPPO adapter"))


def test_relift_trains_and_gives_its_weights(visit):
    page = visit("?tab=relift&iterations=4&ask=copy 31415")
    trained(page, "relift.train")
    expect(page.locator("#tab-relift .pp-answers").first).to_contain_text("Untrained31415 ✓")
    assert b"transformer.wte.weight" in saved(page, "Download ReLIFT's weights").read_bytes()
