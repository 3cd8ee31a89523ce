"""What text detection's tab and errors say."""

import pytest

import backend
from backend.core import recorded
from backend.engines.mgt.spec import PAPER
from components.tabs.mgt import detect, evaluate


def test_one_token_is_singular():
    assert "too short: 1 token, and" in detect.say(backend.run("mgt.detect", text="Hello"))


def test_one_text_of_a_kind_is_singular():
    result = recorded.read(PAPER, "mgt.evaluate")
    said = evaluate.say(result.model_copy(update={"metrics": result.metrics | {"humans": 1}}))
    assert "of 1 human text and" in said


def test_a_machines_text_that_is_missed_is_said_to_be_one():
    said = detect.say(backend.run("mgt.detect", **PAPER.presets[0].values))
    assert "lower than nearly all known human texts" in said
    assert "A model wrote this one." in said


def test_an_unknown_author_is_answered_with_the_labels():
    with pytest.raises(backend.InputError, match=r"A person, in Python's manual \(manual\)"):
        backend.run("mgt.write", author="nobody")


def test_the_verdict_on_one_of_several_texts_says_which_and_how_many_are_flagged(tmp_path):
    (file := tmp_path / "essays.csv").write_text(
        f'name,text\nFirst,Too short.\nSecond,"{PAPER.defaults["text"]}"\n', "utf-8"
    )
    said = detect.say(backend.run("mgt.detect", input=file))
    assert said.startswith("<b>1 of 2 texts is flagged.</b> The pictures show “Row 2: First”:")


def test_the_sentence_counts_the_altered_texts_that_it_leaves_out():
    result = recorded.first("mgt.evaluate")
    alterations = [row for row in result.tables["slices"] if row["kind"] == "variant"][1:]
    count = sum(row["machines"] for row in alterations)
    assert f"That leaves out {count} altered machine text" in evaluate.say(result)
