"""The preview under Your data always belongs to the file and to how it is read."""

from playwright.sync_api import expect

from tests.browser.driving import field, press, settle, upload
from tests.core.data.files import case
from tests.engines import own_files

FILE = b"Frage,Antwort,Grund\n<b>Was?</b>,Das.,Weil es so ist.\n"


def test_a_refused_file_is_mended_by_the_menus_and_the_preview_follows_every_change(visit):
    page = visit("?tab=dft")
    box = page.locator("#tab-dft .pp-preview")
    upload(page, "dft", "fragen.csv", FILE)
    expect(box).to_contain_text("no column for the prompt")
    box.get_by_label("Response", exact=True).select_option(label="Antwort")
    settle(page)
    box.get_by_label("Prompt", exact=True).select_option(label="Frage")
    expect(box.locator("td")).to_have_text(["<b>Was?</b>", "Das."])
    expect(box).to_contain_text("looks like content: 'Grund'")
    expect(field(page, "dft", "columns")).to_have_value("Frage,Antwort")

    field(page, "dft", "columns").fill("Antwort, Grund")
    expect(box.locator("td")).to_have_text(["Das.", "Weil es so ist."])
    page.reload()
    expect(box.locator("td")).to_have_text(["Das.", "Weil es so ist."])
    press(page, "Reset tab")
    expect(box).to_be_hidden()
    press(page.locator("#tab-dft .pp-upload"), "Use it again")
    expect(box.locator("td")).to_have_text(["Das.", "Weil es so ist."])
    upload(page, "dft", "other.csv", b"prompt,response\nQ,A\n")
    expect(box).to_contain_text("no column 'Antwort'")
    expect(box.locator("td")).to_have_text(["Q", "A"])


def test_a_setting_that_the_file_needs_is_asked_for_and_its_control_is_shown(visit):
    page = visit("?tab=emg")
    question = page.locator("#tab-emg .pp-preview [data-question]")
    file = case("emg-logger.txt")
    upload(page, "emg", file.name, file.content)
    expect(question).to_contain_text("Set Sampling rate")
    rate = page.locator('#tab-emg [data-setting="rate"] input').first
    rate.fill("200")
    expect(question).to_have_count(0)
    expect(rate).to_be_visible()


def test_a_refused_file_opens_the_controls_that_mend_it(visit):
    page = visit("?tab=npsq")
    upload(page, "npsq", "quiz.csv", b"question,A,B,C,answer\nWhich?,red,green,blue,1\n")
    expect(page.locator("#tab-npsq .pp-preview")).to_contain_text("Set Answer format")
    expect(page.locator('#tab-npsq [data-setting="answers"]')).to_be_visible()


def test_a_file_starts_the_claim_check_at_the_quick_size_until_it_is_set_aside(visit):
    page = visit("?tab=polyshap")
    upload(page, "polyshap", "mine.csv", own_files.regression().to_csv(index=False).encode())
    press(page, "Test the claims on this file")
    size = page.locator('#tab-polyshap [data-setting="size"]')
    expect(size.get_by_label("Quick")).to_be_checked()
    press(page, "Set it aside")
    expect(size.get_by_label("Full")).to_be_checked()
