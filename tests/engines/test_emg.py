import copy
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from torch.nn.functional import normalize

import backend
from backend.core.jobs import read_upload
from backend.core.results import finish
from backend.engines.emg import evaluation, method, simulator, training, windows
from backend.engines.emg.recording import read_mat
from backend.engines.emg.spec import FOLDS

PERSON = simulator.simulate(3, repetitions=3)


def units(count, seed):
    return normalize(torch.randn(count, 8, generator=torch.Generator().manual_seed(seed)), dim=-1)


@given(st.integers(2, 12), st.integers(0, 1000))
def test_losses_have_their_closed_form_value_and_gradient(batch, seed):
    affinities = method.affinities(units(batch, seed), units(9, seed + 1))
    y, eye = method.soft_targets(affinities), torch.eye(batch)
    assert ((affinities != 0).sum(1) == method.KEPT_COMMUNITIES).all()
    assert not y.diagonal().any()
    for loss in (method.info_nce(0 * eye), method.cascle(0 * eye, y)):
        assert float(loss) == pytest.approx(math.log(batch), abs=1e-5)
    logits = method.similarities(units(batch, seed + 2), units(batch, seed)).requires_grad_()
    (method.info_nce(logits) + method.cascle(logits, y)).backward()
    torch.testing.assert_close(logits.grad, (2 * logits.detach().softmax(1) - eye - y) / batch)


def test_retrieval_and_accuracy_match_scikit_learn():
    gallery, asked, labels = units(60, 0), units(30, 1), torch.arange(60) % 3
    votes = method.votes(asked, gallery, labels)
    shares = KNeighborsClassifier(10, metric="cosine").fit(gallery, labels).predict_proba(asked)
    np.testing.assert_allclose(votes.floor(), 10 * shares)
    true, said = np.arange(30) % 7 % 3, votes.argmax(1).numpy()
    assert evaluation.Answers(true, said).accuracy == pytest.approx(
        balanced_accuracy_score(true, said)
    )


def test_no_sample_is_in_both_a_training_and_a_test_window():
    cut = windows.split(PERSON, FOLDS[0])
    rows = cut.cut(np.arange(len(PERSON.emg)))
    assert not set(rows[cut.test].flat) & set(rows[~cut.test].flat)
    assert not set(cut.gesture[cut.train]) & set(FOLDS[0])


def trained(recording):
    torch.manual_seed(0)
    cut = windows.split(recording, FOLDS[0])
    emg, pose = cut.emg_patches(), cut.pose_patches()
    start = finish(training.pretrain(emg[cut.train], pose[cut.train], 8))
    frozen = copy.deepcopy(start.space.state_dict())
    model, losses = training.embridge(start, 8)
    assert len(list(losses)) == 8
    torch.testing.assert_close(start.space.state_dict(), frozen, rtol=0, atol=0)
    answers = evaluation.zero_shot(cut, model.embed(emg[cut.test]), start.space(pose[~cut.test]))
    return model.state_dict(), answers["unseen"].predicted


def test_neither_unseen_gestures_nor_test_poses_leak():
    weights, predicted = trained(PERSON)
    unseen, test = np.isin(PERSON.gesture, FOLDS[0])[:, None], (PERSON.repetition == 2)[:, None]
    altered = replace(PERSON, emg=PERSON.emg + 5 * unseen, pose=PERSON.pose + 50 * unseen)
    torch.testing.assert_close(trained(altered)[0], weights, rtol=0, atol=0)
    blind = replace(PERSON, pose=np.where(test, 0, PERSON.pose))
    assert (trained(blind)[1] == predicted).all()


@pytest.mark.parametrize("gesture", [fold[0] for fold in FOLDS])
def test_each_shipped_model_beats_chance_and_suffers_from_noise(gesture):
    clean, noisy = (backend.run("emg.explore", gesture=gesture, noise=n).metrics for n in (0, 3))
    assert clean["accuracy"] > 2 * clean["chance"]
    assert noisy["accuracy"] < clean["accuracy"]


def test_a_real_recording_is_recognised_above_chance(real_data):
    file = real_data / "emg" / "ninapro_db1" / "S1_A1_E1.mat"
    metrics = backend.run("emg.zero-shot", input=file, steps=100).metrics
    assert metrics["seen"] > 3 * metrics["chance_seen"]
    assert metrics["unseen"] > 1.5 * metrics["chance_unseen"]


def saved(path, **changes):
    variables = {
        "emg": PERSON.emg,
        "glove": PERSON.pose,
        "restimulus": PERSON.gesture,
        "rerepetition": PERSON.repetition,
    } | changes
    savemat(path / "a.mat", {k: v for k, v in variables.items() if v is not None})
    return path / "a.mat"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"glove": None}, "lacks glove"),
        ({"emg": PERSON.emg[:500]}, "one row per sample"),
        ({"emg": PERSON.emg * np.nan}, "NaN"),
        ({"emg": PERSON.emg * 0}, "flat"),
        ({"emg": PERSON.emg - 1}, "Sampling rate"),
        ({"emg": "words"}, "matrix of numbers"),
        ({"rerepetition": PERSON.repetition * 0}, "too few repetitions"),
        ({"restimulus": PERSON.gesture % 5}, "cannot be held out"),
    ],
)
def test_a_bad_recording_is_named(tmp_path, changes, words):
    with pytest.raises(backend.InputError, match=words):
        backend.run("emg.zero-shot", input=saved(tmp_path, **changes))


def test_raw_emg_becomes_its_envelope(tmp_path):
    doubled = {
        "glove": PERSON.pose,
        "restimulus": PERSON.gesture,
        "rerepetition": PERSON.repetition,
    }
    raw = np.stack([PERSON.emg, -PERSON.emg], 1).reshape(-1, 10)
    file = saved(tmp_path, emg=raw, **{k: v.repeat(2, 0) for k, v in doubled.items()})
    np.testing.assert_allclose(read_mat(read_upload(file), 200).emg, PERSON.emg)
