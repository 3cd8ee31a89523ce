import backend
from backend.engines.align_sam.spec import PAPER
from tests.engines.words import pictured, record, said, with_metrics


def test_a_hidden_path_is_mentioned() -> None:
    assert "hides SAM's" in said(backend.run("align-sam.landscape", jitter=0))
    assert "hides" not in said(backend.run("align-sam.landscape"))


def test_with_no_label_noise_the_empty_chart_says_why() -> None:
    result = record("align-sam.train")
    result.settings["noise"] = 0.0
    assert said(result).startswith("With no label noise added,")
    assert f"“{PAPER.controls['noise'].label}” is 0" in pictured(result)


def test_a_sharpness_of_any_size_is_readable() -> None:
    result = with_metrics(record("align-sam.train"), sgd_sharpness=2.05e11, sam_sharpness=None)
    assert "SGD: sharpness 205 billion" in pictured(result)
    assert "SAM: sharpness –" in pictured(result)
