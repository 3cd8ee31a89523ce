"""What NPSQ's tab and errors say."""

import pytest

import backend
from backend.engines.npsq.spec import PAPER
from components.tabs.npsq import benchmark, question, tokens


def test_the_sentence_names_both_picks():
    said = question.say(backend.run("npsq.question"))
    assert "“molecules of oxygen gas”, but <b>log-likelihood picks “smoke”</b>" in said


def test_an_echo_is_called_one():
    result = backend.run("npsq.question", **PAPER.presets[-1].values)
    assert "“the ship of the desert”, an echo of the question" in question.say(result)


def test_one_question_is_singular():
    result = backend.run("npsq.benchmark", limit=1, plants="none")
    assert benchmark.say(result).startswith("On 1 question in cloze format")


def test_ambiguous_answers_name_the_options_by_their_labels(tmp_path):
    (file := tmp_path / "exam.csv").write_text("question,A,B,C,answer\nWhich?,red,green,blue,1\n")
    words = r"Answer format \(answers\) to “Counted from 0” or “Counted from 1”"
    with pytest.raises(backend.InputError, match=words):
        backend.run("npsq.benchmark", input=file)


def test_the_tokens_sums_are_surprises_as_in_the_main_picture():
    result = backend.run("npsq.question")
    drawn, (helped, hindered) = tokens.draw(result), result.tables["options"][:2]
    for option, verb in ((helped, "removes"), (hindered, "adds")):
        change = abs(option["lq"] - option["l0"])
        assert f"alone: {-option['l0']:.1f}. The question {verb} {change:.1f}," in drawn
