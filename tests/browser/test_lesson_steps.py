"""One step of a lesson at a time: what the editor keeps, and what the student sees of it."""

import pytest
from playwright.sync_api import expect

from tests.browser.driving import as_file, field, press, settle, view
from tests.browser.teaching import add_step, card, sign_in

pytestmark = pytest.mark.slow


def start(page, *steps, practice=False):
    head = f'lesson_format = 1\ntitle = "Steps"\npractice = {str(practice).lower()}\n'
    text = head + "".join(f"[[steps]]\n{step}\n" for step in steps)
    page.locator("#pp-lesson-opener").set_input_files(as_file("steps.toml", text.encode()))
    sign_in(page, "Student")
    return card(page, 1)


def test_the_editor_keeps_a_corrected_key_and_shows_which_numbers_pass(visit):
    page = visit()
    press(page, "Write a lesson")
    page.get_by_role("tab", name="MoE").click()
    shown = view(page, "moe.latency")
    form = add_step(shown, "Half", "A prediction to choose", options="Up\nDonw", answer="Donw")
    form.locator('[name="options"]').fill("Up\nDown")
    expect(form.locator('[name="answer"]')).to_have_value("Down")
    form.locator('[name="options"]').fill("Left\nRight")
    expect(form.locator('[name="answer"]')).to_have_value("")
    form = add_step(shown, "Count", "A number", answer="80")
    expect(form).to_contain_text("Any answer from 76 to 84 gets the mark.")
    form.locator('[name="tolerance"]').fill("0.5")
    expect(form).to_contain_text("from 79.5 to 80.5")
    form.locator('[name="answer"]').fill("12345")
    expect(form).to_contain_text("from 12344.5 to 12345.5")
    form.locator('[name="metric"]').select_option("dropped")
    expect(form).to_contain_text("gets the mark")
    field(page, "moe", "gamma").fill("1")
    press(form, "Use the controls as the change to predict")
    expect(form).not_to_contain_text("gets the mark")


def test_a_card_says_when_the_controls_have_left_its_step_and_reads_a_per_cent(visit):
    page = visit()
    asked = 'view = "moe.latency"\nquestion = "Dropped?"\nnumber = true\nmetric = "dropped"'
    step = start(page, asked, practice=True)
    notice = step.locator(".pp-moved")
    expect(notice).to_be_hidden()
    field(page, "moe", "gamma").fill("1")
    expect(notice).to_be_visible()
    press(step, "Set them back")
    expect(notice).to_be_hidden()
    settle(page)
    step.locator("[name=answer]").fill("14.3%")
    press(step, "Check")
    expect(step).to_contain_text("Right.")


def test_a_game_that_is_played_in_a_step_is_there_in_the_recap_and_on_return(visit):
    page = visit()
    step = start(page, 'view = "team-trust.play"\ntitle = "Play"')
    game = view(page, "team-trust.play")
    game.locator(".pp-seat button").first.click()
    press(game, "All alike")
    expect(game).to_contain_text("Round 2 of")
    settle(page)
    press(step, "Finish")
    expect(page.locator("#pp-cover")).to_contain_text("Round 1 earned you")
    press(page.locator("#pp-cover"), "Play")
    expect(game).to_contain_text("Round 2 of")


def test_a_step_on_a_lower_view_of_a_new_tab_opens_on_that_view(visit):
    page = visit()
    press(start(page, 'view = "moe.latency"', 'view = "align-sam.train"'), "Next")
    card(page, 2)
    expect(page.locator('[data-view="align-sam.train"] .pp-sentence')).to_be_in_viewport()
