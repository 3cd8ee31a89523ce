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
