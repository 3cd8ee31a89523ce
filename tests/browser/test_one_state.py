"""The screen agrees with its controls, and nothing is lost: each case as a visitor meets it."""

import re
import sys

import pytest
from playwright.sync_api import expect

import backend
from backend.core import catalog
from backend.core.contract import config
from benchmarks.server import free_port, serving
from components.export import links
from tests.browser.driving import (
    as_file,
    control,
    copy_link,
    download,
    element,
    field,
    go,
    press,
    reopen,
    settle,
    state,
    upload,
    view,
)

FLATS = (catalog.paper("polyshap").assets / "template.csv").read_bytes()
WATCH_STATES = """(view) => {
    window.states = new Set();
    new MutationObserver(() => states.add(view.dataset.state)).observe(view, { attributes: true });
}"""
TRACE = (catalog.paper("moe").assets / "template.json").read_bytes()


def test_pasted_text_wins_over_an_earlier_file_which_is_one_click_away(visit):
    page = visit("?tab=cxr-qba")
    shown = view(page, "cxr-qba.report")
    upload(page, "cxr-qba", "first.txt", b"There is a large left pneumothorax.")
    expect(state(shown, "current")).to_contain_text("Source: your file “first.txt”")
    field(page, "cxr-qba", "report").fill("Mild cardiomegaly.")
    expect(state(shown, "current")).to_contain_text("Source: your text")
    expect(shown.locator(".pp-graph")).not_to_contain_text("large left")
    press(shown, "Use “first.txt” again")
    expect(shown.locator(".pp-graph")).to_contain_text("large left")


def test_the_data_set_that_was_chosen_before_a_file_can_be_chosen_again(visit):
    page = visit("?tab=polyshap&rows=1")
    shown = view(page, "polyshap.explain")
    upload(page, "polyshap", "flats.csv", FLATS)
    field(page, "polyshap", "target").fill("lift")
    expect(shown).to_contain_text("probability that lift is yes")
    page.get_by_role("radio", name="Diabetes").check()
    assert download(state(shown, "current"), "JSON")["settings"]["target"] == ""
    press(shown, "Use “flats.csv” again")
    expect(shown).to_contain_text("probability that lift is yes")


def test_what_if_handles_stand_at_the_rows_values(visit):
    page = visit("?tab=polyshap&rows=1")
    shown = view(page, "polyshap.explain")
    for row in ("7", "21"):
        field(page, "polyshap", "row").fill(row)
        handles = state(shown, "current").locator(".pp-editor label:has([type=range])")
        assert handles.count() > 5
        for handle in handles.all():
            written = float(handle.locator("output").inner_text().replace(",", ""))
            assert float(handle.locator("input").input_value()) == pytest.approx(written, rel=0.01)


def test_a_lower_view_is_dimmed_with_its_reason_and_cannot_be_exported(visit):
    page = visit("?tab=moe")
    quality = state(view(page, "moe.quality"), "current")
    field(page, "moe", "gamma").fill("2")
    expect(state(quality, "stale").get_by_role("status")).to_contain_text("γ at 1.5")
    expect(quality.locator(".pp-pictures")).to_have_css("opacity", "0.35")
    for button in quality.locator("[data-does=menu], [data-does=pin], [data-save]").all():
        expect(button).to_be_disabled()
    press(quality, "Use its settings")
    state(quality, "current")
    expect(field(page, "moe", "gamma")).to_have_value("1.5")


def test_a_link_and_its_code_follow_and_say_what_they_leave_out(visit, server):
    page = visit("?tab=moe")
    view(page, "moe.latency")
    box, code = copy_link(page), page.locator(".pp-qr")
    before = code.inner_html()
    field(page, "moe", "gamma").fill("2")
    assert links.read(box.input_value().partition("?")[2]).values["gamma"] == 2
    assert code.inner_html() != before
    upload(page, "moe", "mine.json", TRACE)
    expect(page.locator(".pp-left-out")).to_contain_text("leaves out your upload, “mine.json”")

    student = visit(box.input_value().removeprefix(server.url + "/"))
    shown = element(student, "moe.latency")
    expect(shown.get_by_role("alert")).to_contain_text("needs the file that its link was made with")
    with student.expect_file_chooser() as chooser:
        press(shown, "Choose the file")
    chooser.value.set_files(as_file("mine.json", TRACE))
    theirs, ours = (download(view(one, "moe.latency"), "JSON") for one in (student, page))
    assert theirs["tables"] == ours["tables"]


def test_a_saved_result_of_an_upload_asks_for_its_file(visit, tmp_path):
    (file := tmp_path / "flats.csv").write_bytes(FLATS)
    saved = backend.run("polyshap.explain", input=file, target="lift", rows=1)
    page = visit()
    reopen(page, saved.to_json())
    shown = state(view(page, "polyshap.explain"), "current")
    press(shown, "Run")
    expect(shown.get_by_role("alert")).to_contain_text("needs “flats.csv”")
    upload(page, "polyshap", "flats.csv", FLATS)
    expect(shown).to_contain_text("Computed on this server")
    assert download(shown, "JSON")["metrics"] == pytest.approx(saved.metrics)


def test_a_tour_gives_back_the_links_settings_and_the_upload_and_back_undoes_nothing(visit):
    page = visit("?tab=moe&devices=8")
    shown = view(page, "moe.latency")
    upload(page, "moe", "mine.json", TRACE)
    press(page, "Take the tour")
    expect(state(shown, "current")).not_to_contain_text("mine.json (yours)")
    press(page.locator(".pp-step:visible"), "Close")
    expect(state(shown, "current")).to_contain_text("mine.json (yours)")
    expect(field(page, "moe", "devices")).to_have_value("8")
    field(page, "moe", "devices").fill("2")
    page.get_by_role("tab", name="Home").click()
    page.go_back()
    assert download(view(page, "moe.latency"), "JSON")["settings"]["devices"] == 2


def test_a_game_outlives_a_preset_a_reload_and_reset(visit):
    page = visit("?tab=team-trust&seed=4")
    view(page, "team-trust.play").locator(".pp-seat button").first.click()
    moves = field(page, "team-trust", "moves")
    played = moves.input_value()
    assert played
    press(page, "An assistant that always lies")
    page.reload()
    expect(moves).to_have_value(played)
    press(page, "Reset tab")
    expect(moves).to_have_value("")
    press(page, "Bring back my game")
    assert download(view(page, "team-trust.play"), "JSON")["settings"] == {
        "seed": 4,
        "moves": played,
    }


def test_a_fit_outlives_a_drop_a_reload_a_change_and_an_upload_elsewhere(visit):
    page = visit("?tab=align-sam")
    shown = view(page, "align-sam.train")
    template = (catalog.paper("align-sam").assets / "template.csv").read_bytes()
    upload(page, "align-sam", "mine.csv", template)
    expect(field(page, "align-sam", "noise")).to_have_value("0")
    expect(state(shown, "stale").get_by_role("status")).to_contain_text("A run takes about")
    field(page, "align-sam", "updates").fill("2000")
    shown.locator(".pp-run").click()
    expect(shown).to_contain_text("So far")
    field(page, "align-sam", "updates").fill("100")
    expect(state(shown, "stale").get_by_role("status")).to_contain_text("The run goes on with")

    page.context.set_offline(True)
    expect(page.locator("#pp-offline")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#pp-offline")).to_be_hidden()
    page.get_by_role("tab", name="MoE latency").click()
    upload(page, "moe", "mine.json", TRACE)
    page.reload()
    view(page, "moe.latency")
    page.go_back()
    press(shown, "Go back to my run's settings")
    found = download(state(shown, "current"), "JSON")
    assert (found["settings"]["updates"], found["settings"]["noise"]) == (2000, 0)
    assert found["provenance"]["data"][0]["name"] == "mine.csv"


def test_a_preset_is_one_round_trip_and_another_window_starts_clean(visit):
    page = visit("?tab=moe")
    shown, sent = view(page, "moe.latency"), []
    page.on("request", lambda request: request.method == "POST" and sent.append(request))
    press(page, "No slack at all")
    state(shown, "current")
    names = [request.post_data_json["data"]["name"] for request in sent]
    assert [name for name in names if name != "warm"] == ["ask"]
    other = page.context.new_page()
    other.goto(page.url.partition("&")[0])
    expect(other.locator("#moe-gamma").get_by_role("spinbutton")).to_have_value("1.5")


@pytest.mark.slow
def test_a_restart_of_the_server_loses_only_the_run_and_says_so(visit):
    command = [sys.executable, str(config.ROOT / "app.py")]
    with serving(command, port=(port := free_port())) as server:
        page = visit("?tab=moe", url=server.url)
        shown = view(page, "moe.latency")
        upload(page, "moe", "mine.json", TRACE)
        claim = view(page, "moe.claim")
        control(page, "moe", "size").get_by_label("Quick").check()
        press(claim, "Run")
        expect(claim.get_by_role("button", name="Stop")).to_be_visible()
    expect(page.locator("#pp-offline")).to_be_visible()
    with serving(command, port=port):
        expect(claim.get_by_role("status")).to_contain_text("The run was lost")
        go(page, "moe", "explore")
        field(page, "moe", "gamma").fill("2")
        expect(state(shown, "current")).to_contain_text("mine.json (yours)")
        page.close()


def test_a_reload_that_overtakes_the_address_keeps_the_newer_settings(visit):
    page = visit("?tab=moe&gamma=2")
    view(page, "moe.latency")
    earlier = page.url
    field(page, "moe", "gamma").fill("3")
    expect(page).to_have_url(re.compile("gamma=3"))
    # This is what the browser is left with if the address changes after the reload has begun.
    page.evaluate("(url) => history.replaceState(null, '', url)", earlier)
    page.reload()
    view(page, "moe.latency")
    assert field(page, "moe", "gamma").input_value() == "3"


def test_a_late_answer_does_not_displace_the_picture_that_the_controls_are_back_at(visit):
    page, held = visit("?tab=moe"), []
    shown = view(page, "moe.latency")
    slider = page.locator("#moe-gamma").get_by_role("slider")

    def asks(request):
        return '"ask"' in (request.post_data or "")

    def hold_the_first(route):
        return held.append(route) if asks(route.request) and not held else route.continue_()

    page.route("**/component_server/**", hold_the_first)
    with page.expect_request(asks):
        slider.press("ArrowRight")
    slider.press("ArrowLeft")
    state(shown, "current").evaluate(WATCH_STATES)
    with page.expect_request(asks):
        held[0].continue_()
    settle(page)
    assert page.evaluate("[...states]") == ["current"]
