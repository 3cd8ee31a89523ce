import zipfile
from pathlib import Path

import backend
from backend.engines.concm.spec import PAPER
from tests.engines.words import pictured, record, said, with_metrics


def test_an_error_that_rounds_to_zero_has_no_sign() -> None:
    result = with_metrics(backend.run("concm.stages"), plain_error=0.25, calibrated_error=-1e-7)
    assert "error from 0.250 to 0.000." in said(result)


def test_a_users_photos_get_no_made_up_name_or_parts(tmp_path: Path) -> None:
    loose = tmp_path / "photos.zip"
    with (
        zipfile.ZipFile(PAPER.assets / "template.zip") as source,
        zipfile.ZipFile(loose, "w") as to,
    ):
        for i in range(1, 5):
            to.writestr(f"{i}.png", source.read(f"roller/{i}.png"))
    result = backend.run("concm.teach", input=loose)
    assert said(result).endswith("rightly assigns the framed test photo to “new class”.")
    assert "No attributes are given" in pictured(result)
    assert "wing" not in pictured(result)


def test_a_wrong_guess_and_several_classes_are_worded_as_such() -> None:
    result = record("concm.teach")
    result.tables["guesses"][0] |= {"guess": "apple", "right": False}
    assert "wrongly assigns the framed test photo to the base class “apple”" in said(result)
    assert "gets 1 of the 2 framed test photos right" in said(
        with_metrics(result, classes=2, right=1)
    )
