"""What PolySHAP's tab says, and where its what-if handles stand."""

import re

import numpy as np
import pytest

import backend
from components.tabs.polyshap import explain, theorem


def handles(result):
    found = re.findall(
        r'name="([^"]*)" aria-label="[^"]*" min="(.*?)" max="(.*?)" step="(.*?)" value="(.*?)"',
        explain.editor(result),
    )
    return {name: (float(low), float(high), step, float(at)) for name, low, high, step, at in found}


def test_large_values_have_no_exponent(tmp_path):
    x = np.random.default_rng(0).uniform(1, 2, (60, 2))
    lines = [f"{4e6 * area:.1f},{age:.3f},{9e5 * area + age:.1f}" for area, age in x]
    (file := tmp_path / "houses.csv").write_text("\n".join(["area,age,price", *lines]))
    result = backend.run("polyshap.explain", input=file, model="linear", rows=2)
    figure = explain.waterfall(result).layout
    shown = [explain.say(result), *figure.yaxis.ticktext, *(a.text for a in figure.annotations)]
    assert not re.search(r"\de[+-]\d", " ".join([*shown, explain.editor(result)]))
    assert re.search(r"area = [\d.]+ million", " ".join(shown))


@pytest.mark.parametrize(
    ("ratio", "words"),
    [(205_265_600_183, "205 billion times less"), (7.93, "7.9 times less"), (1.01, "the same")],
)
def test_the_ratio_of_errors_is_readable(ratio, words):
    result = backend.run("polyshap.explain", rows=1, budget=64)
    errors = {"error": 1e-6, "kernel_explainer_error": 1e-6 * ratio}
    assert words in explain.say(result.model_copy(update={"metrics": result.metrics | errors}))


def test_rounding_error_is_a_power_of_ten():
    assert re.search(r"agree to \d × 10⁻¹", theorem.say(backend.run("polyshap.theorem")))


@pytest.mark.parametrize("settings", [{"row": 1}, {"edits": "age = 120.5; body mass index = 3"}])
def test_each_handle_can_stand_at_its_value(settings):
    result = backend.run("polyshap.explain", rows=2, budget=64, **settings)
    drawn = handles(result)
    for row in result.tables["row"]:
        low, high, step, at = drawn[row["feature"]]
        assert low <= at == float(row["value"]) <= high
        assert step == "any" or (at - low).is_integer()


def test_a_gain_at_order_one_is_not_credited_to_the_polynomial():
    said = [explain.say(backend.run("polyshap.explain", order=order)) for order in (1, 2)]
    assert ["Both are KernelSHAP" in sentence for sentence in said] == [True, False]
