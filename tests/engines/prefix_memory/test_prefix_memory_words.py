import backend
from tests.engines.words import said


def test_the_opening_sentence_says_that_the_memory_is_wrong() -> None:
    sentence = said(backend.run("prefix-memory.attention"))
    assert (
        "the memory is wrong: it predicts “shopping”, and the prefix rightly “weather”" in sentence
    )


def test_with_no_filler_both_are_right() -> None:
    sentence = said(backend.run("prefix-memory.attention", filler=0))
    assert "Both predict the intent “weather”" in sentence


def test_a_typed_request_has_no_known_right_answer() -> None:
    result = backend.run("prefix-memory.attention")
    result.settings["text"] = "Buy me a coat."
    assert "They disagree" in said(result)
