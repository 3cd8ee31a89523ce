"""Every tab as a newcomer meets it: presets, tour, link, downloads, templates, and axe's rules.

Screenshots go to the test's temporary folder; `--basetemp` chooses where.
"""

import shutil
import subprocess
import tarfile

import pytest
from playwright.sync_api import expect

from components.draw import claims
from components.export import formats
from components.page.block import element_id
from components.tabs import tabs
from tests.browser.driving import FITS, PICTURE, copy_link, download, press, view

pytestmark = pytest.mark.slow
AXE = "axe-core@4.14.1"
SERIOUS = """() => axe.run({resultTypes: ['violations']}).then(({violations}) => violations
    .filter(({impact}) => ['serious', 'critical'].includes(impact))
    .flatMap(({id, nodes}) => nodes.map((node) =>
        `${id}: ${node.html.slice(0, 140)} ${node.failureSummary}`)))"""


@pytest.fixture(scope="module")
def axe(tmp_path_factory):
    if not (npm := shutil.which("npm")):
        pytest.skip("axe comes from npm, which is not installed")
    folder = tmp_path_factory.mktemp("axe")
    subprocess.run([npm, "pack", "--silent", AXE], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        return package.extractfile("package/axe.min.js").read().decode()


def settle(tab):
    tab.page.wait_for_timeout(1000)  # a burst of changes makes one request, after a pause
    expect(tab.locator(".pp-running, .pp-starting")).to_have_count(0)
    assert tab.locator(".pp-error").all_inner_texts() == []


def look(page, axe, folder):
    """Light and dark, wide and narrow."""
    page.evaluate(axe)
    faults = []
    for width, dark in ((1366, False), (1366, True), (390, True), (390, False)):
        page.set_viewport_size({"width": width, "height": 768})
        page.evaluate("(dark) => document.body.classList.toggle('dark', dark)", dark)
        page.wait_for_function(FITS)
        page.wait_for_timeout(500)  # colours fade from one mode to the other
        page.screenshot(path=folder / f"{width}-{'dark' if dark else 'light'}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if dark == (width == 390):
            faults += page.evaluate(SERIOUS)
    page.set_viewport_size({"width": 1366, "height": 768})
    (folder / "axe.txt").write_text("\n".join(" ".join(f.split()) for f in faults), "utf-8")
    return faults


def saved(button):
    with button.page.expect_download() as started:
        button.click()
    content = started.value.path().read_bytes()
    assert content
    return {"name": started.value.suggested_filename, "mimeType": "text/plain", "buffer": content}


def take_the_tour(own, paper):
    press(own, "Take the tour")
    for number, step in enumerate(paper.tour.steps, 1):
        settle(own)
        press(shown := own.locator(".pp-step:visible"), step.answer)
        expect(shown).to_contain_text("Right.")
        settle(own)
        press(shown, "Next" if number < len(paper.tour.steps) else "Finish")


def download_everything(own, views):
    for experiment in (one.experiment for one in views):
        shown = own.locator(f"#{element_id(experiment.name)}")
        if shown.locator(".pp-sentence p").count():
            files = {kind: download(shown, kind) for kind in formats.KINDS}
            assert files["JSON"]["experiment"] == experiment.name
            assert len(files["CSV"].splitlines()) > 1
            assert "has no data for this picture" not in files["Report"]
            compile(files["Python"], "exported", "exec")
    for button in own.locator("[data-save]").all():
        saved(button)


def upload_the_templates(own, paper):
    """Each is taken, and starts to give results."""
    inputs = dict.fromkeys(e.input for e in paper.experiments if e.input)
    for template, wanted in zip(own.locator(".pp-template").all(), inputs, strict=True):
        field = own.locator(".block", has=own.page.get_by_text(wanted.label, exact=True)).last
        field.locator("input[type=file]").set_input_files(saved(template))
        expect(own.locator(".pp-view:has(.pp-with-file)", has_text="(yours)").first).to_be_visible()
        assert own.locator(".pp-error").all_inner_texts() == []
        press(own, "Reset tab")
        expect(own.locator(".pp-with-file")).to_have_count(0)


@pytest.mark.parametrize("tab", tabs(), ids=lambda tab: tab.paper.id)
def test_a_tab(visit, server, axe, tmp_path, tab):
    paper, page = tab.paper, visit(f"?tab={tab.paper.id}")
    own, first = page.locator(f"#tab-{paper.id}"), view(page, paper.experiments[0].name)
    for number, preset in enumerate(paper.presets):
        before = first.evaluate(PICTURE)
        press(own, preset.label)
        settle(own)
        changed = f"([view, before]) => ({PICTURE})(view) !== before"
        page.wait_for_function(changed, arg=[first.element_handle(), before])
        page.screenshot(path=tmp_path / f"preset-{number}.png")
    there = download(first, "JSON")["settings"]
    address = copy_link(page).input_value()
    other = visit(address.removeprefix(server.url + "/"))
    again = download(view(other, paper.experiments[0].name), "JSON")["settings"]
    assert again == there
    other.close()

    take_the_tour(own, paper)
    press(own, "Reset tab")
    settle(own)
    download_everything(own, [*tab.views, *(s.view for s in tab.sections), claims.view(tab)])
    press(own, "Take the tour")
    for fold in own.locator("button.label-wrap").all():
        fold.click()
    expect(own.locator(f'a[href="{paper.url}"]').last).to_be_visible()
    settle(own)
    faults = look(page, axe, tmp_path)
    upload_the_templates(own, paper)
    assert faults == []


def test_home(visit, axe, tmp_path):
    page = visit()
    expect(page.locator(".pp-scoreboard tbody tr")).to_have_count(len(tabs()))
    assert look(page, axe, tmp_path) == []
