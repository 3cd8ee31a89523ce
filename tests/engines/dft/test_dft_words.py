import pytest

import backend
from backend.core.contract.errors import InputError
from backend.engines.dft.spec import PAPER
from tests.engines.words import pictured, record, said


def test_one_unlikely_token_is_singular() -> None:
    result = backend.run(
        "dft.weights",
        prompt="What is the capital of France?",
        response="The capital of France is Madrid.",
    )
    assert "gives 1 of 7 tokens" in said(result)
    assert "It gets" in said(result)


def test_a_tiny_probability_has_no_exponent() -> None:
    result = backend.run("dft.weights")
    result.tables["tokens"][0]["probability"] = 3.2e-7
    assert pictured(result).count("p = 3.2 × 10⁻⁷") == 4  # two dots and two tooltips


def test_an_answer_that_ends_at_its_first_line_break_says_so() -> None:
    result = record("dft.train")
    result.tables["answers"][0]["answer"] = ""
    assert "No text" in pictured(result)


def test_an_empty_demonstration_is_named_by_its_label() -> None:
    with pytest.raises(InputError, match=PAPER.controls["response"].label):
        backend.run("dft.weights", response=" ")
