"""What a visitor does, in Playwright's terms."""

import json

from playwright.sync_api import expect

# What is drawn: Plotly's marks, pictures, and coloured text. Not ids, which are random.
PICTURE = """(view) =>
    [...view.querySelectorAll('.pp-pictures :is(path, img, polyline, span, i, circle, rect)')]
    .map((e) => ['d', 'transform', 'src', 'points', 'title', 'cx', 'x'].map((a) =>
    e.getAttribute(a)).join())
    .join()"""
FITS = """() => [...document.querySelectorAll('.pp-view, .pp-controls, .pp-panel, .main-svg')]
    .every((e) => e.getBoundingClientRect().right <= innerWidth)"""


def view(page, experiment):
    """An experiment's view, once it shows a finished result."""
    found = page.locator("#view-" + experiment.replace(".", "-"))
    expect(found.locator(".pp-sentence p")).to_be_visible()
    expect(found.locator(".pp-running, .pp-starting")).to_have_count(0)
    expect(found.locator(".pp-pictures").locator(".pp-title, .main-svg").first).to_be_visible()
    return found


def press(where, name):
    where.get_by_role("button", name=name, exact=True).filter(visible=True).click()


def unfold(page, title):
    page.locator("button.label-wrap", has_text=title).filter(visible=True).click()


def upload(page, tab, name, content):
    if not (field := page.locator(f"#tab-{tab} input[type=file]").first).count():
        unfold(page, "Your own data")
    field.set_input_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})


def download(shown, kind):
    with shown.page.expect_download() as started:
        press(shown, kind)
    text = started.value.path().read_text("utf-8-sig")
    return json.loads(text) if kind == "JSON" else text


def copy_link(page):
    press(page, "Copy link")
    box = page.get_by_label("Link to this view").filter(visible=True)
    expect(box).not_to_have_value("")
    return box


def saved(page, label):
    with page.expect_download() as started:
        press(page, label)
    return started.value.path()


def trained(page, experiment):
    shown = view(page, experiment)
    press(shown, "Train")
    expect(shown.locator(".pp-done")).to_be_visible()
    return shown
