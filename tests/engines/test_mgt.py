import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import backend
from backend.core import stats
from backend.engines.mgt import corpus, method, train
from backend.engines.mgt.spec import PAPER, Detect


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


BELIEFS = st.lists(st.floats(0.05, 0.9), min_size=3, max_size=12).map(tensor)
WEIGHTS = st.lists(st.floats(0, 0.3), min_size=4, max_size=4).map(tensor)


@pytest.mark.parametrize(
    ("rounds", "q", "score"),
    [
        (1, [0.9083, 0.1797, 0.8129, 0.7505, 0.9591], 0.7826),
        (10, [0.9613, 0.0525, 0.9579, 0.9899, 0.9971], 0.8839),
    ],
)
def test_known_vector(rounds, q, score):
    beta = method.position_weights(torch.ones(5), start=2)
    p, w = tensor([0.9, 0.2, 0.8, 0.7, 0.95]), tensor([0.1, 0.2, 0.05, 0.15])
    found = method.mean_field(p, beta, w, rounds)
    assert found.tolist() == pytest.approx(q, abs=1e-4)
    assert float(method.pool(found, beta)) == pytest.approx(score, abs=1e-4)


@given(BELIEFS, WEIGHTS)
def test_padding_changes_nothing_and_no_coupling_leaves_beliefs_alone(p, w):
    beta = method.position_weights(torch.ones(len(p)), start=2)
    padded = method.position_weights(torch.arange(len(p) + 3) < len(p), start=2)
    found = method.mean_field(torch.cat([p, torch.ones(3)]), padded, w)
    torch.testing.assert_close(found[: len(p)], method.mean_field(p, beta, w))
    torch.testing.assert_close(method.mean_field(p, beta, 0 * w), p)


@given(BELIEFS, WEIGHTS, st.integers(1, 4))
def test_raising_a_token_lowers_none_and_reaches_one_place_a_round(p, w, rounds):
    beta, raised = torch.ones_like(p), p.clone()
    raised[0] += 0.05
    change = method.mean_field(raised, beta, w, rounds) - method.mean_field(p, beta, w, rounds)
    assert (change >= -1e-12).all()
    assert not change[rounds + 1 :].any()


@pytest.mark.parametrize("direction", [1, -1])
def test_fitting_finds_which_way_machines_lie(direction):
    rng, machine = np.random.default_rng(0), [False, True] * 20
    fitting, checking, fresh = (
        [tensor(rng.normal(-4 + direction * m, 1, 80)) for m in machine] for _ in range(3)
    )
    calibration = train.fit((fitting, machine), (checking, machine))
    for score in (calibration.score, calibration.raw_score):
        assert stats.auroc(list(map(score, fresh)), machine) > 0.95


def test_a_table_of_texts_is_scored_and_short_ones_reported(tmp_path):
    plain, odd = Detect().text, PAPER.presets[0].values["text"]
    texts = [plain, "Too short.", odd, plain.replace(" ", "\n")]
    pd.DataFrame({"name": list("abcd"), "Essay": texts}).to_csv(tmp_path / "t.csv", index=False)
    result = backend.run("mgt.detect", input=tmp_path / "t.csv")
    scores = [row["score"] for row in result.tables["texts"]]
    assert scores[0] == scores[3] == backend.run("mgt.detect").metrics["score"] > scores[2]
    assert scores[1] is None
    assert "item 1" in result.notes[-1]
    assert "".join(row["token"] for row in result.tables["tokens"]) == plain


def test_a_short_text_is_refused_and_a_cut_reported():
    with pytest.raises(backend.InputError, match="Too short to judge: 2 tokens"):
        backend.run("mgt.detect", text="Hello there")
    result = backend.run("mgt.detect", max_tokens=50)
    assert result.metrics["tokens"] == 50
    assert "cut to 50" in result.notes[0]


def test_reported_texts_were_never_fitted_on(real_data, gpt2):
    splits = [{tuple(t.ids) for t in corpus.detectrl(gpt2, name)} for name in corpus.SPLITS]
    assert all(splits)
    assert not splits[2] & (splits[0] | splits[1])
