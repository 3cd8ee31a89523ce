"""The group of tabs on training: what their pictures let a visitor do."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from backend.core import catalog
from tests.browser.driving import (
    field,
    go,
    press,
    run,
    saved,
    state,
    trained,
    upload,
    view,
)
from tests.engines import own_files

pytestmark = pytest.mark.slow


def click_at(place, across, down):
    box = place.bounding_box()
    place.click(position={"x": across * box["width"], "y": down * box["height"]})


def test_align_sam_starts_where_clicked_and_reads_a_drawn_digit(visit):
    page = visit("?tab=align-sam&updates=60&noise=0")
    click_at((shown := view(page, "align-sam.landscape")).locator("[data-places]"), 0.75, 0.75)
    expect(shown.locator(".pp-settings")).to_contain_text("Start: first weight: 1.5")
    trained(page, "align-sam.train")
    (pad := page.locator("#tab-align-sam canvas")).hover(position={"x": 30, "y": 20})
    page.mouse.down()
    for x, y in ((95, 20), (55, 110)):
        pad.hover(position={"x": x, "y": y})
    page.mouse.up()
    press(page, "Classify")
    expect(page.locator("#tab-align-sam .pp-label")).to_have_text("Yours")
    expect(page.locator("#tab-align-sam .pp-answers")).to_contain_text("Align-SAM7")


def test_compressm_takes_back_the_system_that_it_cut(visit):
    page = visit("?tab=compressm")
    (shown := view(page, "compressm.reduce")).get_by_role("button", name="8 states").click()
    expect(shown).to_contain_text("keeps 8 of 64 states")
    upload(page, "compressm", "mine.npz", saved(page, "Download the cut system").read_bytes())
    expect(shown).to_contain_text("of 8 states")


def test_mip_plays_and_moves_the_t(visit):
    page = visit("?tab=mip&moment=0")
    press(shown := view(page, "mip.rollout"), "Play")
    expect(shown.locator(".pp-player span")).not_to_have_text("0.0 s")
    click_at(shown.locator("[data-places]").first, 0.586, 0.293)
    expect(shown.locator(".pp-settings")).to_contain_text("Block position y: 150")


def test_concm_learns_from_several_photos_chosen_together(visit):
    page = visit("?tab=concm&name=<i>Pip")
    shown = view(page, "concm.teach")
    go(page, "concm", "data")
    with zipfile.ZipFile(catalog.paper("concm").assets / "template.zip") as archive:
        photos = [archive.read(name) for name in archive.namelist()[:4]]
    files = [
        {"name": f"{i}.png", "mimeType": "image/png", "buffer": one} for i, one in enumerate(photos)
    ]
    page.locator("#tab-concm input[type=file]").first.set_input_files(files)
    expect(shown).to_contain_text("Source: your 4 files")
    expect(field(page, "concm", "parts")).to_have_value("")
    expect(run(shown).locator(".pp-photos img")).to_have_count(4)
    expect(shown.locator(".pp-sentence p")).to_contain_text("“<i>Pip”")
    page.get_by_label("Remove 2.png").click()
    expect(state(shown, "stale").get_by_role("status")).to_contain_text("made with 4 files")
    expect(run(shown).locator(".pp-photos img")).to_have_count(3)
    press(shown, "Training photo 0.png: only classify it")
    expect(field(page, "concm", "classify")).to_have_value("0.png")
    expect(run(state(shown, "stale"))).to_contain_text("To classify: 0.png")
    expect(shown.locator(".pp-sentence p")).to_contain_text("takes the separate photo for")


def test_thirty_phone_photos_are_taken_and_what_cannot_be_is_refused_before_the_upload(
    visit, tmp_path
):
    pixels = np.random.default_rng(0).integers(0, 256, (1200, 1600, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(photo := io.BytesIO(), "JPEG", quality=98)
    assert 30 * photo.tell() > 50e6

    def choose(count, content):
        for i in range(count):
            (tmp_path / f"{i}.jpg").write_bytes(content)
        box.locator("input").set_input_files([tmp_path / f"{i}.jpg" for i in range(count)])

    page, uploads = visit("?tab=concm"), []
    page.on("request", lambda request: "/upload" in request.url and uploads.append(request))
    view(page, "concm.stages")
    go(page, "concm", "data")
    box, notices = page.locator("#tab-concm .pp-upload:visible"), page.locator("#pp-notices")
    choose(31, b"x")
    expect(notices).to_contain_text("31 files, which is over the limit of 30")
    choose(30, bytes(2_000_000))
    expect(notices).to_contain_text("come to 60 MB, which is over the limit of 50 MB")
    assert uploads == []
    choose(30, photo.getvalue())
    expect(notices).to_contain_text("made 30 of the photos smaller")
    expect(box.get_by_role("button", name="Remove")).to_have_count(30)
    expect(run(view(page, "concm.teach"))).to_contain_text("Source: your 30 files")


def test_a_claim_is_tested_on_the_tabs_file(visit):
    page = visit("?tab=align-sam&claim=1")
    claim = state(view(page, "align-sam.claim"), "current")
    press(page, "Choose a file")
    expect(page.locator("#tab-align-sam")).to_have_attribute("data-part", "data")
    upload(page, "align-sam", "mine.csv", own_files.classes().to_csv(index=False).encode())
    press(page, "Test the claims on this file")
    expect(state(claim, "stale")).to_contain_text("recorded with the built-in data")
    claim.page.locator("#align-sam-size").get_by_label("Quick").check()
    field(page, "align-sam", "training").fill("40")
    run(claim)
    expect(claim).to_contain_text("run on your file")
    expect(claim).to_contain_text("That is a file of about")
    expect(claim).not_to_contain_text("digits")


def test_a_setting_for_a_file_leaves_the_recorded_claim_current(visit):
    page = visit("?tab=polyshap&model=linear")
    view(page, "polyshap.explain")
    state(view(page, "polyshap.claim"), "current")
