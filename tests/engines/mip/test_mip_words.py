import pytest

import backend
from tests.engines.words import pictured, record, said, with_metrics


def test_the_sentence_tells_the_frame_from_the_end() -> None:
    sentence = said(backend.run("mip.rollout"))
    assert sentence.startswith("The picture shows one moment; press Play for the rest. By the end,")


@pytest.mark.parametrize(("score", "words"), [(0.5, "48%"), (0.999, "94%")])
def test_a_miss_is_given_as_the_coverage_that_the_picture_shows(score: float, words: str) -> None:
    result = backend.run("mip.rollout")
    result.tables["scores"][0]["score"] = score
    assert f"Regression covers {words} at best" in said(result)


def test_large_errors_and_actions_have_no_exponent() -> None:
    result = with_metrics(record("mip.train"), mip_error=94_123.4)
    result.tables["answers"][0] |= {"prompt": "x = 1.235e+04", "answer": "9.41e+04, -0.5, 2e-05"}
    assert "validation error is 94,123," in said(result)
    assert "x = 12,350" in pictured(result)
    assert "94,100, -0.5, 2 × 10⁻⁵" in pictured(result)
