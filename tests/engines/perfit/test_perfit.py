import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

import backend
from backend.core import recorded
from backend.core.contract.settings import Upload
from backend.engines.perfit import data, geometry, method, readers, spec
from backend.engines.perfit.method import LowRankEdit
from backend.engines.perfit.split_model import SplitDecoder

PROMPTS = [(1, 2, 3), (4, 9), (5, 6, 7, 8)]
LABELS = SimpleNamespace(logits=lambda states: states[:, :3])


def trained(rank, width, seed):
    edit, generator = LowRankEdit(rank, width, seed), torch.Generator().manual_seed(seed + 1)
    for weight in edit.parameters():
        weight.data += torch.randn(weight.shape, generator=generator) / 4
    return edit


def test_it_is_pyrefts_edit():
    """The numbers are what `LoreftIntervention` of pyreft 0.1.0 gives with these weights."""
    edit, rows = LowRankEdit(2, 4, 0), torch.tensor([[0.5, 0.5, 0.5, 0.5], [0.6, -0.8, 0.8, -0.6]])
    mixing, bias = torch.arange(8.0).view(2, 4).sin(), torch.tensor([0.3, -0.2])
    edit.load_state_dict({"raw": rows, "W": mixing, "b": bias})
    wanted = [-0.0157777, -0.4525347, 1.6180449, 1.6812879]
    assert edit(torch.tensor([1.0, -2, 3, 0.5])).tolist() == pytest.approx(wanted, abs=1e-6)


@given(st.integers(0, 99), st.integers(1, 4))
def test_an_edit_overwrites_its_directions_and_no_others(seed, rank):
    first, second = (trained(rank, 12, seed + i).double() for i in (0, 500))
    h = torch.randn(20, 12, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    rows, moved = first.directions(), first(h) - h
    torch.testing.assert_close(rows @ rows.T, torch.eye(rank, dtype=torch.float64))
    torch.testing.assert_close(first(h) @ rows.T, h @ first.W.T + first.b)
    torch.testing.assert_close(moved @ rows.T @ rows, moved)
    both = method.apply_edits(h, [first, second]) - h
    assert torch.linalg.matrix_rank(both, atol=1e-9) <= 2 * rank


def test_a_new_edit_is_the_identity_and_its_bias_steers():
    edit, h = LowRankEdit(8, 4096, 0), torch.randn(3, 4096)
    assert sum(weight.numel() for weight in edit.parameters()) == 65_544
    assert torch.equal(edit(h), h)
    edit.b.data.normal_()
    torch.testing.assert_close(edit(h), h + edit.b @ edit.directions())


@pytest.mark.parametrize("layer", [1, 2])
def test_the_cached_single_token_is_a_hook_on_the_whole_model(tiny_gpt2, layer):
    edit = trained(2, 16, 0)
    found = SplitDecoder(tiny_gpt2, layer).final_states(PROMPTS, [edit])
    tiny_gpt2.transformer.h[layer - 1].register_forward_hook(
        lambda _, __, h: torch.cat([h[:, :-1], edit(h[:, -1:])], 1)
    )
    wanted = [tiny_gpt2.transformer(torch.tensor([p])).last_hidden_state[0, -1] for p in PROMPTS]
    torch.testing.assert_close(found, torch.stack(wanted), atol=1e-4, rtol=1e-4)


def test_users_who_train_together_learn_nothing_of_each_other(tiny_gpt2):
    model, collective = SplitDecoder(tiny_gpt2, 1), trained(2, 16, 5)
    frozen = torch.nn.ModuleList([tiny_gpt2, collective])
    before, found = copy.deepcopy(frozen.state_dict()), []
    for other_label in (1, 2):
        labels = (0, other_label)
        edits = [model.new_edit(2, 0) for _ in labels]
        histories = [[data.HistoryItem("", p, label) for p in PROMPTS * 3] for label in labels]
        training = method.EditTraining(model, LABELS.logits, 0.05, steps=20, seed=0)
        list(method.personal_stage(training, collective, edits, histories))
        found.append(edits[0].state_dict())
        for edit, label in zip(edits, labels, strict=True):
            assert (
                LABELS.logits(model.final_states(PROMPTS, [collective, edit])).argmax(1).tolist()
                == [label] * 3
            )
    torch.testing.assert_close(*found, atol=0, rtol=0)
    torch.testing.assert_close(frozen.state_dict(), before, atol=0, rtol=0)


@given(st.integers(0, 99), st.integers(3, 9))
def test_the_spectrum_is_pcas_and_the_plane_holds_the_arrow(seed, users):
    shifts = np.random.default_rng(seed).normal(1, size=(users, 12))
    wanted = PCA().fit(shifts).explained_variance_ratio_.cumsum()
    assert geometry.explained(shifts, centred=True) == pytest.approx(wanted)
    plane = geometry.plane(shifts)
    assert plane @ plane.T == pytest.approx(np.eye(2))
    assert plane @ shifts.mean(0) == pytest.approx([np.linalg.norm(shifts.mean(0)), 0])


def test_tests_are_in_no_history_and_tuning_has_other_writers(distilgpt2, real_data):
    seen = {text for user in range(24) for text, _ in readers.history(user, 0, 999)}
    assert not seen & {text for text, _ in readers.tests(0, 0)}
    reported, tuned = (data.news(distilgpt2, 99, 2, 1, tuning).users for tuning in (False, True))
    assert len({user.name for user in reported + tuned}) == len(reported + tuned) == 53


def test_a_reader_is_served_best_by_their_own_edit():
    found = backend.run("perfit.swap").metrics
    assert found["own"] > max(found["collective"], found["borrowed"])


@pytest.mark.parametrize(
    ("row", "said"),
    [("u{0},text {0},{1}", "2 users with 10 different inputs"), ("u{1},a,{0}", "Free text")],
)
def test_a_bad_table_is_explained(distilgpt2, row, said):
    rows = "\n".join(["user,input,output", *(row.format(i, i % 2) for i in range(50))])
    with pytest.raises(backend.InputError, match=said):
        data.uploaded(distilgpt2, Upload("t.csv", rows.encode()), spec.PerfitTrainSettings())


def test_a_user_and_a_label_are_one_in_any_form_of_unicode(distilgpt2):
    users, labels = ("Zoé", "Zoe\u0301", "Al", "Al"), ("café", "cafe\u0301", "tea")
    rows = ["user,input,output", *(f"{users[i % 4]},text {i},{labels[i % 3]}" for i in range(60))]
    task = data.uploaded(
        distilgpt2, Upload("t.csv", "\n".join(rows).encode()), spec.PerfitTrainSettings()
    )
    assert sorted(user.name for user in task.users) == ["Al", "Zoé"]
    assert sorted(task.labels.names) == ["café", "tea"]


def test_the_recorded_floor():
    found = recorded.read(spec.PAPER, "perfit.claim").metrics
    assert found["lora"] > found["untrained"]
