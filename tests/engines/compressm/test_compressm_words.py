import backend
from tests.engines.words import pictured, said


def test_the_pictures_use_the_terms_of_control_theory() -> None:
    result = backend.run("compressm.reduce")
    assert "keeps 16 of 64 states" in said(result)
    assert "Hankel singular values" in pictured(result)
    assert "echo" not in said(result) + pictured(result)


def test_one_state_is_singular() -> None:
    result = backend.run("compressm.reduce")
    result.tables["ladder"][0]["states"] = 1
    assert "\n1 state\n" in pictured(result)
