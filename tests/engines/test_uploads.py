"""Every table that an experiment takes, in each form that people save it in."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import backend
from backend.core import catalog
from backend.core.data.reading import frames
from backend.core.data.reading.examples import read_examples
from backend.core.runtime.jobs import Job
from tests.engines.test_contract import reads_a_file


def recording():
    found = loadmat(catalog.paper("emg").assets / "template.mat")
    columns = {f"emg{i}": found["emg"][:, i] for i in range(3)}
    columns |= {f"pose{i}": found["glove"][:, i] for i in range(2)}
    frame = pd.DataFrame(columns).astype(np.float64).round(2)
    labels = {"gesture": found["restimulus"][:, 0], "repetition": found["rerepetition"][:, 0]}
    return frame.assign(**labels).loc[: np.flatnonzero(labels["gesture"] == 4)[-1]]


def table_of(name):
    """The template, with a letter beyond ASCII in its longest column of text."""
    paper, experiment = catalog.find(name)
    if name == "emg.zero-shot":
        return recording().assign(note="Müller")
    frame = pd.read_csv(paper.assets / experiment.input.template, keep_default_na=False)
    longest = max(frame.select_dtypes("str"), key=lambda column: frame[column].str.len().sum())
    return frame.assign(**{longest: frame[longest] + " café"})


def csv(frame, encoding="utf-8", top="", **options):
    return (top + frame.to_csv(index=False, lineterminator="\r\n", **options)).encode(encoding)


def gaps(frame):
    parts = (csv(frame[:1]), b"\r\n", csv(frame[1:], header=False), b"," * (frame.shape[1] - 1))
    return b"\r\n".join(parts)


def xlsx(frame):
    frame.to_excel(file := io.BytesIO(), index=False, startrow=1)
    return file.getvalue()


FORMS = {
    "semicolons.csv": lambda frame: csv(frame, sep=";", decimal=","),
    "bom.csv": lambda frame: csv(frame, "utf-8-sig"),
    "utf-16.tsv": lambda frame: csv(frame, "utf-16", sep="\t"),
    "windows.csv": lambda frame: csv(frame, "cp1252"),
    "title.csv": lambda frame: csv(frame, top="My export of today\r\n\r\n"),
    "blank-rows.csv": gaps,
    "capitals.csv": lambda frame: csv(frame.rename(columns=str.upper)),
    "sheet.xlsx": xlsx,
    "frame.parquet": lambda frame: frames.as_upload(frame).content,
    "lines.jsonl": lambda frame: frame.to_json(orient="records", lines=True).encode(),
}
SMALL = {
    "polyshap.explain": {"rows": 1, "budget": 64, "model": "linear"},
    "npsq.benchmark": {"limit": 2, "plants": "none"},
    "mgt.detect": {"detector": "likelihood"},
    "mgt.evaluate": {"max_tokens": 40},
    "prompt-bandits.replay": {},
    "prompt-bandits.budgets": {"repeats": 1},
    "align-sam.train": {"updates": 1},
    "compressm.train": {"steps": 20, "states": 8},
    "mip.train": {"steps": 1},
    "hadola.train": {"rounds": 1},
    "team-trust.study": {},
    "emg.zero-shot": {
        "rate": 100,
        "unseen": "1,4",
        "steps": 10,
        "emg_mae": False,
        "pose_mae": False,
    },
}
# Their training is slow, and sees nothing of the file but what this module reads of it.
READ_ONLY = {
    "dft.train": "dft.data",
    "rappo.train": "rappo.reference",
    "relift.arithmetic": "relift.questions",
    "prefix-memory.train": "prefix_memory.data",
    "perfit.train": "perfit.data",
    "prompt-bandits.live": "prompt_bandits.experiments.live",
    "cxr-qba.collection": "cxr_qba.reports",
}


class ReadError(Exception):
    pass


def examples_read(name, file):
    def read(*args, **options):
        raise ReadError(read_examples(*args, **options)[0])

    with pytest.MonkeyPatch.context() as patch, pytest.raises(ReadError) as stopped:  # noqa: PT012
        patch.setattr(f"backend.engines.{READ_ONLY[name]}.read_examples", read)
        backend.run(name, input=file)
    return stopped.value.args[0]


def test_every_table_is_listed():
    assert {e.name for e in INPUTS if "header_row" in e.settings.model_fields} == {
        *SMALL,
        *READ_ONLY,
    }


@pytest.fixture(scope="module", params=[*SMALL, *READ_ONLY])
def reading(request, tmp_path_factory):
    """What an experiment makes of its table in some form, and of the clean file."""
    name, folder = request.param, tmp_path_factory.mktemp("forms")
    frame = table_of(name)

    def outcome(file, write):
        (folder / file).write_bytes(write(frame))
        if name in READ_ONLY:
            return examples_read(name, folder / file)
        result = backend.run(name, input=folder / file, **SMALL[name])
        tables = {
            key: [{n: v for n, v in r.items() if n not in ("row", "file_row")} for r in rows]
            for key, rows in result.tables.items()
            if key != "files"  # they name the columns as the file does
        }
        return result.metrics, str(tables).lower()

    return outcome, outcome("clean.csv", csv)


@pytest.mark.parametrize("form", FORMS)
def test_it_gives_the_clean_files_result(reading, form):
    outcome, clean = reading
    assert outcome(form, FORMS[form]) == clean


INPUTS = [e for paper in catalog.papers() for e in paper.experiments if reads_a_file(e)]


@pytest.mark.parametrize("experiment", INPUTS, ids=lambda experiment: experiment.name)
def test_no_planted_error_or_made_up_name_touches_a_file_unless_it_is_asked_for(experiment):
    file = catalog.find(experiment.name)[0].assets / experiment.input.template
    usual, neutral = experiment.settings().model_dump(), experiment.input.neutral
    assert {*neutral, *experiment.input.replaces} <= usual.keys()
    assert Job.create(experiment.name, {}, file).settings.model_dump() == usual | neutral
    asked = {name: usual[name] for name in neutral}
    assert Job.create(experiment.name, asked, file).settings.model_dump() == usual


def test_a_users_labels_are_trained_on_as_they_are():
    file = catalog.paper("align-sam").assets / "template.csv"
    result = backend.run("align-sam.train", input=file, updates=1)
    assert result.settings["noise"] == 0
    assert result.metrics == backend.run("align-sam.train", input=file, updates=1, noise=0).metrics
