import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.core.contract.errors import InputError
from backend.core.contract.settings import Upload
from backend.engines.npsq import layouts, question_sets
from backend.engines.npsq.settings import NpsqBenchmarkSettings

ITEMS = [("Why, then?", ("None", 'a "b"', "4"), 0), ("Who\nelse?", ("x", "y", "z"), 2)]


def read(content, name="q.jsonl", **settings):
    if isinstance(content, list):
        content = "\n".join(row if isinstance(row, str) else json.dumps(row) for row in content)
    upload = Upload(name, content.encode() if isinstance(content, str) else content)
    return layouts.read(upload, NpsqBenchmarkSettings(**settings))[0]


def plain(entries):
    return [e.fault or (e.item.question, e.item.choices, e.item.answer) for e in entries]


def labelled(choices, labels):
    return [{"text": text, "label": label} for text, label in zip(choices, labels, strict=True)]


SHAPES = {
    "from 0": lambda q, c, a: {"question": q, "choices": c, "answer": a},
    "from 1": lambda q, c, a: {"Question": q, "options": c, "Correct answer": str(a + 1)},
    "letters": lambda q, c, a: {"question": q, "choices": c, "answer": f"({'abc'[a]})"},
    "text": lambda q, c, a: {"prompt": q, "choices": c, "answer": c[a].upper()},
    "by letter": lambda q, c, a: {
        "question": q,
        "options": dict(zip("ABC", c, strict=True)),
        "answer": "ABC"[a],
    },
    "arc": lambda q, c, a: {
        "question": {"stem": q, "choices": labelled(c, "123")},
        "answerKey": "123"[a],
    },
    "hub's arc": lambda q, c, a: {
        "question": q,
        "choices": {"text": c, "label": ["A", "B", "C"]},
        "answerKey": "ABC"[a],
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_json_layout(shape):
    assert plain(read([SHAPES[shape](*item) for item in ITEMS])) == ITEMS


@pytest.mark.parametrize(
    "header", [None, ["question", "A", "B", "C", "answer"], ["Q", "opt 1", "opt 2", "opt 3", "key"]]
)
def test_a_spreadsheet_with_a_header_or_like_mmlu_without(header):
    frame = pd.DataFrame([[q, *c, "ABC"[a]] for q, c, a in ITEMS], columns=header)
    frame.to_excel(book := io.BytesIO(), index=False, header=bool(header))
    assert plain(read(frame.to_csv(index=False, header=bool(header)), "q.csv")) == ITEMS
    assert plain(read(book.getvalue(), "q.xlsx")) == ITEMS


@pytest.mark.parametrize(
    "cell", ["a b|c", "a b; c", "a b\nc", '["a b", "c"]', "['a b', 'c']", "['a b' 'c']"]
)
def test_choices_in_one_cell(cell):
    text = pd.DataFrame({"question": ["Q"], "choices": [cell], "answer": ["c"]}).to_csv(index=False)
    assert plain(read(text, "q.csv")) == [("Q", ("a b", "c"), 1)]


def test_a_stray_column_is_no_choice_and_choices_go_by_their_marks():
    assert plain(read("n,question,b,a,answer\n7,Q,y,x,A\n", "q.csv")) == [("Q", ("x", "y"), 0)]


def test_columns_can_be_named():
    text = "Frage,x,y,Lösung\nQ,ja,nein,nein\n"
    with pytest.raises(InputError, match=r"question_column.*'Frage'"):
        read(text, "q.csv")
    named = {"question_column": "frage", "answer_column": "Lösung", "choice_columns": "y, x"}
    assert plain(read(text, "q.csv", **named)) == [("Q", ("nein", "ja"), 0)]


def test_hellaswag_loses_its_tags_as_in_the_harness():
    row = {"activity_label": "Tea", "ctx_a": "[header] Brew [title] Boil", "ctx_b": "the POT"}
    (entry,) = read([row | {"endings": ["[step] sings.", "is [x] cold. "], "label": "1"}])
    assert plain([entry]) == [
        ("Tea: Brew.  Boil The pot".replace("  ", " "), (" sings.", "is cold."), 1)
    ]
    assert entry.item.story


@given(st.lists(st.integers(0, 3), min_size=1, max_size=6), st.integers(0, 1))
def test_counting_is_resolved_rightly_or_called_ambiguous(answers, base):
    rows = [{"question": "Q", "choices": list("wxyz"), "answer": a + base} for a in answers]
    if 3 * base not in answers:
        with pytest.raises(InputError, match=r"ambiguous.*from 0” or “Counted from 1"):
            read(rows)
    found = read(rows, answers="auto" if 3 * base in answers else ("zero", "one")[base])
    assert [entry.item.answer for entry in found] == answers


def test_numbers_as_choices_follow_the_rest_of_the_file():
    def rows(*answers):
        return [{"question": "Q", "choices": [2, 0, 1, 7], "answer": a} for a in answers]

    assert [entry.item.answer for entry in read(rows(7, 2, 0))] == [3, 0, 1]
    assert [entry.item.answer for entry in read(rows(3, 2, 0))] == [3, 2, 0]


def test_bad_rows_are_named_and_the_rest_is_kept():
    good = {"question": "Q", "choices": ["x", "y"], "answer": 0}
    changes = [{"choices": ["x", " "]}, {"answer": 2}, {"answer": None}, {"choices": ["x"]}]
    rows = [
        '{"question": "cut',
        good,
        *(good | c for c in changes),
        [1],
        good | {"question": ""},
        good,
    ]
    entries = read(rows)
    words = [
        "Line 1",
        "",
        "B is empty",
        "not among",
        "no answer",
        "1 choice,",
        "Item 7",
        "empty",
        "",
    ]
    assert [(e.row, e.index) for e in entries] == [(i + 1, i) for i in range(9)]
    for entry, word in zip(entries, words, strict=True):
        assert word in entry.fault
        assert bool(word) == bool(entry.fault)
    assert [bool(entry.fault) for entry in read(["# a comment", good])] == [True, False]
    wide = read("question,A,B,answer\nWhy, then?,x,y,A\nQ,x,y,B\n", "q.csv")
    assert "Row 2 has 5 cells" in wide[0].fault
    assert plain(wide[1:]) == [("Q", ("x", "y"), 1)]


def test_the_built_in_questions_are_many_valid_and_not_among_the_examples():
    items = [entry.item for entry in question_sets.built_in().entries]
    examples = question_sets._few_shot_examples()
    assert len({item.question for item in items + examples}) == len(items) + 10 >= 110
    assert all(item.answer < len(item.choices) and not item.duplicate for item in items)
