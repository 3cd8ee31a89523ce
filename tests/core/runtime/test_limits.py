"""A file past a limit is refused as the job is made: before a queue, a worker or a model."""

import io
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from backend.core import catalog
from backend.core.contract.errors import LimitError
from backend.core.contract.settings import Upload
from backend.core.data.reading import screening
from backend.core.runtime.jobs import Job


def sheet(frame):
    frame.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


def album():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for i in range(31):
            archive.writestr(f"{i}.png", b"")
    return file.getvalue()


def bomb():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(2_000_000))
    return file.getvalue()


def matlab():
    arrays = {"emg": np.zeros((60_000, 10)), "restimulus": np.zeros((60_000, 1))}
    savemat(file := io.BytesIO(), arrays, do_compression=True)
    return file.getvalue()


def rows(count, columns=2):
    return pd.DataFrame(np.random.default_rng(0).random((count, columns))).add_prefix("x")


FORMS = {
    "a.csv": lambda frame: b"A title\n\n" + frame.to_csv(index=False).encode() + b",\n\n",
    "quoted.csv": lambda frame: frame.assign(x0="two\nlines").to_csv(index=False).encode(),
    "a.xlsx": sheet,
    "a.json": lambda frame: frame.to_json(orient="records").encode(),
    "a.jsonl": lambda frame: frame.to_json(orient="records", lines=True).encode(),
}


@pytest.fixture
def offer(tmp_path, monkeypatch):
    for name, most in {"ROWS": 50, "FEATURES": 3, "UNPACKED_MB": 1, "UPLOADED_TEXT": 500}.items():
        monkeypatch.setenv(f"PAPERPLAY_MAX_{name}", str(most))

    def create(experiment, name, content):
        (tmp_path / name).write_bytes(content)
        return Job.create(experiment, {}, tmp_path / name)

    return create


@pytest.mark.parametrize("name", FORMS)
def test_a_table_at_the_limit_passes_and_one_past_it_does_not(offer, name):
    assert offer("polyshap.explain", name, FORMS[name](rows(50, 4))).upload
    for frame, limit in ((rows(51), "ROWS"), (rows(1100), "ROWS"), (rows(30, 6), "FEATURES")):
        with pytest.raises(LimitError, match=f"PAPERPLAY_MAX_{limit}"):
            offer("polyshap.explain", name, FORMS[name](frame))


def test_a_first_row_counts_towards_the_limit_unless_it_is_a_header(offer):
    body = b"".join(b"%d.5,%d.25\n" % (i, i % 7) for i in range(50))
    assert offer("polyshap.explain", "a.csv", b"area,rent\n" + body).upload
    with pytest.raises(LimitError, match="PAPERPLAY_MAX_ROWS"):
        offer("polyshap.explain", "a.csv", b"3.5,1.25\n" + body)


@pytest.mark.parametrize(
    ("experiment", "name", "content", "cause"),
    [
        ("npsq.benchmark", "a.json", lambda: b'{"a":' * 999, "nested too deeply"),
        ("npsq.benchmark", "a.json", lambda: b"[" + b"[]," * 2000 + b"1]", "MAX_ROWS"),
        ("polyshap.explain", "a.csv", lambda: b"a" + b"," * 20_000, "MAX_COLUMNS"),
        ("polyshap.explain", "a.xlsx", bomb, "UNPACKED"),
        ("mgt.detect", "a.docx", bomb, "UNPACKED"),
        ("mgt.detect", "a.txt", lambda: b"word " * 200, "UPLOADED_TEXT"),
        ("mgt.evaluate", "a.csv", lambda: b"text,label\n" + b"w" * 600 + b",ai", "UPLOADED_TEXT"),
        ("emg.zero-shot", "a.mat", matlab, "UNPACKED"),
        ("moe.quality", "a.txt", lambda: b"word " * 2000, "MAX_"),
        ("align-sam.train", "a.csv", lambda: FORMS["a.csv"](rows(30, 6)), "FEATURES"),
        ("mip.train", "a.csv", lambda: FORMS["a.csv"](rows(30, 26)), "FEATURES"),
        ("compressm.reduce", "a.npz", bomb, "UNPACKED"),
        ("concm.teach", "a.zip", album, "PHOTOS"),
        ("cxr-qba.report", "a.txt", lambda: b"Edema. " * 3000, "CHARACTERS"),
    ],
)
def test_other_excesses_are_named(offer, experiment, name, content, cause):
    with pytest.raises(LimitError, match=cause):
        offer(experiment, name, content())


@pytest.mark.parametrize(("experiment", "columns"), [("align-sam.train", 5), ("mip.train", 25)])
def test_a_table_that_may_be_within_the_features_passes(offer, experiment, columns):
    assert offer(experiment, "a.csv", FORMS["a.csv"](rows(30, columns))).upload


def test_a_text_of_many_lines_is_no_table(offer):
    assert offer("mgt.detect", "poem.txt", b"line\n" * 90).upload


def _workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["x", "y"], [1, 2], [3, 4]):
        book.active.append(row)
    book.save(file)
    return file.getvalue()


WORKBOOK = _workbook()
TAKE_FILES = [e for paper in catalog.papers() for e in paper.experiments if e.input]


@pytest.mark.parametrize("experiment", TAKE_FILES, ids=lambda experiment: experiment.name)
@given(data=st.data())
def test_a_damaged_file_passes_the_screen_and_is_left_to_its_reader(experiment, data):
    template = catalog.find(experiment.name)[0].assets / experiment.input.template
    name, content = data.draw(
        st.sampled_from([(template.name, template.read_bytes()), ("book.xlsx", WORKBOOK)])
    )
    damaged = bytearray(content)
    for place in data.draw(st.lists(st.integers(-len(content), len(content) - 1), max_size=4)):
        damaged[place] = data.draw(st.integers(0, 255))
    upload = Upload(name, bytes(damaged[: data.draw(st.none() | st.integers(1, len(content)))]))
    with suppress(LimitError):  # a damaged header can claim any size
        assert Job.create(experiment.name, {}, upload).upload == upload


def test_a_fault_in_the_screen_is_not_swallowed(monkeypatch):
    monkeypatch.setattr(screening, "screen", lambda *_: {}["misspelt"])
    with pytest.raises(KeyError):
        Job.create("polyshap.explain", {}, Upload("faulty.csv", b"x,y\n1,2\n"))
