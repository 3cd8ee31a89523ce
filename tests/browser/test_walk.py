"""Every tab as a newcomer meets it: presets, tour, link, downloads, templates, and axe's rules.

Screenshots go to the test's temporary folder; `--basetemp` chooses where.
"""

import shutil
import subprocess
import tarfile

import pytest
from playwright.sync_api import expect

from components.export import formats
from components.page import placement
from components.tabs import tabs
from tests.browser.driving import (
    FITS,
    PICTURE,
    copy_link,
    download,
    go,
    press,
    settle,
    state,
    upload,
    view,
)

pytestmark = pytest.mark.slow
AXE = "axe-core@4.14.1"
# The dark and narrow page has the same elements, so only the rules on colour and size run again.
APPEARANCE = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
SERIOUS = """(only) => axe.run({resultTypes: ['violations'], preload: false, ...only})
    .then(({violations}) => violations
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


def settle_well(tab):
    settle(tab.page)
    assert tab.get_by_role("alert").all_inner_texts() == []


def look(page, axe, folder, name):
    """Wide and light, then narrow and dark."""
    page.evaluate(axe)
    faults = []
    for width, dark in ((1366, False), (390, True)):
        page.set_viewport_size({"width": width, "height": 768})
        page.evaluate("(dark) => document.body.classList.toggle('dark', dark)", dark)
        page.wait_for_function(FITS)
        page.wait_for_function("document.getAnimations().length === 0")
        page.screenshot(path=folder / f"{name}-{width}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        faults += page.evaluate(SERIOUS, {"runOnly": APPEARANCE} if dark else {})
    page.set_viewport_size({"width": 1366, "height": 768})
    page.evaluate("document.body.classList.remove('dark')")
    return [" ".join(fault.split()) for fault in faults]


def as_saved(button):
    with button.page.expect_download() as started:
        button.click()
    content = started.value.path().read_bytes()
    assert content
    return {"name": started.value.suggested_filename, "mimeType": "text/plain", "buffer": content}


def take_the_tour(own, paper):
    press(own, "Take the tour")
    for number, step in enumerate(paper.tour.steps, 1):
        settle_well(own)
        press(shown := own.locator(".pp-step:visible"), step.answer)
        expect(shown).to_contain_text("Right.")
        settle_well(own)
        press(shown, "Next" if number < len(paper.tour.steps) else "Finish")


def download_everything(own, experiment):
    shown = state(view(own.page, experiment), "current")
    files = {kind: download(shown, kind) for kind in formats.KINDS}
    assert files["JSON"]["experiment"] == experiment
    assert len(files["CSV"].splitlines()) > 1
    assert "has no data for this picture" not in files["Report"]
    compile(files["Python"], "exported", "exec")
    own.locator("details:has([data-more])").evaluate_all(
        "(all) => all.forEach((d) => (d.open = true))"
    )
    for button in own.locator("[data-save]:visible").all():
        as_saved(button)


def upload_the_templates(own, paper):
    """Each is taken. A view that follows shows its result, and any other waits for its button."""
    for index, wanted in enumerate(placement.inputs(paper.id)):
        go(own.page, paper.id, f"data:{index}")
        template = as_saved(own.locator(".pp-template:visible"))
        upload(own.page, paper.id, template["name"], template["buffer"], index)
        *beside_the_file, _claim = placement.views(paper.id)
        for placed in (p for p in beside_the_file if p.experiment.input == wanted):
            shown = own.locator(f"#{placed.id}")
            expect(shown).to_contain_text("(yours)" if placed.follows else "A run takes about")
            state(shown, "current" if placed.follows else "stale")
        press(own, "Reset tab")
        expect(own.locator(".pp-source", has_text="your file")).to_have_count(0)


@pytest.mark.parametrize("tab", tabs(), ids=lambda tab: tab.paper.id)
def test_a_tab(visit, server, axe, tmp_path, tab):
    paper, page = tab.paper, visit(f"?tab={tab.paper.id}")
    own, first = page.locator(f"#tab-{paper.id}"), view(page, paper.experiments[0].name)
    for number, preset in enumerate(paper.presets):
        before = first.evaluate(PICTURE)
        press(own, preset.label)
        settle_well(own)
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
    press(own.locator(".pp-share"), "Close")
    faults = []
    for placed in placement.views(paper.id):
        download_everything(own, placed.experiment.name)
        faults += look(page, axe, tmp_path, placed.experiment.name)
    go(page, paper.id, "how")
    expect(own.locator(f'a[href="{paper.url}"]').last).to_be_visible()
    faults += look(page, axe, tmp_path, "how")
    go(page, paper.id, "data")
    settle(page)
    faults += look(page, axe, tmp_path, "data")
    upload_the_templates(own, paper)
    assert faults == []


def test_home(visit, axe, tmp_path):
    page = visit()
    expect(page.locator(".pp-scoreboard tbody tr")).to_have_count(len(tabs()))
    assert look(page, axe, tmp_path, "home") == []
