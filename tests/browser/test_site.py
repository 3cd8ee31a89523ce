"""The static edition, from a plain file server under a sub-path, with every other host blocked."""

import csv
import json
import re

import pytest
from marionette_driver.keys import Keys
from playwright.sync_api import expect

import backend
from backend.core import catalog, recorded
from backend.core.contract.lesson import Lesson
from backend.core.contract.results import Result
from benchmarks.static_host import hosting
from components.cli import main
from components.export import links
from components.page import placement
from components.site import prepared
from tests.browser import firefox_driving
from tests.browser.driving import (
    FITS,
    download,
    element,
    field,
    go,
    press,
    settle,
    state,
    upload,
    view,
)
from tests.browser.teaching import answer, hand_in, sign_in
from tests.browser.test_lessons import FLATS

pytestmark = pytest.mark.slow
LESSON = f"""
lesson_format = 1
title = "Rents"

[[steps]]
view = "polyshap.explain"
file = "flats.csv"
personal = {{ row = [1, 2] }}
question = "Is it dear?"
options = ["Yes", "No"]
answer = "Yes"
why = "THE KEY"

[[steps]]
view = "rappo.pairs"
personal = {{ seed = [] }}
question = "Why?"

[files."flats.csv"]
text = {json.dumps(FLATS)}
"""
INSTANT = [e for paper in catalog.papers() for e in paper.experiments if e.lane == "instant"]
ASK_HOST = """async (calls) => {
    const script = document.querySelector("script[src$='site/main.js']").src;
    const host = await import(script.replace("main.js", calls.of));
    const fields = (one) => ({ window: "a window of sixteen letters", ...one });
    return Promise.all(calls.each.map((one) => host.call(fields(one))));
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """All 19 tabs. Of the results that need a model, only those that are quick to come by."""
    room, every = tmp_path_factory.mktemp("site"), prepared.runs
    (room / "rents.toml").write_text(LESSON, "utf-8")

    def is_cheap(run):
        is_on_grid = run.job.experiment.name == "relift.rollouts" and run.values["unseen"] == 0.25
        return is_on_grid or run.file or run.job.lane == "instant" or recorded.matching(run.job)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prepared, "runs", lambda *given: list(filter(is_cheap, every(*given))))
        assert main(["site", str(room / "course"), "--lesson", str(room / "rents.toml")]) == 0
    with hosting(room / "course") as host:
        host.room = room
        yield host


def test_every_tab_opens_on_a_picture_and_its_findings_without_python(visit, site):
    site.sent.clear()
    page = visit("?tab=npsq", site.url)
    view(page, "npsq.question")
    page.wait_for_timeout(2500)
    assert not any("python" in file.parts for file in site.sent)
    page.evaluate("() => { window.Worker = class { postMessage() {} }; }")
    for paper in catalog.papers():
        page.locator(f'[role=tab][data-tabs="{paper.id}"]').dispatch_event("click")
        main_view, *_, claim = placement.views(paper.id)
        for placed in (main_view, claim):
            state(element(page, placed.experiment.name), "current")
        go(page, paper.id, "how")
        expect(page.locator(f"#tab-{paper.id} .pp-code")).to_be_visible()


def test_the_browser_computes_the_servers_numbers_and_reads_links_as_it_does(visit, site):
    page = visit("", site.url)
    calls = [
        {"name": name, "experiment": e.name, "values": {"seed": 7}, "text": "JSON"}
        for name in ("export", "ask")
        for e in INSTANT
    ]
    answers = page.evaluate(ASK_HOST, {"of": "python.js", "each": calls})
    for experiment, file in zip(INSTANT, answers, strict=False):
        there = recorded.summarise(Result.from_json(file["text"]))
        here = recorded.summarise(backend.run(experiment.name, seed=7))
        allowed = {"rel": 0.05, "abs": 0.02} if experiment.magnifies_rounding else {}
        assert there == pytest.approx(here, **{"rel": 1e-4, "abs": 1e-6} | allowed), experiment.name
    assert all(one["picture"]["panels"] for one in answers[len(INSTANT) :])

    queries = [links.write(p, p.defaults | v) for p in catalog.papers() for v in p.examples]
    queries += ["?tab=moe&gamma=2.0&hide=devices,batch", "?tab=moe&gamma=99&devices=2.5&x=1"]
    calls = [{"name": "link", "text": query} for query in queries]
    read = page.evaluate(ASK_HOST, {"of": "host.js", "each": calls})
    assert read == [vars(links.read(query)) for query in queries]


def test_a_live_view_takes_any_setting_a_file_a_sweep_and_every_download(visit, site):
    page = visit("?tab=moe&gamma=2.3", site.url)
    shown = state(view(page, "moe.latency"), "current")
    expect(shown).to_contain_text("Computed in your browser")
    assert download(shown, "JSON")["settings"]["gamma"] == 2.3
    assert "plotly.js" in download(shown, "Report")
    press(shown, "Sweep")
    press(shown, "Start the sweep")
    expect(shown.locator(".pp-sweep .main-svg").first).to_be_visible()
    press(shown, "Close the sweep")
    upload(page, "moe", "mine.json", (catalog.paper("moe").assets / "template.json").read_bytes())
    expect(state(shown, "current")).to_contain_text("mine.json (yours)")
    page.get_by_role("tab", name="NPSQ").click()
    assert "molecules of oxygen gas" in download(view(page, "npsq.question"), "CSV")


def test_controls_snap_and_what_was_not_prepared_names_its_command(visit, site):
    page = visit("?tab=relift", site.url, width=390)
    shown, slider = view(page, "relift.rollouts"), page.locator("#relift-rollouts [type=range]")
    expect(shown).to_contain_text("Recorded earlier. The controls snap")
    seen = set()
    for _ in range(3):
        slider.press("ArrowRight")
        seen.add(value := slider.input_value())
        expect(state(shown, "current").locator(".pp-settings")).to_contain_text(f": {value} ")
    assert len(seen) == 3
    assert page.evaluate(FITS)
    field(page, "relift", "seed").fill("5")
    expect(state(shown, "stale")).to_contain_text(re.compile("needs the full app.*--set seed=5"))
    expect(shown.locator(".pp-run").first).to_be_hidden()

    page = visit("?tab=npsq&embed=1", site.url)
    shown = view(page, "npsq.question")
    field(page, "npsq", "question").fill("Mine?")
    page.locator("#npsq-plant label").nth(1).click()
    expect(field(page, "npsq", "question")).to_have_value("Mine?")
    expect(state(shown, "stale")).to_contain_text('--set question="Mine?"')


def test_a_teachers_lesson_is_taken_and_marked(visit, site):
    page = visit("", site.url, width=390)
    page.get_by_role("link", name="Rents").click()
    sign_in(page, "Student")
    answer(page, 1, "Yes")
    answer(page, 2, "Because.")
    settle(page)
    hand_in(page, site.room / "in", "one.json")
    lesson, out = site.room / "rents.toml", site.room / "marks.csv"
    main(["check", str(site.room / "in"), "--lesson", str(lesson), "--out", str(out)])
    (row,) = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    assert (row["marks"], row["flags"]) == ("1", "")
    call = {"name": "play_lesson", "text": "rents"}
    (played,) = page.evaluate(ASK_HOST, {"of": "host.js", "each": [call]})
    assert played["lesson"]["digest"] == Lesson.parse(LESSON).digest
    assert "THE KEY" not in json.dumps(played)


def test_firefox_plays_and_computes(firefox, site):
    firefox.navigate(f"{site.url}/?tab=diffusion-blend")
    firefox_driving.find(firefox, "button", "Make them happy").click()
    firefox_driving.find(firefox, "#view-diffusion-blend-draw[data-state=current]", "happy=1")
    firefox_driving.find(firefox, "button", "MoE").click()
    firefox_driving.find(firefox, "#moe-gamma [type=range]").send_keys(Keys.RIGHT)
    current = "#view-moe-latency[data-state=current]"
    firefox_driving.find(firefox, current, "Computed in your browser")
    firefox_driving.find(firefox, f"{current} .js-plotly-plot .bars")
