import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import backend
from backend.core.contract.results import finish
from backend.core.contract.settings import Upload
from backend.engines.emg import envelope, simulator, sources
from backend.engines.emg.recording import REST
from backend.engines.emg.spec import EmgZeroShotSettings
from components.tabs.emg import TAB

PERSON = simulator.SimulatedForearm(3).perform(dict(enumerate(np.eye(12)[:8:2], 1)), repetitions=2)
ROWS = len(PERSON.emg)


def mat(**changes):
    variables = {
        "emg": PERSON.emg,
        "glove": PERSON.pose,
        "restimulus": PERSON.gesture,
        "rerepetition": PERSON.repetition,
    } | changes
    savemat(file := io.BytesIO(), {k: v for k, v in variables.items() if v is not None})
    return Upload("a.mat", file.getvalue())


def frame():
    columns = {f"EMG {i}": PERSON.emg[:, i] for i in range(3)}
    columns |= {f"joint_{i}": PERSON.pose[:, i] for i in (5, 8, 12, 16)}
    return pd.DataFrame(columns | {"Gesture": PERSON.gesture, "rep": PERSON.repetition})


def csv(table, **options):
    return Upload("a.csv", table.to_csv(**{"index": False} | options).encode())


def read(upload, **settings):
    return finish(sources.load_recording(EmgZeroShotSettings(**settings), upload))


def moving(recording, signal="emg"):
    return getattr(recording, signal)[recording.gesture > 0]


def run(tmp_path, upload, **settings):
    (tmp_path / upload.name).write_bytes(upload.content)
    settings = {"steps": 10, "unseen": "1,2"} | settings
    return backend.run("emg.zero-shot", input=tmp_path / upload.name, **settings)


def test_an_envelope_is_read_as_it_is():
    recording = read(mat())
    for name in ("emg", "pose", "gesture", "repetition"):
        np.testing.assert_array_equal(moving(recording, name), getattr(PERSON, name))


@pytest.mark.parametrize(
    ("channels", "rate", "offset"), [(12, 2000, 0), (16, 200, 0), (4, 500, 128)]
)
def test_raw_emg_is_filtered_to_its_envelope_whatever_the_hum(channels, rate, offset):
    def stretched(values):
        return values.repeat(rate // 100, 0)

    level = np.tile(stretched(PERSON.gesture)[:, None], channels)
    time = np.arange(len(level))[:, None] / rate
    raw = level * np.random.default_rng(0).standard_normal(level.shape)
    hum = 0 if offset else 3 * np.sin(2 * np.pi * 50 * time) + 9 * np.sin(2 * np.pi * time)
    file = mat(
        emg=raw + hum + offset,
        glove=stretched(PERSON.pose),
        restimulus=stretched(PERSON.gesture)[:-2],
        rerepetition=stretched(PERSON.repetition)[:-1],
        frequency=rate if offset else None,
    )
    recording = read(file)
    assert f"raw EMG (filtered and rectified) at {rate:,} Hz" in recording.notes[0]
    assert "differ in length" in recording.notes[1]
    means = np.array([np.median(recording.emg[recording.gesture == g]) for g in (1, 2, 3, 4)])
    np.testing.assert_allclose(means / means[-1] * 4, [1, 2, 3, 4], rtol=0.08)
    np.testing.assert_allclose(moving(recording, "pose"), PERSON.pose[:-1], atol=1e-6)


@given(st.integers(10, 3000))
def test_any_rate_keeps_the_length_and_the_mean(rate):
    ramp = np.linspace(1, 3, 2 * rate)[:, None]
    ones = np.ones(len(ramp), np.int64)
    recording = envelope.prepare(
        envelope.FileSamples("a", ramp, ramp, ones, ones, []), rate, "envelope"
    )
    assert len(moving(recording)) == 200
    assert moving(recording).mean() == pytest.approx(2)


def test_short_gaps_are_bridged_long_ones_left_out_and_flat_channels_named():
    emg = PERSON.emg.copy()
    emg[:, 4], emg[50, 0], emg[-30:, 1] = 0, np.inf, np.nan
    recording = read(mat(emg=emg))
    assert recording.emg[50, 0] == pytest.approx(emg[[49, 51], 0].mean())
    assert len(moving(recording)) == ROWS - 30
    assert (
        "in 31 rows, from sample 51 on. Gaps of over 0.1 s were left out (30 rows)"
        in recording.notes[1]
    )
    assert recording.notes[-1] == "Flat EMG channels, which carry nothing: 5."


V73 = b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400)


@pytest.mark.parametrize(
    ("upload", "words"),
    [
        (Upload("a.mat", V73), "MATLAB 7.3"),
        (Upload("a.mat", mat().content[:5000]), "damaged"),
        (mat(emg=None), "lacks emg"),
        (mat(restimulus=None), "lacks restimulus"),
        (mat(emg=PERSON.emg[:500]), "one row per sample"),
        (mat(emg=PERSON.emg * np.nan), "only NaN"),
        (mat(emg=PERSON.emg * 0), "EMG channels are flat"),
        (mat(glove=PERSON.pose * 0), "pose sensors are flat"),
        (mat(emg=PERSON.emg - 1), "Sampling rate"),
        (mat(emg="words"), "matrix of numbers"),
        (mat(restimulus=PERSON.gesture / 2), "whole numbers"),
        (mat(restimulus=PERSON.gesture * 0), "no gesture lasts a second"),
        (mat(rerepetition=PERSON.repetition * 0), "too few repetitions"),
        (mat(restimulus=PERSON.gesture.clip(0, 3)), "too few gestures"),
        (mat(restimulus=PERSON.gesture + 1), "Gesture 1 cannot be held out"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_recording_is_refused_with_the_reason(tmp_path, upload, words):
    with pytest.raises(backend.InputError, match=words):
        run(tmp_path, upload)


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"index": True}])
def test_a_table_is_read_as_the_matlab_file_is(options):
    recording = read(csv(frame(), **options), rate=100)
    np.testing.assert_allclose(moving(recording), PERSON.emg[:, :3])
    np.testing.assert_array_equal(moving(recording, "pose"), PERSON.pose[:, [5, 8, 12, 16]])
    np.testing.assert_array_equal(moving(recording, "repetition"), PERSON.repetition)


def test_named_gestures_are_numbered_and_their_runs_counted(tmp_path):
    table = frame().rename(columns={"EMG 0": "flexor"})
    table["Gesture"] = np.array(["", "Rock", "paper", "<b>", "ok"])[PERSON.gesture]
    table.loc[table.pop("rep").diff() != 0, "Gesture"] = "Rest"
    result = run(tmp_path, csv(table), rate=100, emg_columns="flexor, emg*")
    notes = " ".join(result.notes)
    assert "3 channels" in notes
    assert "1 is 'rock', 2 is 'paper', 3 is '<b>', 4 is 'ok'" in notes
    assert "from scratch" in notes
    assert "The novelty gate is not used" in notes
    assert result.metrics["chance_unseen"] == 0.5


@pytest.mark.parametrize(
    ("change", "settings", "words"),
    [
        (lambda t: t, {"rate": 0}, "Set Sampling rate"),
        (lambda t: t, {"rate": 5000}, "no gesture lasts a second"),
        (lambda t: t, {"rate": 50, "signal": "raw"}, "100 Hz or more"),
        (lambda t: t.drop(columns="Gesture"), {}, "which gesture"),
        (lambda t: t.iloc[:, 3:], {}, "emg_columns"),
        (lambda t: t, {"emg_columns": "nothing"}, "no column 'nothing'"),
        (lambda t: t, {"emg_columns": "*"}, "cannot be EMG and something else"),
        (lambda t: t.assign(emg9="x"), {}, "'emg9' must hold numbers"),
        (lambda t: t.assign(Gesture=[f"g{i}" for i in range(ROWS)]), {}, "different values"),
    ],
)
def test_a_bad_table_is_refused_with_the_reason(change, settings, words):
    with pytest.raises(backend.InputError, match=words):
        read(csv(change(frame())), **{"rate": 100} | settings)


def test_a_signal_has_a_row_limit_of_its_own(monkeypatch):
    monkeypatch.setenv("PAPERPLAY_MAX_ROWS", "10")
    assert len(moving(read(csv(frame()), rate=100))) == ROWS
    monkeypatch.setenv("PAPERPLAY_MAX_SAMPLES", str(ROWS - 1))
    with pytest.raises(backend.InputError, match="PAPERPLAY_MAX_SAMPLES"):
        read(csv(frame()), rate=100)


@pytest.mark.parametrize("upload", [mat(glove=None), csv(frame().iloc[:, [0, 1, 2, 7, 8]])])
def test_a_run_without_poses_says_so_and_learns_from_labels(tmp_path, upload):
    result = run(tmp_path, upload, rate=100)
    assert result.metrics["unseen"] is None
    assert (
        min(result.metrics["probe_all"], result.metrics["lda_all"]) > result.metrics["chance_all"]
    )
    assert "There are no poses" in " ".join(result.notes)
    view = TAB.sections[0].view
    assert "no zero-shot recognition" in view.say(result)
    assert "nan%" not in "".join(str(panel.draw(result)) for panel in view.pictures)


@pytest.mark.parametrize("table", [False, True])
def test_a_gesture_numbered_0_can_be_kept_and_held_out(tmp_path, table):
    from_0 = PERSON.gesture - 1
    upload = csv(frame().assign(Gesture=from_0)) if table else mat(restimulus=from_0)
    assert "set Rest label (rest) to none" in " ".join(read(upload, rate=100).notes)
    result = run(tmp_path, upload, rate=100, rest="none", unseen="0,1")
    confusion = result.tables["confusion"]
    assert {row["gesture"] for row in confusion if row["group"] == "unseen"} == {0, 1}


def test_any_label_can_mean_rest():
    assert set(read(mat(), rest="4").gesture) == {REST, 1, 2, 3}
    named = frame().assign(Gesture=np.array(["", "Pause", "a", "b", "c"])[PERSON.gesture])
    assert read(csv(named), rate=100, rest="pause").names == {1: "a", 2: "b", 3: "c"}


@pytest.mark.parametrize("upload", [mat(), mat(emg=PERSON.emg[:, :3], frequency=100)])
def test_a_rate_left_from_another_file_gives_way_to_a_matlab_files_own(upload):
    recording = read(upload, rate=1000)
    np.testing.assert_array_equal(recording.emg, read(upload).emg)
    assert "the file's own 100 Hz is used" in " ".join(recording.notes)


@pytest.mark.parametrize(
    ("name", "is_pose"),
    [
        *((name, False) for name in ("sample_index", "Sample Index", "rowIndex", "triangle")),
        *((name, False) for name in ("string", "purpose", "trial index", "level_index")),
        *((name, True) for name in ("index_flexion", "ThumbAngle", "pose12", "joints 3", "ring2")),
    ],
)
def test_a_pose_is_named_by_a_whole_word(name, is_pose):
    table = frame().iloc[:, [0, 1, 2, 7, 8]].assign(**{name: PERSON.pose[:, 5]})
    assert read(csv(table), rate=100).pose.shape[1] == is_pose


def test_openbcis_channels_are_emg():
    table = frame().rename(columns=lambda name: name.replace("EMG", "EXG Channel"))
    assert read(csv(table.assign(**{"Accel Channel 0": 1})), rate=100).emg.shape[1] == 3


@pytest.mark.parametrize(
    ("repetitions", "tested"),
    [(2, "repetition 2"), (6, "repetitions 2 and 5"), (7, "repetitions 2, 5 and 7")],
)
def test_the_note_names_only_test_repetitions_that_the_file_has(repetitions, tested):
    poses = dict(enumerate(np.eye(12)[:4:2], 1))
    person = simulator.SimulatedForearm(3).perform(poses, repetitions=repetitions)
    file = mat(
        emg=person.emg, glove=None, restimulus=person.gesture, rerepetition=person.repetition
    )
    result = backend.run("emg.zero-shot", input=file, **TAB.paper.experiment("zero-shot").smoke)
    assert f"Tested on {tested} of the same person" in " ".join(result.notes)
