import sys

import pytest
from playwright.sync_api import expect

from backend.core.contract import config
from benchmarks.server import serving
from tests.browser.driving import (
    control,
    download,
    element,
    field,
    press,
    run,
    state,
    trained,
    view,
)
from tests.engines.diffusion_blend import tiny

pytestmark = pytest.mark.slow


TAB = "diffusion-blend"


def test_the_triangle_and_the_front_set_the_preferences(visit):
    page = visit(f"?tab={TAB}")
    shown, area = view(page, f"{TAB}.draw"), page.locator(".pp-triangle-area")

    def weights():
        settings = download(state(shown, "current"), "JSON")["settings"]
        return [settings[name] for name in ("happy", "warm", "night")]

    box = area.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    assert page.locator("[data-corner] span").all_inner_texts() == ["50%", "25%", "25%"]
    page.mouse.move(box["x"] + 2 * box["width"], box["y"] + 2 * box["height"], steps=5)
    page.mouse.up()
    assert weights() == [0, 0, 1]
    area.press("ArrowLeft")
    assert weights() == [0, 0.05, 0.95]
    (stop := shown.locator(".pp-stop").nth(5)).locator("circle").hover()
    expect(stop.locator("image")).to_be_visible()
    stop.locator("circle").click()
    assert weights() == [0, 0.5, 0.5]
    expect(page.locator('[data-corner="1"]')).to_have_text("Warm 50%")
    page.locator('[data-corner="0"]').click()
    assert weights() == [1, 0, 0]


def test_chips_build_a_prompt_and_follow_a_typed_one(visit):
    page = visit(f"?tab={TAB}&draw_prompt=critter")
    shown, prompt = view(page, f"{TAB}.draw"), field(page, TAB, "draw_prompt")
    for word, wanted in (
        ("orange", "an orange critter"),
        ("horns", "an orange critter with horns"),
        ("one eye", "an orange critter with horns and one eye"),
        ("cactus", "an orange cactus"),
        ("ears", "an orange critter with ears"),
        ("orange", "a critter with ears"),
    ):
        press(page, word)
        expect(prompt).to_have_value(wanted)
    prompt.fill("Three-eyed <b>violet</b> monster")
    expect(state(shown, "error")).to_contain_text("does not know the word 'b'")
    pressed = page.locator('[data-slot][aria-pressed="true"]')
    assert pressed.all_inner_texts() == ["purple", "critter", "three eyes"]
    press(page, "red")
    assert download(state(shown, "current"), "JSON")["settings"]["draw_prompt"].startswith("a red")


def test_denoising_plays_and_steps_for_the_picture_that_was_clicked(visit):
    page = visit(f"?tab={TAB}")
    view(page, f"{TAB}.draw").get_by_alt_text("Your blend, picture 3").click()
    more = page.locator(f'[data-more="{TAB}.draw"]')
    expect(more).to_contain_text("Picture 3, step by step")
    before = more.get_by_alt_text("Warm: its pull").get_attribute("src")
    more.get_by_role("slider").press("Home")
    expect(more).to_contain_text("Step 1 of 10")
    assert more.get_by_alt_text("Warm: its pull").get_attribute("src") != before
    press(more, "Play")
    expect(more).not_to_contain_text("Step 1 of 10")


def test_a_tuned_adapter_gets_a_slider_that_a_preset_and_a_reload_keep(visit):
    page = visit(f"?tab={TAB}&rounds=2&own_reward=gold")
    slider = page.locator(f"#{TAB}-yours")
    tuning = trained(page, f"{TAB}.tune")
    expect(slider).to_be_hidden()
    press(tuning, "Give it a slider")
    expect(view(page, f"{TAB}.draw")).to_contain_text("a gold backdrop by")
    press(page, "Make them happy")
    page.reload()
    expect(view(page, f"{TAB}.draw")).to_contain_text("A gold backdrop")
    expect(slider).to_be_visible()


def test_a_link_to_the_cifar_model_shows_it_and_the_last_move_wins(visit):
    page = visit("?tab=diffusion-blend&images=1&steps=6")
    expect(page.locator('[data-view="diffusion-blend.images"]')).to_be_visible()
    shown = view(page, "diffusion-blend.images")
    box = control(page, TAB, "vehicle").get_by_role("spinbutton")
    box.fill("0.5")
    expect(shown).to_contain_text("So far")
    box.fill("1")
    state(shown, "current")
    assert download(shown, "JSON")["settings"]["vehicle"] == 1
    expect(shown.locator(".pp-film img")).to_have_count(12)


def test_the_operators_pipeline_gets_a_prompt_and_a_slider_per_adapter(visit, tmp_path):
    files = [tiny.save_lora(tmp_path / f"{n}.safetensors", i) for i, n in enumerate(("ink", "oil"))]
    own = {
        "PAPERPLAY_DIFFUSION_MODEL": str(tiny.save_pipeline(tmp_path / "pipeline")),
        "PAPERPLAY_DIFFUSION_ADAPTERS": ",".join(map(str, files)),
    }
    with serving([sys.executable, str(config.ROOT / "app.py")], own) as server:
        page = visit("?tab=diffusion-blend&adapter_2=0.9&own_steps=3", url=server.url)
        shown = element(page, "diffusion-blend.own")
        expect(page.locator("#diffusion-blend-adapter_2")).to_contain_text("oil")
        page.locator("#diffusion-blend-prompt textarea").fill("a boat")
        expect(run(shown).locator("img")).to_have_count(2)
        settings = download(shown, "JSON")["settings"]
        assert (settings["prompt"], settings["adapter_2"]) == ("a boat", 0.9)
        page.close()


def test_the_corners_give_their_shares_of_the_whole_blend(visit):
    page = visit(f"?tab={TAB}&happy=1&warm=1&night=0&plain=0.5")
    expect(page.locator("[data-corner]")).to_have_text(["Happy 25%", "Warm 25%", "Night 0%"])
