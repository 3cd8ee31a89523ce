"""`paperplay check`, on hand-ins that are honest, edited, copied and broken."""

import csv
import json

import pytest

import backend
from backend.core.runtime import lessons, marking
from components.cli import main

LESSON = """
lesson_format = 1
title = "Shares"

[[steps]]
view = "polyshap.game"
change = { payoff_abc = 120 }
question = "Does A gain?"
options = ["Yes", "No"]
answer = "Yes"

[[steps]]
view = "rappo.pairs"
personal = { seed = [] }
question = "RAPPO's accuracy?"
number = true
metric = "rappo"
percent = true
tolerance = 0.1

[[steps]]
view = "polyshap.game"
question = "Why?"
"""


@pytest.fixture
def room(tmp_path):
    (tmp_path / "lesson.toml").write_text(LESSON, "utf-8")
    (tmp_path / "in").mkdir()
    return tmp_path


def work(room, name, choice="Yes", written="Because."):
    lesson = lessons.read(room / "lesson.toml")
    runs = [backend.run(s.view, **s.states[1], **s.picked_by(name)) for s in lesson.steps]
    number = f"{100 * runs[1].metrics['rappo']:.1f} %".replace(".", ",")
    steps = [
        {"answer": answer, "result": {"settings": run.settings, "metrics": dict(run.metrics)}}
        for answer, run in zip((choice, number, written), runs, strict=True)
    ]
    head = {"hand_in_format": 1, "lesson": lesson.title, "digest": lesson.digest}
    return head | {"name": name, "steps": steps}


def marks(room, **files):
    for name, content in files.items():
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (room / "in" / f"{name}.json").write_bytes(data)
    out = room / "marks.csv"
    main(["check", str(room / "in"), "--lesson", str(room / "lesson.toml"), "--out", str(out)])
    with out.open(encoding="utf-8-sig", newline="") as opened:
        return {row["file"].removesuffix(".json"): row for row in csv.DictReader(opened)}


def test_choices_and_each_students_own_number_are_marked_and_text_stays_text(room):
    rows = marks(room, one=work(room, "Zoë"), two=work(room, "=Two", "No", '=cmd|"x"\nmore'))
    assert [(row["marks"], row["out of"], row["flags"]) for row in rows.values()] == [
        ("1", "2", ""),
        ("2", "2", ""),
    ]
    assert rows["one"]["name"] == "Zoë"
    assert (rows["two"]["name"], rows["two"]["step 3 answer"]) == ("'=Two", '\'=cmd|"x"\nmore')


def test_edited_and_copied_results_are_flagged_and_rounding_is_not(room):
    rounded, edited, moved, skipped = (work(room, f"Student {i}") for i in range(4))
    rounded["steps"][0]["result"]["metrics"]["a"] *= 1 + 1e-5
    edited["steps"][0]["result"]["metrics"]["a"] += 1
    moved["steps"][0]["result"]["settings"]["payoff_abc"] = 102
    skipped["steps"][2]["result"] = None
    copied = rounded | {"name": "Another"}
    rows = marks(room, rounded=rounded, edited=edited, moved=moved, skipped=skipped, copied=copied)
    assert {file: row["flags"] for file, row in rows.items()} == {
        "rounded": "",
        "edited": "Step 1: the result does not follow from its settings.",
        "moved": "Step 1: not the lesson's payoff_abc.",
        "skipped": "Step 3: no result was seen.",
        "copied": "Step 2: not this name's seed.",
    }


def test_a_bad_file_costs_only_its_own_row(room):
    good = work(room, "One")
    rows = marks(
        room,
        good=b"\xef\xbb\xbf" + json.dumps(good).encode(),
        cut=json.dumps(good).encode()[:200],
        photo=b"\xff\xd8\xff\xe0\x00\x10JFIF\x00",
        deep=b"[" * 100_000,
        newer=good | {"hand_in_format": 2},
        other=good | {"lesson": "Else", "digest": "0"},
    )
    assert rows.pop("good")["marks"] == "2"
    assert all(row["flags"] and not row["marks"] for row in rows.values())
    assert "format 2" in rows["newer"]["flags"]
    assert "another lesson" in rows["other"]["flags"]


def test_one_name_in_two_files_is_flagged(room):
    rows = marks(room, one=work(room, "One"), again=work(room, "ONE"))
    assert {row["flags"] for row in rows.values()} == {"Another file has this name too."}


@pytest.mark.parametrize(
    ("typed", "key", "in_percent", "is_right"),
    [
        ("97.2%", 0.972, False, True),
        ("97,2 %", 97.2, False, True),
        ("97.2", 0.972, False, False),
        ("97.2%", 0.972, True, False),
        ("1,200", 1200, False, True),
        ("1,200", 1.2, False, True),
        ("−1,234,567.5", -1234567.5, False, True),
        ("0,972", 972, False, False),
        ("1,20", 120, False, False),
        ("many", 0, False, False),
    ],
)
def test_a_number_counts_as_the_page_writes_it(typed, key, in_percent, is_right):
    assert (pytest.approx(key) in marking.readings(typed, in_percent)) == is_right


@pytest.mark.parametrize("target", ["lesson.toml", "in/one.json"])
def test_the_marks_overwrite_neither_the_lesson_nor_a_hand_in(room, capsys, target):
    marks(room, one=work(room, "One"), two=work(room, "Two"))
    before, lesson = (room / target).read_bytes(), str(room / "lesson.toml")
    assert main(["check", str(room / "in"), "--lesson", lesson, "--out", str(room / target)]) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert (room / target).read_bytes() == before
