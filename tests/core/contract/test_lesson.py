"""A lesson's file: what it may hold, what the students' copy lacks, and what a name picks."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend import InputError
from backend.core.contract.lesson import Lesson, LessonFile, LessonStep
from backend.core.runtime import lessons
from components.page.lessons import as_file, played

GAME = {"view": "polyshap.game"}
CHOICE = GAME | {"question": "Who?", "options": ["A", "B"], "answer": "B", "why": "SECRET"}


def lesson(*steps, **fields):
    return lessons.checked(Lesson.of({"lesson_format": 1, "title": "T", "steps": steps} | fields))


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"view": "polyshap.nothing"}, "Step 1: .*nothing"),
        (GAME | {"colour": "red"}, "Step 1 has an unknown field, .colour"),
        (GAME | {"start": {"payof_a": 1}}, "no setting .payof_a"),
        (GAME | {"start": {"payoff_a": 1e12}}, "Step 1: .*payoff_a"),
        (GAME | {"start": {"payoff_a": [1]}}, "wrong kind"),
        (GAME | {"file": "../../secret.csv"}, "holds no file"),
        (GAME | {"change": {"payoff_a": 1}}, "needs a question"),
        (CHOICE | {"answer": "C"}, "one of the options"),
        (CHOICE | {"options": ["B", "B"]}, "two different options"),
        (GAME | {"personal": {"payoff_a": []}}, "needs values"),
        ({"view": "npsq.question", "start": {"model": "someone/else"}}, "Step 1: .*model"),
        ({"view": "npsq.question", "personal": {"model": ["/srv/model"]}}, "Step 1: .*model"),
    ],
)
def test_a_faulty_step_is_named(step, words):
    with pytest.raises(InputError, match=words):
        lesson(step)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("lesson_format = 2\nnew = true", "format 2.*Update"),
        ('title = "T"', "not a Paperplay lesson"),
        ('lesson_format = 1\ntitle = "cut', "damaged"),
        ('lesson_format = 1\ntitle = "T"\nsteps = []', "no steps"),
        ("a = " + "[" * 5000, "damaged"),
        ("#" * 2_100_000, "PAPERPLAY_MAX_LESSON_MB"),
        ('lesson_format = 1\ntitle = "T"' + '\n[[steps]]\nview = "a.b"' * 51, "51 steps"),
    ],
    ids=range(7),
)
def test_a_damaged_newer_or_oversized_file_says_so(text, words):
    with pytest.raises(InputError, match=words):
        Lesson.parse(text)


@pytest.mark.parametrize("name", ["../a.csv", "C:a.csv", "a\\b.csv", ".."])
def test_a_file_has_no_folder(name):
    with pytest.raises(InputError, match="plain name"):
        lesson(GAME, files={name: {"text": "a,b"}})


def test_the_students_copy_has_no_key_and_is_the_same_lesson():
    number = GAME | {"question": "How much?", "number": True, "answer": 12345, "tolerance": 678}
    teachers = lesson(CHOICE, number, aim="SECRET", mistakes=["SECRET"])
    text = as_file(teachers, for_students=True)["text"]
    for copy in (text, json.dumps(played(teachers) | {"digest": ""})):
        assert not any(key in copy for key in ("SECRET", "12345", "678"))
    students = lessons.checked(Lesson.parse(text))
    assert [step.answer for step in students.steps] == [None, None]
    assert students.digest == teachers.digest != lesson(CHOICE).digest


@given(st.text(st.characters(codec="utf-8"), min_size=1, max_size=60).filter(str.strip))
def test_any_text_survives_the_file(text):
    text = text.replace("\r", "x")
    written = lesson(CHOICE | {"text": text, "title": text}, GAME, title=text)
    assert lessons.checked(Lesson.parse(as_file(written, False)["text"])) == written


@given(st.binary(min_size=1, max_size=40).filter(lambda b: b.strip() and b"\r" not in b))
def test_any_bytes_survive_as_a_lessons_file(content):
    assert LessonFile.of(content).content == content


def test_a_name_picks_evenly_whatever_its_case_and_spacing():
    step = LessonStep(view="polyshap.explain", personal={"seed": [], "row": [0, 1, 2, 3]})
    assert step.picked_by("Zoë  Student ") == step.picked_by("zoe\u0308 STUDENT")
    picks = [step.picked_by(f"Student {i}") for i in range(400)]
    assert len({pick["seed"] for pick in picks}) == 400
    assert min(Counter(pick["row"] for pick in picks).values()) > 70
