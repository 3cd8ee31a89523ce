import pytest

import backend
from backend.core.contract.errors import InputError
from backend.engines.rappo.spec import PAPER
from tests.engines.words import pictured, said


def test_the_sentence_counts_the_drops_of_the_batch_that_is_shown() -> None:
    assert "drops 2 of this batch's 16 pairs" in said(backend.run("rappo.pairs"))
    assert "drops nothing" in said(backend.run("rappo.pairs", q=0))


def test_flipping_is_mentioned_only_with_label_noise() -> None:
    assert "we flipped" in pictured(backend.run("rappo.pairs"))
    assert "we flipped" not in pictured(backend.run("rappo.pairs", noise=0))


def test_a_tiny_negative_margin_has_no_sign() -> None:
    result = backend.run("rappo.pairs")
    result.tables["batch"][0]["reference"] = -0.001
    assert "reference margin 0.0." in pictured(result)


def test_too_many_drops_are_refused_in_the_words_of_the_controls() -> None:
    with pytest.raises(InputError) as error:
        backend.run("rappo.pairs", q=8, batch=4)
    assert all(PAPER.controls[name].label in str(error.value) for name in ("q", "batch"))
