"""What a teacher and a student do with a lesson."""

from playwright.sync_api import expect

from tests.browser.driving import press, saved, settle


def add_step(shown, title, kind="None", **fields):
    """Make a view a step, and fill in its form by its labels."""
    count = shown.page.locator("#pp-editor li").count()
    press(shown, "Add this view as a step")
    expect(shown.page.locator("#pp-editor li")).to_have_count(count + 1)
    form = shown.page.locator("#pp-editor details[open]")
    form.get_by_label("The step's title").fill(title)
    form.get_by_label("Kind of question").select_option(label=kind)
    for name, value in fields.items():
        field = form.locator(f'[name="{name}"]')
        if field.evaluate("(field) => field.tagName") == "SELECT":
            field.select_option(value)
        else:
            field.fill(value)
    return form


def sign_in(page, name):
    page.get_by_label("Your name").fill(name)
    press(page, "Start")


def card(page, number):
    """The card of the step with this number, once its view has settled."""
    found = page.locator(".pp-step:visible")
    expect(found).to_contain_text(f"Step {number} of")
    settle(page)
    return found


def answer(page, number, given=None):
    """Choose or type an answer, wait for the result, and go on."""
    step = card(page, number)
    if given is not None and step.locator(".pp-options").count():
        press(step, given)
    elif given is not None:
        step.locator("[name=answer]").fill(given)
        step.locator("form button").click()
    expect(page.locator("[data-view][data-state=current]:visible").first).to_be_visible()
    settle(page)
    step.locator('[data-does="nextStep"]').click()


def hand_in(page, folder, name):
    expect(page.locator("#pp-cover")).to_contain_text("Every step is done.")
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(saved(page, "Download my hand-in").read_bytes())
