"""A lesson from its writing to its marks."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from backend.core.contract.lesson import LessonStep
from backend.core.runtime import lessons
from components.cli import main
from tests.browser.driving import FITS, as_file, field, press, saved, state, upload, view
from tests.browser.teaching import add_step, answer, card, hand_in, sign_in
from tests.browser.test_shared import HOSTILE

pytestmark = pytest.mark.slow
FLATS = "area;rooms;floor;rent\r\n" + "".join(
    f"{30 + 7 * i % 60};{1 + i % 4};{i % 7};{300 + 9 * (7 * i % 60) + 50 * (i % 4)}\r\n"
    for i in range(60)
)
CHOICE, NUMBER = "A prediction to choose", "A number"


def write(page):
    """Five steps on two tabs, with a table of the teacher's. Gives both copies."""
    press(page, "Write a lesson")
    page.get_by_label("The lesson's title").fill(HOSTILE)
    page.get_by_role("tab", name="PolySHAP").click()
    game = view(page, "polyshap.game")
    form = add_step(game, "Bonus", CHOICE, question=HOSTILE, options="Up\nDown", answer="Up")
    field(page, "polyshap", "payoff_abc").fill("120")
    press(form, "Use the controls as the change to predict")
    expect(form).to_contain_text("Once they have predicted")
    upload(page, "polyshap", "flats.csv", FLATS.encode("utf-16"))
    flats = state(view(page, "polyshap.explain"), "current")
    own = {"personal": "row", "values": "1\n2\n3\n4\n5\n6\n7"}
    form = add_step(flats, "Flat", NUMBER, question="Its rent?", metric="prediction", **own)
    press(form, "Hide them all")
    add_step(flats, "Why", "A written answer", question="Why?")
    page.get_by_role("tab", name="MoE").click()
    add_step(view(page, "moe.latency"), "Count", NUMBER, question="2 + 2?", answer="4", why="KEY")
    form = add_step(view(page, "moe.latency"), "Look", text="Only look.")
    press(form, "Move up")
    page.reload()
    expect(page.locator("#pp-editor summary").nth(3)).to_have_text("Step 4: Look")
    return [saved(page, f"Save the {one}").read_bytes() for one in ("lesson", "students' copy")]


def take(page, copy, name, choice):
    sent = []
    page.on("request", lambda request: sent.append(request.post_data_buffer or b""))
    page.locator("#pp-lesson-opener").set_input_files(as_file("lesson.toml", copy))
    expect(page.locator("#pp-cover h2")).to_have_text(HOSTILE)
    sign_in(page, name)
    answer(page, 1, choice)
    card(page, 2)
    page.reload()
    card(page, 2)
    flat = state(page.locator('[data-view="polyshap.explain"]'), "current")
    expect(flat).to_contain_text("flats.csv")
    expect(page.locator("#polyshap-row")).to_be_hidden()
    assert page.evaluate(FITS)
    rent = re.search(r"prediction ([\d.]+)", flat.text_content().replace(",", ""))
    for number, given in enumerate((rent[1], "PRIVATE words", None, "4,0"), 2):
        answer(page, number, given)
    expect(page.locator("#pp-cover")).to_contain_text(f"You predicted: {choice}")
    assert not any(word.encode() in body for body in sent for word in (name, "PRIVATE"))


def test_a_teachers_lesson_is_taken_by_two_students_on_phones_and_marked(visit, tmp_path):
    teachers, students = write(visit())
    assert b"KEY" in teachers
    assert not re.search(rb"KEY|\nanswer =|\nmetric =", students)
    for name, choice in (("Student One", "Up"), ("Student Zwölf", "Down")):
        take(page := visit(width=390), students, name, choice)
        hand_in(page, tmp_path / "in", f"{choice}.json")
    (lesson := tmp_path / "lesson.toml").write_bytes(teachers)
    out = tmp_path / "marks.csv"
    main(["check", str(tmp_path / "in"), "--lesson", str(lesson), "--out", str(out)])
    rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert [(r["name"], r["marks"], r["out of"], r["flags"], r["step 3 answer"]) for r in rows] == [
        ("Student One", "3", "3", "", "PRIVATE words"),
        ("Student Zwölf", "2", "3", "", "PRIVATE words"),
    ]
    assert rows[0]["step 2 answer"] != rows[1]["step 2 answer"]


def test_a_shipped_lesson_opens_from_home_and_veils_what_is_to_be_predicted(visit):
    page, lesson = visit(), lessons.shipped("how-a-claim-is-tested")
    page.get_by_role("link", name=lesson.title).click()
    sign_in(page, "Student")
    for number, step in enumerate(lesson.steps, 1):
        card(page, number)
        sentence = page.locator(f'[data-view="{step.view}"] .pp-sentence p')
        expect(sentence).to_be_visible(visible=bool(step.change or not step.options))
        answer(page, number, step.answer or "1")
    expect(page.locator("#pp-cover")).to_contain_text("Every step is done.")
    expect(page.locator("#pp-cover i", has_text="Right.")).to_have_count(5)


def test_a_damaged_lesson_is_explained_and_the_browser_picks_as_python_does(visit):
    page = visit()
    page.locator("#pp-lesson-opener").set_input_files(as_file("l.toml", b"lesson_format = 9"))
    expect(page.locator(".pp-notice:visible")).to_contain_text("has format 9")
    step = LessonStep(view="polyshap.explain", personal={"seed": [], "row": [3, 5, 8]})
    names = ["a", " Zoe\u0308\u00a0 B ", "İı ΟΔΟΣ", "学生 😀", "Ｆｕｌｌ"]
    script = f"""async (names) => {{
        const loaded = performance.getEntriesByType("resource").map((one) => one.name);
        const {{ pickedBy }} = await import(loaded.find((name) => name.includes("names.js")));
        return names.map((name) => pickedBy(name, {json.dumps(step.personal)}));
    }}"""
    assert page.evaluate(script, names) == [step.picked_by(name) for name in names]
