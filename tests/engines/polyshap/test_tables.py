import numpy as np
import pandas as pd
import pytest
import shap

import backend
from backend.engines.polyshap import games


def column(result, table, name):
    return [row[name] for row in result.tables[table]]


@pytest.fixture
def explain(tmp_path):
    def run(frame, **settings):
        frame.to_csv(file := tmp_path / "t.csv", index=False)
        return backend.run("polyshap.explain", input=file, **{"rows": 2} | settings)

    return run


@pytest.mark.parametrize("order", [0, 3])
def test_a_forest_agrees_with_shaps_exact_explainer(order):
    result = backend.run("polyshap.explain", budget=1024, rows=1, order=order)
    fitted = games.built_in("diabetes", "forest", 0)
    row = fitted.data.x[fitted.held_out[:1]]
    expected = shap.ExactExplainer(fitted.predict, fitted.background)(row).values[0]
    for name in ("polyshap", "exact", "kernel_explainer"):
        assert column(result, "comparison", name) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("model", ["forest", "boosting", "mlp", "linear"])
@pytest.mark.parametrize("dataset", ["penguins", "wine"])
def test_every_model_learns_and_its_attributions_add_up(dataset, model):
    result = backend.run("polyshap.explain", dataset=dataset, model=model, rows=1, budget=96)
    total = result.metrics["base_value"] + sum(column(result, "attributions", "value"))
    assert total == pytest.approx(result.metrics["prediction"])
    assert result.metrics["model_score"] > 0.7


@pytest.mark.parametrize("model", ["forest", "mlp"])
@pytest.mark.parametrize("dataset", ["penguins", "wine"])
def test_a_rows_game_is_the_same_to_the_bit_in_any_batch(dataset, model):
    fitted = games.built_in(dataset, model, 0)
    rows = fitted.data.x[fitted.held_out[:5]]
    coalitions = np.random.default_rng(0).random((33, rows.shape[1])) < 0.5
    alone = [fitted.values(row, coalitions) for row in rows]
    assert np.array_equal(list(fitted.games(rows, coalitions)), alone)
    assert list(fitted.games(rows[:0], coalitions)) == []


def test_an_upload_is_explained_and_its_oddities_reported(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"id": range(200), "x": rng.normal(size=200), "kind": rng.choice(["a", "b"], 200)}
    ).assign(
        Price=lambda f: 10 * f.x + np.where(f.kind == "a", 5, 0), same=1, noise=rng.normal(size=200)
    )
    frame.loc[3, "noise"] = frame.loc[4, "Price"] = None
    frame.to_csv(file := tmp_path / "t.csv", index=False)
    result = backend.run("polyshap.explain", input=file, target="price", model="linear")
    sizes = pd.DataFrame(result.tables["attributions"]).groupby("feature").value.std()
    assert list(sizes.sort_values().index) == ["noise", "kind", "x"]
    notes = " ".join(result.notes)
    assert all(
        word in notes for word in ("'id' was left", "'same' was left", "has 1 gap;", "a target: 1")
    )
    with pytest.raises(backend.InputError, match="no column 'cost'"):
        backend.run("polyshap.explain", input=file, target="cost")


def test_shuffled_ids_go_and_rare_categories_are_pooled(explain):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "shuffled": rng.permutation(400),
            "CustomerID": rng.choice(10**6, 400, replace=False),
            "paid": rng.choice(10**6, 400, replace=False),
            "name": [f"n{i}" for i in range(400)],
            "town": [f"t{i % 50}" for i in range(400)],
            "target": rng.normal(size=400),
        }
    )
    result = explain(frame)
    assert column(result, "row", "feature") == ["paid", "town"]
    assert len(result.tables["row"][1]["options"]) == 30
    assert "21 rarest texts of column 'town'" in " ".join(result.notes)


def test_numbered_classes_are_pointed_out_and_any_class_can_be_explained(explain):
    x = np.random.default_rng(0).normal(size=(150, 2))
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "label": np.digitize(x[:, 0], [-0.5, 0.5])})
    assert "set Task (task) to Classification" in " ".join(explain(frame).notes)
    each = [explain(frame, task="classification", explained=k) for k in range(3)]
    assert sum(result.metrics["prediction"] for result in each) == pytest.approx(1)
    shares = np.array([column(result, "attributions", "value") for result in each])
    assert shares.sum(0) == pytest.approx(0, abs=1e-9)
    with pytest.raises(backend.InputError, match="one of '0', '1', '2', not '7'"):
        explain(frame, task="classification", explained=7)
    with pytest.raises(backend.InputError, match="no quantity"):
        explain(frame.assign(label=["x", "y"] * 75), task="regression")


def test_gaps_as_r_writes_them_are_no_class_and_no_category(explain):
    frame = pd.DataFrame({"kind": ["a", "None", "NA"] * 20, "label": ["x", "y", "NA", "y"] * 15})
    result = explain(frame)
    assert result.tables["row"][0]["options"] == ["None", "a", "missing"]
    assert "lack of a target: 15" in " ".join(result.notes)


def test_the_widest_table_runs_and_a_wider_one_is_refused(explain):
    x = np.random.default_rng(0).normal(size=(60, 102)).round(3)
    frame = pd.DataFrame(x).add_prefix("x")
    assert explain(frame.iloc[:, 1:], model="linear").metrics["features"] == 100
    with pytest.raises(backend.InputError, match="PAPERPLAY_MAX_FEATURES"):
        explain(frame)


@pytest.mark.parametrize("edits", ["Body mass index = 40", {"body mass index": 40}], ids=str)
def test_an_edit_moves_a_linear_models_share_by_its_slope(edits):
    plain, edited = (
        backend.run("polyshap.explain", model="linear", rows=3, row=1, edits=e) for e in ("", edits)
    )
    moved = np.subtract(*(column(r, "attributions", "value") for r in (edited, plain)))
    gain = edited.metrics["prediction"] - plain.metrics["prediction"]
    assert abs(gain) > 10
    assert moved == pytest.approx(np.where(np.arange(30) == 12, gain, 0), abs=1e-8)
    assert column(edited, "comparison", "unedited") == column(plain, "comparison", "polyshap")


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ("wings = 2", "no column 'wings'"),
        ("island = Mars", "It has 'Biscoe'"),
        ("year = soon", "holds numbers"),
        ("year = 1e300", "holds numbers"),
        ("year =", "no gap there"),
        ("year", "must look like"),
        ('{"year": ', "must look like"),
    ],
)
def test_a_bad_edit_is_named(edits, words):
    with pytest.raises(backend.InputError, match=words):
        backend.run("polyshap.explain", dataset="penguins", edits=edits)


def test_a_category_can_be_edited_to_another_or_to_a_gap():
    result = backend.run(
        "polyshap.explain", dataset="penguins", rows=1, edits="sex = missing; species = ADELIE"
    )
    values = {row["feature"]: row["value"] for row in result.tables["row"]}
    assert (values["sex"], values["species"]) == ("missing", "Adelie")


def test_the_claims_curve_shows_the_theorem_and_where_order_three_starts():
    curve = pd.DataFrame(backend.run("polyshap.claim", items=2).tables["curve"])
    errors = curve.pivot(index="budget", columns="method", values="value")
    assert errors["Order 2, paired"].tolist() == pytest.approx(errors["Order 1, paired"].tolist())
    assert errors["Order 3, paired"].first_valid_index() > 260
    assert errors.shape[1] == 10
