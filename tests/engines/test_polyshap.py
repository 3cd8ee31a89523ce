from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st

import backend
from backend.engines.polyshap import data, games, method, shapley_values

SEEDS = st.integers(0, 10**6)


def random_game(d, seed):
    table = np.random.default_rng(seed).normal(size=2**d)
    return lambda coalitions: table[coalitions @ 2 ** np.arange(d)]


def by_permutations(game, d):
    gains = np.zeros(d)
    orders = list(permutations(range(d)))
    for order in orders:
        joined = np.arange(d + 1)[:, None] > np.argsort(order)
        gains[list(order)] += np.diff(game(joined))
    return gains / len(orders)


def test_a_game_worked_by_hand():
    values = np.array([0, 1, 2, 5, 0, 1, 4, 10])
    assert shapley_values(lambda s: values[s @ [1, 2, 4]], 3) == pytest.approx([3, 5, 2])


@given(st.integers(1, 5), st.integers(1, 4), st.booleans(), SEEDS)
def test_a_full_budget_is_exact_at_every_order(d, order, paired, seed):
    game = random_game(d, seed)
    truth = by_permutations(game, d)
    assert shapley_values(game, d, budget=2**d, order=order, paired=paired) == pytest.approx(truth)
    assert method.exact(game(method.every_coalition(d))) == pytest.approx(truth)


@given(st.integers(60, 250), st.booleans(), SEEDS)
def test_values_add_up_within_the_budget(budget, paired, seed):
    game, asked = random_game(8, seed), []
    found = shapley_values(
        lambda s: asked.extend(map(bytes, s)) or game(s), 8, budget=budget, paired=paired, seed=seed
    )
    assert len(set(asked)) == len(asked) <= budget
    assert found.sum() == pytest.approx(np.diff(game(np.array([[False] * 8, [True] * 8])))[0])


@given(SEEDS)
def test_with_pairs_order_two_equals_order_one(seed):
    one, two = (shapley_values(random_game(9, seed), 9, budget=200, order=k) for k in (1, 2))
    assert one == pytest.approx(two, abs=1e-10)


def test_order_three_recovers_a_cubic_and_order_one_does_not():
    groups = [list(g) for k in (1, 2, 3) for g in combinations(range(10), k)]
    terms = list(zip(groups, np.random.default_rng(0).normal(size=len(groups)), strict=True))
    truth = [sum(a / len(g) for g, a in terms if i in g) for i in range(10)]

    def game(s):
        return sum(a * s[:, g].all(1) for g, a in terms)

    assert shapley_values(game, 10, budget=500, order=3) == pytest.approx(truth, abs=1e-9)
    assert shapley_values(game, 10, budget=500, order=1) != pytest.approx(truth, abs=1e-2)


def test_an_undetermined_fit_and_a_bad_game_are_refused():
    with pytest.raises(backend.InputError, match="about 260"):
        shapley_values(random_game(10, 0), 10, budget=200, order=3)
    with pytest.raises(backend.InputError, match="one finite number"):
        shapley_values(lambda s: np.full(len(s), np.nan), 4)


def test_a_forest_agrees_with_shaps_exact_explainer():
    result = backend.run("polyshap.explain", budget=1024, rows=1)
    fitted = games.fit(data.built_in("diabetes"), "forest", 0)
    row = fitted.data.x[fitted.held_out[:1]]
    expected = shap.ExactExplainer(fitted.predict, fitted.background)(row).values[0]
    for column in ("polyshap", "exact", "kernel_explainer"):
        found = [row[column] for row in result.tables["comparison"]]
        assert found == pytest.approx(expected, abs=1e-8)


def test_an_upload_is_explained_and_its_oddities_reported(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"id": range(200), "x": rng.normal(size=200), "kind": rng.choice(["a", "b"], 200)}
    ).assign(Price=lambda f: 10 * f.x + 5 * (f.kind == "a"), same=1, noise=rng.normal(size=200))
    frame.loc[3, "noise"] = frame.loc[4, "Price"] = None
    frame.to_csv(file := tmp_path / "t.csv", index=False)
    result = backend.run("polyshap.explain", input=file, target="price", model="linear")
    sizes = pd.DataFrame(result.tables["attributions"]).groupby("feature").value.std()
    assert list(sizes.sort_values().index) == ["noise", "kind", "x"]
    notes = " ".join(result.notes)
    assert all(
        word in notes for word in ("'id' was left", "'same' was left", "gaps", "a target: 1")
    )
    with pytest.raises(backend.InputError, match="no column 'cost'"):
        backend.run("polyshap.explain", input=file, target="cost")
