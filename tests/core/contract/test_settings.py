import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import backend
from backend.core import catalog
from backend.core.runtime.jobs import Job


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("moe.latncy", {}, "Did you mean moe.latency"),
        ("moe.latency", {"gama": 1}, "Did you mean gamma"),
        ("moe.latency", {"gamma": 9}, r"\(gamma\) must be from 0.5 to 4, not '9'"),
        ("moe.latency", {"gamma": "nan"}, r"\(gamma\) must be a number"),
        ("moe.latency", {"gamma": None}, "not empty"),
        ("moe.latency", {"layer": 1.5}, "a whole number"),
        ("moe.latency", {"cap": "x"}, r"one of “Whole batch” \(batch\), “Each device”"),
        ("moe.latency", {"seed": -1}, r"\(seed\)"),
        ("diffusion-blend.plane", {"vivid": 0, "smooth": 0}, "Raise one"),
        ("diffusion-blend.images", {"steps": 51}, "PAPERPLAY_MAX_SAMPLING_STEPS"),
        ("npsq.question", {"choices": "one"}, "2 to 10 choices"),
        ("npsq.question", {"choices": ["a", "a"]}, "appears twice"),
        ("mgt.detect", {"text": "a" * 20_001}, "PAPERPLAY_MAX_CHARACTERS"),
        ("emg.zero-shot", {"unseen": "1"}, "two or more"),
    ],
)
def test_a_refusal_names_its_cause(name, values, words):
    with pytest.raises(backend.InputError, match=words) as caught:
        backend.run(name, **values)
    assert len(str(caught.value)) < 300


def test_the_operator_can_raise_a_limit(monkeypatch):
    monkeypatch.setenv("PAPERPLAY_MAX_SAMPLING_STEPS", "80")
    assert Job.create("diffusion-blend.images", {"steps": "80"}).settings.steps == 80


def test_visitors_choose_only_among_offered_models(monkeypatch):
    values = {"model": "some/model"}
    assert Job.create("npsq.question", values).needs.models[0].name == "some/model"
    with pytest.raises(backend.InputError, match="must be one of"):
        Job.create("npsq.question", values, trusted=False)
    monkeypatch.setenv("PAPERPLAY_MODELS", "some/model")
    assert Job.create("npsq.question", values, trusted=False)


def test_a_file_is_checked_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setenv("PAPERPLAY_MAX_UPLOAD_MB", "1")
    (tmp_path / "empty").write_text("\n")
    (tmp_path / "big").write_bytes(b"a" * 1_000_001)
    for file, words in {"empty": "empty", "big": "1 MB", "none": "cannot", ".": "folder"}.items():
        with pytest.raises(backend.InputError, match=words):
            Job.create("mgt.detect", {}, tmp_path / file)
    with pytest.raises(backend.InputError, match="takes no input"):
        Job.create("moe.claim", {}, tmp_path / "big")


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
) | st.sampled_from([0, 1, 2, 0.5, "1", "1e999", "true", "[]", "{}", '{"a": []}', "1,2", "\ud800"])


@pytest.mark.parametrize("name", [e.name for paper in catalog.papers() for e in paper.experiments])
@given(data=st.data())
def test_any_values_are_refused_briefly_or_give_settings_that_survive_json(name, data):
    kind = catalog.find(name)[1].settings
    values = data.draw(
        st.dictionaries(st.sampled_from(list(kind.model_fields)), ANYTHING, max_size=2)
    )
    try:
        job = Job.create(name, values, trusted=False)
    except backend.InputError as error:
        message = str(error)
    else:
        assert Job.from_message(json.loads(json.dumps(job.to_message(), allow_nan=False))) == job
        assert job.needs.seconds > 0
        return
    assert 0 < len(message.encode()) < 1000


def test_a_worker_gets_text_that_spells_a_list_as_text():
    job = Job.create("emg.zero-shot", {"emg_columns": ["[1]"]})
    assert Job.from_message(job.to_message()).settings.emg_columns == "[1]"
