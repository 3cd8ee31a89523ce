import numpy as np
import pytest
from transformers import pipeline

import backend
from backend.core.contract.results import finish
from backend.core.models import hub
from tests.engines.polyshap.toys import by_permutations


@pytest.mark.parametrize(("absent", "gaps"), [("mask", "[MASK] "), ("drop", "")])
def test_words_get_the_shapley_values_of_the_stock_pipeline(absent, gaps):
    words, tokens = ["Not", "bad,", "really"], [1, 2, 1]
    stock = pipeline("text-classification", str(finish(hub.fetch(hub.SENTIMENT))), top_k=None)

    def game(coalitions):
        parts = np.where(coalitions, words, [gaps * count for count in tokens])
        found = stock([" ".join(row) for row in parts], function_to_apply="none")
        return [sum(s["score"] * (1 if s["label"] == "POSITIVE" else -1) for s in f) for f in found]

    result = backend.run("polyshap.text", text=" ".join(words), absent=absent)
    found = [row["value"] for row in result.tables["attributions"]]
    assert found == pytest.approx(by_permutations(game, 3), abs=1e-4)
    top = result.tables["interactions"][0]
    assert (top["first"], top["second"], top["value"] > 0) == ("Not", "bad,", True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (" ", "is empty. Type one"),
        ("a " * 101, "PAPERPLAY_MAX_FEATURES"),
        ("!" * 600, "600 tokens"),
    ],
    ids=["empty", "words", "tokens"],
)
def test_a_text_that_cannot_be_explained_is_refused(text, words):
    with pytest.raises(backend.InputError, match=words):
        backend.run("polyshap.text", text=text)
