import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import backend
from backend.core import recorded
from backend.core.contract.results import finish
from backend.engines.emg import (
    baselines,
    evaluation,
    fitting,
    simulator,
    sources,
    spec,
    train,
    training,
    weights,
    windows,
)
from backend.engines.emg.features import Pairs, Study

PERSON = simulator.Forearm(3).record(repetitions=3)
FOLD = spec.FOLDS[0]


def trained(recording, parts=training.EMBRIDGE, steps=8):
    study = Study.of(windows.split(recording, FOLD))
    model = training.assemble(finish(training.pretrain(study.pairs, steps, 0, parts)), parts, 0)
    before = copy.deepcopy(model.pose.state_dict())
    assert np.isfinite(list(training.align(model, study.pairs, parts, steps, 0))).sum() == steps
    assert same(model.pose.state_dict(), before) == parts.frozen
    return model.state_dict(), evaluation.zero_shot(study, model)


def same(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[n], other[n]) for n in one)


def scrambled(recording, rows, signals=("emg", "pose")):
    rng = np.random.default_rng(0)
    changes = {name: getattr(recording, name) for name in signals}
    noisy = {n: np.where(rows[:, None], 99 * rng.random(x.shape), x) for n, x in changes.items()}
    return replace(recording, **noisy)


def test_no_sample_is_in_both_a_training_and_a_test_window():
    cut = windows.split(PERSON, FOLD)
    rows = cut.cut(np.arange(len(PERSON.emg)))
    assert not set(rows[cut.test].flat) & set(rows[~cut.test].flat)
    assert not set(cut.gesture[cut.train]) & set(FOLD)


def test_unseen_gestures_and_test_repetitions_change_no_weight():
    hidden = np.isin(PERSON.gesture, FOLD) | (PERSON.repetition == 2)
    model = trained(PERSON)[0]
    assert same(trained(scrambled(PERSON, hidden))[0], model)
    assert not same(trained(scrambled(PERSON, PERSON.gesture == 2))[0], model)


def test_nor_do_they_change_the_weights_trained_across_people(monkeypatch):
    saved = []
    monkeypatch.setattr(train, "ACROSS_PEOPLE", 3)
    monkeypatch.setattr(weights, "save", lambda model, *_: saved.append(model.state_dict()))
    hidden = np.isin(PERSON.gesture, FOLD) | (PERSON.repetition == 2)
    for other in (PERSON, scrambled(PERSON, hidden)):
        train.across([PERSON, other], FOLD)
    assert [same(saved[i], saved[i + 2]) for i in range(2)] == [True, True]
    assert not set(spec.TUNING_PEOPLE) & set(spec.REPORTED_PEOPLE)


def test_noise_for_the_test_poses_changes_no_prediction():
    def answers(recording):
        cut = windows.split(recording, FOLD)
        found = (
            trained(recording)[1],
            baselines.ridge(cut),
            baselines.matched_ridge(Study.of(cut)),
        )
        return [a.predicted.tolist() for scored in found for a in scored.values()]

    assert answers(scrambled(PERSON, PERSON.repetition == 2, ["pose"])) == answers(PERSON)


def test_every_switch_changes_the_weights():
    models = [trained(PERSON, replace(training.EMBRIDGE, **{p: False}))[0] for p in spec.PARTS]
    models.append(trained(PERSON)[0])
    assert not any(same(a, b) for i, a in enumerate(models) for b in models[:i])
    with pytest.raises(backend.InputError, match="Nothing would train"):
        backend.run("emg.zero-shot", infonce=False, cascle=False, qformer=False)


def test_shuffled_pairs_give_chance_where_true_pairs_learn():
    study = Study.of(windows.split(PERSON, FOLD))
    encoders = finish(training.pretrain(study.pairs, 8, 0))

    def seen(order, seed):
        model = training.assemble(encoders, training.CPEP, seed)
        pairs = Pairs(study.pairs.emg, study.pairs.pose[order])
        list(training.align(model, pairs, training.CPEP, 30, seed))
        return evaluation.zero_shot(study, model)["seen"].accuracy

    rows = np.arange(len(study.pairs.emg))
    shuffled = [seen(np.random.default_rng(seed).permutation(rows), seed) for seed in range(5)]
    assert np.mean(shuffled) == pytest.approx(1 / 8, abs=0.08)
    assert seen(rows, 0) > 0.5


def test_units_and_flat_channels_do_no_harm():
    emg, pose = PERSON.emg.copy(), PERSON.pose.copy()
    emg[:, 3], pose[:, 5] = 0.3, 7.1
    flat = replace(PERSON, emg=emg, pose=pose)
    rescaled = replace(flat, emg=emg * 1e-6, pose=pose * 0.01 - 3)
    one, other = (Study.of(windows.split(r, FOLD)) for r in (flat, rescaled))
    torch.testing.assert_close(
        (one.emg, one.gallery), (other.emg, other.gallery), atol=1e-3, rtol=0
    )
    assert baselines.lda(one.cut)["all"].accuracy > 0.4


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "start from weights"),
        ({"unseen": "1,2"}, "this choice of gestures"),
        ({"mprl": False, "emg_mae": False}, "every part switched on"),
    ],
)
def test_shipped_weights_serve_only_the_runs_that_they_were_made_for(settings, words):
    template = spec.PAPER.assets / "template.mat"
    result = backend.run("emg.zero-shot", input=template, steps=10, **settings)
    assert words in " ".join(result.notes)
    assert ("unadapted_unseen" in result.metrics) == (not settings)
    unseen = [row for row in result.tables["confusion"] if row["group"] == "unseen"]
    recalls = [
        sum(r["windows"] for r in unseen if r["gesture"] == r["predicted"] == g)
        / sum(r["windows"] for r in unseen if r["gesture"] == g)
        for g in map(int, result.settings["unseen"].split(","))
    ]
    assert result.metrics["unseen"] == pytest.approx(np.mean(recalls))


def test_a_real_person_is_recognised_and_lda_is_scikit_learns(real_data):
    metrics = backend.run("emg.zero-shot", recording="ninapro", steps=60).metrics
    assert min(metrics[f"{m}seen"] for m in ("", "cpep_", "ridge_", "probe_", "lda_")) > 0.6
    assert metrics["unseen"] > 1.5 * metrics["chance_unseen"]
    cut = windows.split(finish(sources.ninapro(spec.SHOWN_PERSON)), FOLD)
    x = baselines.classic_features(cut)
    plain = LinearDiscriminantAnalysis().fit(x[~cut.test], cut.gesture[~cut.test])
    assert (plain.predict(x[cut.test]) == baselines.lda(cut)["all"].predicted).mean() > 0.98


@pytest.mark.full
def test_the_simulator_is_the_fit_to_the_real_people(real_data):
    people = [finish(sources.ninapro(number)) for number in spec.TUNING_PEOPLE]
    for name, values in vars(fitting.fit(people)).items():
        np.testing.assert_allclose(getattr(simulator.Statistics.load(), name), values, atol=2e-3)


def test_the_recorded_scores_reach_their_targets():
    scores = {row["method"]: row for row in recorded.read(spec.PAPER, "emg.claim").tables["scores"]}
    ours = scores["EMBridge, pre-trained and adapted"]
    assert ours["seen"] >= 0.88
    assert ours["unseen"] >= max(0.55, scores["Ridge regression"]["unseen"])
