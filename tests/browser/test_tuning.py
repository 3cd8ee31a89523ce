"""The group of tabs on tuning, and what each lets a visitor take away."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.browser.driving import (
    press,
    saved,
    trained,
    upload,
    view,
)

pytestmark = pytest.mark.slow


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
    shown.locator(".pp-run").click()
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


def test_prefix_memory_trains_answers_and_explains_a_bad_upload(visit):
    page = visit("?tab=prefix-memory&steps=1&shots=13&stretch=false&ask=Play some jazz")
    shown = view(page, "prefix-memory.attention")
    expect(shown.locator(".pp-read")).to_contain_text("Will I need a coat")
    press(page, "Layer 2")
    expect(shown).to_contain_text("Layer 2, as the input grows")
    shown = trained(page, "prefix-memory.train")
    expect(page.locator("#tab-prefix-memory .pp-answers")).to_contain_text("PrefixMemory")
    assert b'"memory"' in saved(page, "Download the memory").read_bytes()
    upload(page, "prefix-memory", "mine.csv", b"text,label\na,x\nb,x\nc,x\nd,x\n")
    shown.locator(".pp-run").click()
    expect(shown.get_by_role("alert")).to_contain_text("2 to 10 labels")


def test_perfit_swaps_edits_and_trains_new_ones(visit):
    page = visit("?tab=perfit&lender=4&steps=1&users=2&history=8&rivals=false&ask=Owls at night")
    expect(view(page, "perfit.swap")).to_contain_text("With reader 4's edit")
    trained(page, "perfit.train")
    expect(page.locator("#tab-perfit .pp-answers")).to_contain_text("Reader 2")
    assert b"user1.R" in saved(page, "Download the edits").read_bytes()


def test_the_bandit_plays_its_rounds_and_hands_over_its_prompts(visit):
    page = visit("?tab=prompt-bandits&schedule=halving")
    press(shown := view(page, "prompt-bandits.replay"), "Play")
    expect(shown).to_contain_text("Round 1: 64 pulls")
    with page.expect_download() as started:
        page.locator("#tab-prompt-bandits [data-save]").first.click()
    press(page, "Try them on a text of yours")
    typed = page.locator("#prompt-bandits-prompts textarea")
    expect(typed).not_to_have_value(re.compile("poem"))
    assert set(typed.input_value().splitlines()) == set(
        started.value.path().read_text().splitlines()
    )
    upload(page, "prompt-bandits", "mine.csv", b"prompt,x,y\n<b>a,1,2\nb,2,1\n")
    expect(shown.locator(".pp-pulls")).to_contain_text("<b>a")
