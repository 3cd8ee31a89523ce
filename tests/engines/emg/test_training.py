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
    method,
    protocol,
    simulator,
    simulator_fit,
    sources,
    spec,
    train,
    weights,
)
from backend.engines.emg.features import EmgPosePairs, WindowFeatures

PERSON = simulator.SimulatedForearm(3).record(repetitions=3)
FOLD = spec.FOLDS[0]


def trained(recording, parts=method.EMBRIDGE, steps=8):
    features = WindowFeatures.of(protocol.split_recording(recording, FOLD))
    model = method.build_model(
        finish(method.pretrain_encoders(features.pairs, method.brief_pretraining(steps), 0, parts)),
        parts,
        0,
    )
    before = copy.deepcopy(model.pose.state_dict())
    assert np.isfinite(list(method.align(model, features.pairs, parts, steps, 0))).sum() == steps
    assert same_weights(model.pose.state_dict(), before) == parts.frozen
    return model.state_dict(), evaluation.zero_shot(features, model)


def same_weights(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[n], other[n]) for n in one)


def scrambled(recording, rows, signals=("emg", "pose")):
    rng = np.random.default_rng(0)
    changes = {name: getattr(recording, name) for name in signals}
    noisy = {n: np.where(rows[:, None], 99 * rng.random(x.shape), x) for n, x in changes.items()}
    return replace(recording, **noisy)


def test_no_sample_is_in_both_a_training_and_a_test_window():
    split = protocol.split_recording(PERSON, FOLD)
    rows = split.windows(np.arange(len(PERSON.emg)))
    assert not set(rows[split.test].flat) & set(rows[~split.test].flat)
    assert not set(split.gesture[split.train]) & set(FOLD)


def test_unseen_gestures_and_test_repetitions_change_no_weight():
    hidden = np.isin(PERSON.gesture, FOLD) | (PERSON.repetition == 2)
    model = trained(PERSON)[0]
    assert same_weights(trained(scrambled(PERSON, hidden))[0], model)
    assert not same_weights(trained(scrambled(PERSON, PERSON.gesture == 2))[0], model)


def test_unseen_gestures_and_test_repetitions_change_no_weight_trained_across_people(monkeypatch):
    saved = []
    monkeypatch.setattr(train, "STEPS_ACROSS_PEOPLE", 3)
    monkeypatch.setattr(weights, "save", lambda model, *_: saved.append(model.state_dict()))
    hidden = np.isin(PERSON.gesture, FOLD) | (PERSON.repetition == 2)
    for other in (PERSON, scrambled(PERSON, hidden)):
        train.train_across_people([PERSON, other], FOLD)
    assert [same_weights(saved[i], saved[i + 2]) for i in range(2)] == [True, True]
    assert not set(spec.TUNING_PEOPLE) & set(spec.REPORTED_PEOPLE)


def test_noise_for_the_test_poses_changes_no_prediction():
    def answers(recording):
        split = protocol.split_recording(recording, FOLD)
        methods = (
            trained(recording)[1],
            baselines.ridge(split),
            baselines.matched_ridge(WindowFeatures.of(split)),
        )
        return [a.predicted.tolist() for predictions in methods for a in predictions.values()]

    assert answers(scrambled(PERSON, PERSON.repetition == 2, ["pose"])) == answers(PERSON)


def test_every_switch_changes_the_weights():
    models = [trained(PERSON, replace(method.EMBRIDGE, **{p: False}))[0] for p in spec.PARTS]
    models.append(trained(PERSON)[0])
    assert not any(same_weights(a, b) for i, a in enumerate(models) for b in models[:i])
    with pytest.raises(backend.InputError, match="Nothing would train"):
        backend.run("emg.zero-shot", infonce=False, cascle=False, qformer=False)


def test_shuffled_pairs_give_chance_where_true_pairs_learn():
    features = WindowFeatures.of(protocol.split_recording(PERSON, FOLD))
    encoders = finish(method.pretrain_encoders(features.pairs, 1, 0))

    def seen(order, seed):
        model = method.build_model(encoders, baselines.CPEP, seed)
        pairs = EmgPosePairs(features.pairs.emg, features.pairs.pose[order])
        list(method.align(model, pairs, baselines.CPEP, 30, seed))
        return evaluation.zero_shot(features, model)["seen"].accuracy

    rows = np.arange(len(features.pairs.emg))
    shuffled = [seen(np.random.default_rng(seed).permutation(rows), seed) for seed in range(5)]
    assert np.mean(shuffled) == pytest.approx(1 / 8, abs=0.08)
    assert seen(rows, 0) > 0.5


def test_units_and_flat_channels_do_no_harm():
    emg, pose = PERSON.emg.copy(), PERSON.pose.copy()
    emg[:, 3], pose[:, 5] = 0.3, 7.1
    flat = replace(PERSON, emg=emg, pose=pose)
    rescaled = replace(flat, emg=emg * 1e-6, pose=pose * 0.01 - 3)
    one, other = (WindowFeatures.of(protocol.split_recording(r, FOLD)) for r in (flat, rescaled))
    torch.testing.assert_close(
        (one.emg, one.gallery), (other.emg, other.gallery), atol=1e-3, rtol=0
    )
    assert baselines.lda(one.split)["all"].accuracy > 0.4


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
    split = protocol.split_recording(finish(sources.read_ninapro(spec.SHOWN_PERSON)), FOLD)
    x = baselines.classic_features(split)
    plain = LinearDiscriminantAnalysis().fit(x[~split.test], split.gesture[~split.test])
    assert (plain.predict(x[split.test]) == baselines.lda(split)["all"].predicted).mean() > 0.98


@pytest.mark.slow
def test_the_simulator_is_the_fit_to_the_real_people(real_data):
    people = [finish(sources.read_ninapro(number)) for number in spec.TUNING_PEOPLE]
    for name, values in vars(simulator_fit.fit(people)).items():
        np.testing.assert_allclose(
            getattr(simulator.ForearmStatistics.load(), name), values, atol=2e-3
        )


def test_the_adapted_model_knows_seen_gestures_and_beats_ridge_on_unseen_ones():
    scores = {row["method"]: row for row in recorded.read(spec.PAPER, "emg.claim").tables["scores"]}
    embridge = scores["EMBridge, pre-trained and adapted"]
    assert embridge["seen"] >= 0.88
    assert embridge["unseen"] > scores["Ridge regression, fitted to the person"]["unseen"]
