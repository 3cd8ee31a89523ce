import backend
from backend.engines.perfit.spec import PAPER
from tests.engines.words import pictured, record


def test_a_personal_shift_that_is_not_enlarged_is_not_said_to_be() -> None:
    result = backend.run("perfit.shifts", centred=True)
    assert "enlarged" in pictured(result)
    for i, row in enumerate(result.tables["numbers"]):
        row["shift"] = [(-1.0) ** i] * len(row["shift"])
    assert "enlarged" not in pictured(result)


def test_the_missing_shifts_name_the_control_that_brings_them() -> None:
    result = record("perfit.train")
    result.settings["rivals"] = False
    assert PAPER.controls["rivals"].label in pictured(result)
